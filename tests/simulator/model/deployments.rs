//! The Deployment controller and its Pods. A new Pod must be ready before an old one goes.

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
    rc::Rc,
};

use serde_json::{Value, json};

use super::{Kind, Object, Weather, World, items, pods, text};

/// A container crashes if its image ends in this, or if it has [`CRASH`] as its first argument.
pub const BROKEN_TAG: &str = ":4.0.0";
pub const CRASH: &str = "--crash";
const HASH_LABEL: &str = "pod-template-hash";

struct Progress {
    /// The template, and the counts of its ready Pods and of the old ones.
    state: (String, usize, usize),
    /// There is none once the rollout is complete.
    deadline: Option<i64>,
    /// The status and reason of `Progressing`, and since when.
    condition: Value,
}

#[derive(Default)]
pub struct Deployments {
    /// By UID.
    progress: BTreeMap<String, Progress>,
    next_deadline: Option<i64>,
}

/// Whether all its Pods are of its template and ready.
pub fn is_complete(deployment: &Object) -> bool {
    let status = &deployment.json["status"];
    let counts = ["replicas", "updatedReplicas", "readyReplicas"];
    status["observedGeneration"] == deployment.generation()
        && counts.iter().all(|count| status[count] == deployment.json["spec"]["replicas"])
}

pub fn crashes(pod_spec: &Value) -> bool {
    let container = &pod_spec["containers"][0];
    text(&container["image"]).ends_with(BROKEN_TAG) || container["args"][0] == CRASH
}

fn is_ready(pod: &Object) -> bool {
    pod.json["status"]["containerStatuses"][0]["ready"] == true
}

impl Deployments {
    pub fn is_due(&self, world: &World) -> bool {
        self.next_deadline.is_some_and(|at| at <= world.api.now)
    }

    /// Returns whether there is more to do.
    pub fn step(&mut self, world: &mut World) -> bool {
        let mut busy = false;
        self.next_deadline = None;
        for deployment in world.api.list(Kind::Deployment) {
            // One without a template is a prop, whose status the schedule sets.
            if deployment.deleting || deployment.json["spec"]["template"].is_null() {
                continue;
            }
            if world.strikes(Weather::Unreliable, 3) {
                busy = true;
            } else {
                self.control(world, &deployment);
            }
        }
        busy
    }

    fn control(&mut self, world: &mut World, deployment: &Object) {
        let spec = &deployment.json["spec"];
        let wanted = usize::try_from(spec["replicas"].as_u64().unwrap()).unwrap();
        let mut hasher = DefaultHasher::new();
        spec["template"].to_string().hash(&mut hasher);
        let hash = format!("{:x}", hasher.finish() >> 40);
        let census = |world: &World| -> (Vec<Rc<Object>>, Vec<Rc<Object>>) {
            let own = world.api.list(Kind::Pod).into_iter().filter(|pod| pod.is_controlled_by(deployment));
            own.partition(|pod| pod.json["metadata"]["labels"][HASH_LABEL] == hash)
        };

        let (new, old) = census(world);
        let were_ready = new.iter().filter(|pod| is_ready(pod)).count();
        let replaced = old.iter().filter(|pod| is_ready(pod)).skip(wanted.saturating_sub(were_ready));
        for pod in replaced.chain(old.iter().filter(|pod| !is_ready(pod))).chain(new.iter().skip(wanted)) {
            world.api.delete(Kind::Pod, &pod.name, None);
        }
        for pod in new.iter().take(wanted).filter(|pod| pod.json["status"]["phase"] == "Pending") {
            start(world, pod);
        }
        if new.len() < wanted && (old.is_empty() || were_ready == new.len()) {
            let mut metadata = spec["template"]["metadata"].clone();
            metadata["labels"][HASH_LABEL] = hash.as_str().into();
            metadata["ownerReferences"] = json!([deployment.as_controller()]);
            let pod = json!({"metadata": metadata, "spec": spec["template"]["spec"], "status": {"phase": "Pending"}});
            world.api.create(Kind::Pod, &format!("{}-{hash}-{}", deployment.name, world.api.writes), pod);
        }

        let (new, old) = census(world);
        let ready = |pods: &[Rc<Object>]| pods.iter().filter(|pod| is_ready(pod)).count();
        let is_done = old.is_empty() && ready(&new) >= wanted;
        let progressing = self.note_progress(world, deployment, (hash.clone(), ready(&new), old.len()), is_done);
        let available = ready(&new) + ready(&old);
        let status = json!({
            "observedGeneration": deployment.generation(),
            "replicas": new.len() + old.len(),
            "updatedReplicas": new.len(),
            "readyReplicas": available,
            "availableReplicas": available,
            "conditions": [progressing],
        });
        if deployment.json["status"] != status {
            world.api.update(Kind::Deployment, &deployment.name, |json| json["status"] = status);
        }
    }

    /// Only progress renews the deadline: a change to the metadata leaves a Deployment that has passed it as it is.
    fn note_progress(&mut self, world: &mut World, of: &Object, state: (String, usize, usize), is_done: bool) -> Value {
        let (now, limit) = (world.api.now, of.json["spec"]["progressDeadlineSeconds"].as_i64().unwrap_or(600));
        let blank = || Progress { state: Default::default(), deadline: None, condition: Value::Null };
        let progress = self.progress.entry(of.uid.clone()).or_insert_with(blank);
        if progress.state != state || is_done {
            (progress.state, progress.deadline) = (state, (!is_done).then_some(now + limit));
        }
        let (status, reason) = match progress.deadline {
            None => ("True", "NewReplicaSetAvailable"),
            Some(at) if at <= now => ("False", "ProgressDeadlineExceeded"),
            Some(at) => {
                self.next_deadline = Some(self.next_deadline.map_or(at, |other| other.min(at)));
                ("True", "ReplicaSetUpdated")
            }
        };
        if progress.condition["status"] != status {
            progress.condition =
                json!({"type": "Progressing", "status": status, "lastTransitionTime": world.api.time()});
            if status == "False" {
                world.reach("progress deadline", &of.name);
            }
        }
        progress.condition["reason"] = reason.into();
        progress.condition.clone()
    }
}

fn start(world: &mut World, pod: &Object) {
    if !pods::can_start(&world.api, pod) {
        return;
    }
    let name = &items(&pod.json["spec"]["containers"])[0]["name"];
    let container = if crashes(&pod.json["spec"]) {
        world.reach("crash loop", &pod.name);
        json!({
            "name": name, "ready": false, "restartCount": 3,
            "state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": {"terminated": {"exitCode": 1}},
        })
    } else {
        json!({"name": name, "ready": true, "state": {"running": {}}})
    };
    let ready = json!({"type": "Ready", "status": if container["ready"] == true { "True" } else { "False" }});
    let status = json!({"phase": "Running", "conditions": [ready], "containerStatuses": [container]});
    world.api.update(Kind::Pod, &pod.name, |json| json["status"] = status);
}
