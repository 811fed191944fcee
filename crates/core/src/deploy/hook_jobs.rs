//! Creates a Job or a Pod so that it cannot start, starts it, and follows it to its end.

use serde_json::{Value, json};

use super::{
    marks,
    setback::Setback,
    worker::{Halt, Worker},
    world::{Site, World},
};
use crate::{
    api::release::{
        report::Answer,
        tasks::{Address, Event},
    },
    job::{Job, Pod},
    manifest::edit,
    text::json::{self, items},
    wire::observed::{Object, Objects},
};

/// Keeps a Pod from being scheduled, as `suspend` keeps a Job from making one.
const GATE: &str = "terrace.dev/held";
/// A Job gets this field only once its result is recorded.
pub(super) const TTL: &str = "ttlSecondsAfterFinished";

/// The manifest of a Job or a Pod that does not start yet.
pub(super) fn held(manifest: &Value) -> Value {
    let mut held = manifest.clone();
    if manifest["kind"] == "Job" {
        edit::set(&mut held, &["spec"], "suspend", true);
        return held;
    }
    let gates: Value = items(&manifest["spec"]["schedulingGates"]).cloned().chain([json!({"name": GATE})]).collect();
    edit::set(&mut held, &["spec"], "schedulingGates", gates);
    // A Pod that names its node cannot have a gate, so the scheduler is asked for that node.
    if let Some(node) = manifest["spec"]["nodeName"].as_str().filter(|node| !node.is_empty()) {
        edit::remove(&mut held, &["spec"], "nodeName");
        let terms = json!({"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}]});
        edit::set(
            &mut held,
            &["spec", "affinity", "nodeAffinity"],
            "requiredDuringSchedulingIgnoredDuringExecution",
            terms,
        );
    }
    held
}

pub(super) fn is_held(live: &Value) -> bool {
    live["spec"]["suspend"] == true || items(&live["spec"]["schedulingGates"]).any(|gate| gate["name"] == GATE)
}

/// How a Job or a Pod stands.
pub(super) enum Run {
    /// With what is in its way, if that is known.
    Unfinished(Option<String>),
    Succeeded,
    Failed(String),
}

impl<W: World> Site<'_, W> {
    /// The Pods that a Job of this name has made, whether or not that Job is still there.
    pub(super) async fn pods_of_job(&self, job: &Address) -> Result<Vec<Value>, String> {
        let among = Address::new("v1", "Pod", &job.namespace, "");
        let listed = self.world.list(&among, &format!("batch.kubernetes.io/job-name={}", job.name)).await;
        listed.map_err(|error| self.about(job, &error))
    }

    pub(super) async fn run_of(&self, live: &Value) -> Result<Run, String> {
        let text = live.to_string();
        let object: Object = json::from_str(&text).map_err(|error| error.to_string())?;
        if object.kind == "Pod" {
            let pod = Pod::read(&object);
            return Ok(match live["status"]["phase"].as_str() {
                Some("Succeeded") => Run::Succeeded,
                Some("Failed") => {
                    Run::Failed(pod.and_then(|pod| pod.death()).unwrap_or_else(|| "its Pod failed".into()))
                }
                _ => Run::Unfinished(pod.and_then(|pod| pod.obstacle())),
            });
        }
        let job = Job::read(&object).map_err(|error| error.to_string())?;
        if job.end.as_ref().is_some_and(|end| end.succeeded) {
            return Ok(Run::Succeeded);
        }
        // The Pods only explain, so it does not matter if they cannot be read.
        let mut pods = self.pods_of_job(&Address::of(live)).await.unwrap_or_default();
        pods.retain(|pod| {
            items(&pod["metadata"]["ownerReferences"]).any(|owner| owner["uid"] == live["metadata"]["uid"])
        });
        let text = as_related(pods);
        let pods: Objects = json::from_str(&text).unwrap_or_default();
        Ok(if job.end.is_some() { Run::Failed(job.failure(&pods)) } else { Run::Unfinished(job.obstacle(&pods)) })
    }

    /// The UID is a precondition, so nothing else of this name is started.
    async fn start(&self, live: &Value) -> Result<(), Setback> {
        let address = Address::of(live);
        let others: Vec<&Value> = items(&live["spec"]["schedulingGates"]).filter(|gate| gate["name"] != GATE).collect();
        let spec = if address.kind == "Job" { json!({"suspend": false}) } else { json!({"schedulingGates": others}) };
        let patch = json!({"metadata": {"uid": live["metadata"]["uid"]}, "spec": spec});
        self.world.patch(&address, &patch).await.map_err(|error| self.setback(&address, &error))?;
        self.world.log(&format!("Started {}.", self.title(&address)));
        Ok(())
    }
}

/// The Pods in the form of a request's related objects, which is what the rules of health read.
pub(super) fn as_related(pods: Vec<Value>) -> String {
    let by_name: serde_json::Map<String, Value> = pods.into_iter().map(|pod| (Address::of(&pod).name, pod)).collect();
    json!({"Pod.v1": by_name}).to_string()
}

impl<W: World> Worker<'_, W> {
    /// Once the Job may have started, only its own end or its deletion is a result. Any other trouble is waited out.
    pub(super) async fn run_hook(&mut self, event: Event) -> Result<Answer, Halt> {
        loop {
            match self.follow_hook(event).await {
                Err(Halt::Failed(cause)) => self.wait(Some(&cause), None).await?,
                ended => return ended,
            }
        }
    }

    async fn follow_hook(&mut self, event: Event) -> Result<Answer, Halt> {
        let (site, target) = (self.site, self.target()?);
        let Some(named) = &target.job else { return Ok(Answer::Vanished) };
        let pin = self.pin_of(&target.revision).await?;
        let hooks = pin.hooks_for(event);
        let Some((_, hook)) =
            hooks.iter().find(|(name, hook)| *name == named.hook && marks::runs_once(&hook.address()))
        else {
            return Ok(Answer::Vanished);
        };
        let address = hook.address();
        loop {
            let live =
                site.read(&address).await?.filter(|live| live["metadata"]["uid"].as_str() == named.uid.as_deref());
            let Some(live) = live else { return Ok(Answer::Vanished) };
            match site.run_of(&live).await? {
                Run::Succeeded => return Ok(Answer::Done),
                _ if marks::is_being_deleted(&live) => return Ok(Answer::Vanished),
                Run::Failed(message) => return Ok(Answer::Failed { message: site.harmless(&message) }),
                Run::Unfinished(_) if is_held(&live) => {
                    site.start(&live).await.map_err(Setback::into_cause)?;
                    self.wait(None, None).await?;
                }
                Run::Unfinished(obstacle) => {
                    let obstacle = obstacle.map(|it| {
                        format!(
                            "its Pod, which is stuck: {} Delete the {} to give it up",
                            crate::text::sentence(&it),
                            address.kind
                        )
                    });
                    self.wait(obstacle.as_deref(), None).await?;
                }
            }
        }
    }
}
