//! The garbage collector, the Job controller and the kubelet.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::{
    api::{Kind, Object, text},
    invariants,
    runner::Runner,
    world::{Weather, World},
};

/// Stands for the grace period: a deleted Pod stays until its process has ended.
const GRACE: &str = "kubelet";
pub const JOB_LABEL: &str = "batch.kubernetes.io/job-name";

enum Process {
    Runner(Box<Runner>),
    Hook,
}

#[derive(Default)]
pub struct Kubernetes {
    /// By Pod.
    processes: BTreeMap<String, Process>,
    /// The API's count of writes when there was last nothing to do.
    idle_at: u64,
}

pub fn has_ended(pod: &Object) -> bool {
    matches!(text(&pod.json["status"]["phase"]), "Succeeded" | "Failed")
}

pub fn is_finished(job: &Object) -> bool {
    !job.json["status"]["conditions"].is_null()
}

impl Kubernetes {
    pub fn is_idle(&self, world: &World) -> bool {
        self.idle_at == world.api.writes
    }

    pub fn step(&mut self, world: &mut World) {
        if self.is_idle(world) {
            return;
        }
        let writes = world.api.writes;
        let mut busy = collect_garbage(world);
        for job in world.api.list(Kind::Job) {
            control_job(world, &job);
        }
        for pod in world.api.list(Kind::Pod).iter().filter(|pod| !has_ended(pod)) {
            busy = true;
            if !world.strikes(Weather::Unreliable, 4) {
                self.run_pod(world, pod);
            }
        }
        if !busy {
            self.idle_at = writes;
        }
    }

    fn run_pod(&mut self, world: &mut World, pod: &Object) {
        let succeeded = match self.processes.get_mut(&pod.name) {
            None if pod.deleting => Some(false),
            None => return self.start(world, pod),
            Some(Process::Runner(runner)) => runner.step(world, pod.deleting),
            Some(Process::Hook) if pod.deleting || world.strikes(Weather::Destructive, 15) => Some(false),
            Some(Process::Hook) => world.random.bool().then_some(true),
        };
        if let Some(succeeded) = succeeded {
            self.end(world, pod, i32::from(!succeeded));
        }
    }

    fn start(&mut self, world: &mut World, pod: &Object) {
        let process = if pod.json["spec"]["containers"][0]["name"] == "run" {
            Process::Runner(Box::new(Runner::new(pod)))
        } else {
            invariants::on_hook_start(world, pod);
            Process::Hook
        };
        self.processes.insert(pod.name.clone(), process);
        world.api.update(Kind::Pod, &pod.name, |json| json["status"]["phase"] = "Running".into());
    }

    /// Ends a Pod's process, whatever it is doing.
    pub fn end(&mut self, world: &mut World, pod: &Object, exit_code: i32) {
        self.processes.remove(&pod.name);
        invariants::on_exit(world, pod, exit_code == 0);
        world.api.update(Kind::Pod, &pod.name, |json| {
            json["status"] = json!({
                "phase": if exit_code == 0 { "Succeeded" } else { "Failed" },
                "containerStatuses": [{"name": "run", "state": {"terminated": {"exitCode": exit_code}}}],
            });
            json["metadata"]["finalizers"] = json!([]);
        });
    }
}

pub fn create_pod(world: &mut World, job: &Object) {
    let template = &job.json["spec"]["template"];
    let container = &template["spec"]["containers"][0];
    let mut pod = json!({
        "metadata": {"labels": template["metadata"]["labels"], "ownerReferences": [{"uid": job.uid}], "finalizers": [GRACE]},
        "spec": {"containers": [{"name": container["name"], "env": container["env"]}]},
        "status": {"phase": "Pending"},
    });
    pod["metadata"]["labels"][JOB_LABEL] = job.name.as_str().into();
    world.api.create(Kind::Pod, &format!("{}-p{}", job.name, world.api.writes), pod);
}

fn control_job(world: &mut World, job: &Object) {
    if job.deleting || is_finished(job) || job.json["spec"]["suspend"] == true {
        return;
    }
    if job.json["status"].is_null() {
        create_pod(world, job);
    }
    let pods = world.api.owned_by(&job.uid);
    let in_phase = |phase: &str| pods.iter().filter(|pod| pod.json["status"]["phase"] == phase).count();
    let active = in_phase("Pending") + in_phase("Running");
    let status = if active > 0 {
        json!({"active": active, "ready": in_phase("Running")})
    } else {
        let (end, message) =
            if pods.is_empty() || in_phase("Failed") > 0 { ("Failed", "Its Pod failed") } else { ("Complete", "") };
        let at = world.api.time();
        json!({"conditions": [{"type": end, "status": "True", "message": message, "lastTransitionTime": at}]})
    };
    if job.json["status"] != status {
        world.api.update(Kind::Job, &job.name, |json| json["status"] = status);
    }
}

/// Returns whether there is more to do.
fn collect_garbage(world: &mut World) -> bool {
    let owners = [world.api.list(Kind::Stack), world.api.list(Kind::Job)].concat();
    let alive: BTreeSet<&String> = owners.iter().map(|owner| &owner.uid).collect();
    for kind in [Kind::Job, Kind::ControllerRevision, Kind::ConfigMap, Kind::Pod] {
        for object in world.api.list(kind) {
            if !object.deleting && object.owner.as_ref().is_some_and(|owner| !alive.contains(owner)) {
                world.api.delete(kind, &object.name, None);
            }
        }
    }
    let mut busy = false;
    for owner in owners.iter().filter(|owner| owner.deleting) {
        let Some(finalizer) = ["foregroundDeletion", "orphan"].into_iter().find(|name| owner.has_finalizer(name))
        else {
            continue;
        };
        busy = true;
        let dependents = world.api.owned_by(&owner.uid);
        if dependents.is_empty() {
            world.api.remove_finalizer(owner.kind, &owner.name, finalizer);
        }
        for dependent in dependents {
            if finalizer == "orphan" {
                let disown = |json: &mut Value| json["metadata"]["ownerReferences"] = json!([]);
                world.api.update(dependent.kind, &dependent.name, disown);
            } else {
                world.api.delete(dependent.kind, &dependent.name, (dependent.kind == Kind::Job).then_some(finalizer));
            }
        }
    }
    busy
}
