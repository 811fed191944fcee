//! Reads how a Job is doing and why it has failed. The submodules build a hook's Job and run it at most once.

pub(crate) mod once;
pub mod provider_cache;
pub mod runner_pod;
pub mod template;

use jiff::Timestamp;
use serde::Deserialize;

use crate::{
    manifest::{self, merge},
    text::json::FieldError,
    wire::observed::{Object, Objects, SeenConditions},
};

pub use crate::health::pods::{Pod, Sidecar};

pub struct Job<'a> {
    pub object: &'a Object<'a>,
    pub end: Option<JobEnd>,
    pub has_pod: bool,
    pub has_running_pod: bool,
}

pub struct JobEnd {
    pub succeeded: bool,
    pub at: Timestamp,
    pub message: String,
}

/// Why a runner gave up on the API server before its claim.
///
/// Each has an exit code, because that is all that the Job's own condition tells a server which sees no Pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoContact {
    Unreachable,
    Untrusted,
}

impl NoContact {
    /// `EX_UNAVAILABLE` and `EX_PROTOCOL` of sysexits.h.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Unreachable => 69,
            Self::Untrusted => 76,
        }
    }

    pub fn problem(self) -> &'static str {
        match self {
            Self::Unreachable => "the runner cannot reach the API server",
            Self::Untrusted => "the runner does not trust the API server's certificate",
        }
    }

    pub fn advice(self) -> &'static str {
        match self {
            Self::Unreachable => "Look for a NetworkPolicy, a firewall or a service mesh that keeps its Pod from it.",
            Self::Untrusted => "Check ConfigMap kube-root-ca.crt, and look for a proxy that answers in its place.",
        }
    }

    /// Reads the message of the condition that a run's `podFailurePolicy` gives its Job.
    fn in_condition(message: &str) -> Option<Self> {
        let has_code = |kind: &Self| message.contains(&format!("failed with exit code {} ", kind.exit_code()));
        [Self::Unreachable, Self::Untrusted].into_iter().find(has_code)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct JobStatus<'a> {
    #[serde(borrow)]
    conditions: SeenConditions<'a>,
    active: u32,
    ready: u32,
    terminating: u32,
    failed: u32,
}

impl JobStatus<'_> {
    /// Kubernetes can count a Pod that was deleted before it had a node, and then neither replace it nor end the Job.
    fn is_stranded(&self, job: &Object) -> bool {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Spec {
            backoff_limit: u32,
        }
        let is_idle = self.active == 0 && self.terminating == 0 && self.conditions.get("FailureTarget").is_none();
        self.failed > 0 && is_idle && job.spec().is_ok_and(|spec: Spec| self.failed > spec.backoff_limit)
    }
}

#[derive(Deserialize)]
struct JobSpec {
    suspend: bool,
}

impl<'a> Job<'a> {
    pub fn read(object: &'a Object<'a>) -> Result<Self, FieldError> {
        let status: JobStatus = object.status().map_err(|error| object.locate("children", error))?;
        let end = status.conditions.holding("Complete").or(status.conditions.holding("Failed")).map(|end| JobEnd {
            succeeded: end.kind == "Complete",
            at: end.last_transition_time.or(object.metadata.creation_timestamp).unwrap_or_default(),
            message: end.explanation().into(),
        });
        let end = end.or_else(|| {
            status.is_stranded(object).then(|| JobEnd {
                succeeded: false,
                at: object.metadata.creation_timestamp.unwrap_or_default(),
                message: "its Pod is gone, and Kubernetes starts no other".into(),
            })
        });
        Ok(Self {
            object,
            end,
            has_pod: status.active > 0 || status.terminating > 0,
            has_running_pod: status.ready > 0,
        })
    }

    pub fn name(&self) -> &'a str {
        self.object.name()
    }

    pub fn is_suspended(&self) -> bool {
        self.object.spec::<JobSpec>().is_ok_and(|spec| spec.suspend)
    }

    pub(crate) fn has_been_started(&self) -> bool {
        self.end.is_some() || !self.is_suspended()
    }

    pub fn created_at(&self) -> Timestamp {
        self.object.metadata.creation_timestamp.unwrap_or_default()
    }

    /// Why it failed: from its Pod if that is in view, else from the Job.
    pub fn failure(&self, related: &Objects) -> String {
        if let Some(death) = pods_of(self.name(), related).find_map(|pod| pod.death()) {
            return death;
        }
        let Some(end) = &self.end else { return String::new() };
        // A hook's Job runs the user's program, whose exit codes mean something else.
        let is_run = self.object.metadata.annotations.order.is_some();
        match NoContact::in_condition(&end.message) {
            Some(kind) if is_run => {
                format!("{} (the log of Job {} has the cause). {}", kind.problem(), self.name(), kind.advice())
            }
            _ => end.message.clone(),
        }
    }

    /// What keeps it open after its own container has ended.
    pub(crate) fn sidecar(&self, related: &Objects) -> Option<Sidecar> {
        if self.end.is_some() {
            return None;
        }
        pods_of(self.name(), related).filter(|pod| !pod.has_ended()).find_map(|pod| {
            // Admission may have added a container to the Job itself.
            let applied = self.object.last_applied();
            let containers = applied["spec"]["template"]["spec"]["containers"].as_array()?;
            pod.sidecar(&containers.iter().filter_map(|container| container["name"].as_str()).collect::<Vec<_>>())
        })
    }

    /// Why Metacontroller cannot start it, and what a person can do, as a clause and a sentence.
    ///
    /// Any update makes the items of a list that share a name copies of the last, and a Job's template cannot change.
    pub(crate) fn cannot_be_started(&self) -> Option<String> {
        let live = self.is_suspended().then(|| self.object.content())?;
        let merged = merge::merged(&live, &manifest::kept_job(self.object));
        let list = merge::collapsed(&live, &merged).into_iter().next()?;
        Some(format!(
            "admission has put two items of one name in its {list}, so Metacontroller cannot start it. Run `kubectl \
             patch job -n {} {} -p '{{\"spec\":{{\"suspend\":false}}}}'`, and remove that item from the hook",
            self.object.metadata.namespace,
            self.name()
        ))
    }

    /// What keeps its Pod from running.
    pub fn obstacle(&self, related: &Objects) -> Option<String> {
        pods_of(self.name(), related).find_map(|pod| pod.obstacle())
    }
}

/// Pods only explain, so one that cannot be read is passed over.
pub fn pods_of<'a>(job: &'a str, related: &'a Objects<'a>) -> impl Iterator<Item = Pod<'a>> {
    let pods = related.of_kind("v1", "Pod");
    pods.filter(move |pod| pod.label("batch.kubernetes.io/job-name").as_deref() == Some(job)).filter_map(Pod::read)
}
