//! Judges whether an object is healthy, from the object alone.

mod builtin;
mod conditions;
mod inventory;
pub mod pods;
mod workloads;

use jiff::Timestamp;

use crate::{
    api::common::WaitFor,
    text::{
        self,
        json::{self, FieldError},
    },
    wire::observed::{Object, Objects, SeenCondition},
};

pub use crate::api::health::{Health, Rollout};
pub use inventory::{containers, endpoints};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assessment {
    pub health: Health,
    /// A clause without a full stop. Beside `Healthy` it is a warning, or empty.
    pub message: String,
    pub rollout: Option<Rollout>,
    /// The time of the condition behind `Failed`.
    pub failed_at: Option<Timestamp>,
    /// Its kind is unknown and it has no condition to go by, so it may never say more.
    pub is_silent: bool,
}

/// An error is a part of the object that cannot be read.
type Verdict = Result<Assessment, FieldError>;

/// How long an object of an unknown kind is given to show a condition, where it is a parent's own resource.
pub const SILENCE: crate::api::duration::Duration = crate::api::duration::Duration::seconds(10);
const NEVER_SEEN: &str = "its controller has not seen it yet";
const CHANGE_NOT_SEEN: &str = "its controller has not seen the latest change";

impl Health {
    fn because(self, message: impl Into<String>) -> Assessment {
        Assessment { health: self, message: message.into(), rollout: None, failed_at: None, is_silent: false }
    }
}

fn healthy() -> Assessment {
    Health::Healthy.because("")
}

fn failed(message: String, condition: Option<&SeenCondition>) -> Assessment {
    Assessment { failed_at: condition.and_then(|it| it.last_transition_time), ..Health::Failed.because(message) }
}

/// Our clause, and then what the condition says.
fn citing(clause: &str, condition: &SeenCondition) -> String {
    match quote(condition.explanation()) {
        said if said.is_empty() => clause.into(),
        said => format!("{clause}: {said}"),
    }
}

/// Someone else's words, fit to end a clause.
fn quote(said: &str) -> String {
    let line = said.split_whitespace().collect::<Vec<_>>().join(" ");
    text::shorten(text::printable(&line).trim_end_matches(['.', ' ']), 500)
}

/// The wait for a controller that always reports `observedGeneration`. Until it is over, the status is about the past.
fn unseen(object: &Object, observed: Option<i64>) -> Option<Assessment> {
    match observed {
        None => Some(Health::Progressing.because(NEVER_SEEN)),
        Some(seen) if seen < object.metadata.generation => Some(Health::Progressing.because(CHANGE_NOT_SEEN)),
        Some(_) => None,
    }
}

fn group_and_kind<'a>(object: &'a Object) -> (&'a str, &'a str) {
    (object.api_version.split_once('/').map_or("", |(group, _)| group), &object.kind)
}

pub fn assess(object: &Object) -> Assessment {
    let unreadable = |error: FieldError| Health::Progressing.because(format!("it cannot be read ({error})"));
    let usual = by_kind(object).unwrap_or_else(unreadable);
    let rollout = usual.rollout;
    let verdict = match object.metadata.annotations.ready_when.as_deref().map(str::trim) {
        _ if object.is_being_deleted() => Health::Terminating.because("it is being deleted"),
        None => return usual,
        Some("") => Health::Progressing.because("its annotation terrace.dev/ready-when is empty"),
        Some("Exists") => healthy(),
        Some("Address") => builtin::by_address(object).unwrap_or_else(unreadable),
        Some(condition) => conditions::by_name(object, condition).unwrap_or_else(unreadable),
    };
    // What has failed or is suspended will not meet the annotation by waiting.
    if verdict.health == Health::Progressing && matches!(usual.health, Health::Failed | Health::Suspended) {
        return usual;
    }
    Assessment { rollout, ..verdict }
}

/// As [`assess`], except for a DaemonSet that matches no node. Charts ship those for hardware that a cluster may lack.
pub(crate) fn assess_for_runner(object: &Object) -> Assessment {
    let assessment = assess(object);
    if assessment.message == workloads::NO_NODE {
        Assessment { health: Health::Healthy, ..assessment }
    } else {
        assessment
    }
}

/// Assesses an object that is given as JSON.
pub fn of_json(text: &str) -> Result<Assessment, String> {
    json::from_str(text).map(|object| assess(&object)).map_err(|error| error.to_string())
}

fn by_kind(object: &Object) -> Verdict {
    match group_and_kind(object) {
        ("apps", "Deployment") => workloads::deployment(object),
        ("apps", "StatefulSet") => workloads::stateful_set(object),
        ("apps", "DaemonSet") => workloads::daemon_set(object),
        ("apps", "ReplicaSet") | ("", "ReplicationController") => workloads::replica_set(object),
        ("batch", "Job") => builtin::job(object),
        ("batch", "CronJob") => builtin::cron_job(object),
        ("", "Pod") => builtin::pod(object),
        ("", "PersistentVolumeClaim") => builtin::claim(object),
        ("", "Service") => builtin::service(object),
        ("", "Namespace") => builtin::namespace(object),
        ("autoscaling", "HorizontalPodAutoscaler") => builtin::autoscaler(object),
        ("policy", "PodDisruptionBudget") => builtin::disruption_budget(object),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => conditions::definition(object),
        ("helm.toolkit.fluxcd.io", "HelmRelease") => conditions::helm_release(object, "Ready"),
        ("helm.fluxcd.io" | "flux.weave.works", "HelmRelease") => conditions::helm_release(object, "Released"),
        // These have nothing to wait for. Many controllers never give an Ingress an address.
        (
            "",
            "ConfigMap" | "Secret" | "ServiceAccount" | "ResourceQuota" | "LimitRange" | "Endpoints" | "PodTemplate",
        )
        | ("networking.k8s.io", "Ingress" | "IngressClass" | "NetworkPolicy")
        | ("rbac.authorization.k8s.io" | "admissionregistration.k8s.io", _)
        | ("apps", "ControllerRevision")
        | ("coordination.k8s.io", "Lease")
        | ("discovery.k8s.io", "EndpointSlice")
        | ("node.k8s.io", "RuntimeClass")
        | ("resource.k8s.io", "ResourceClaimTemplate" | "DeviceClass")
        | ("scheduling.k8s.io", "PriorityClass")
        | ("storage.k8s.io", "StorageClass" | "CSIDriver" | "VolumeAttributesClass") => Ok(healthy()),
        _ => conditions::any_kind(object),
    }
}

/// The first object of a `waitFor` list that is not healthy, and why it is not.
pub(crate) fn first_unhealthy<'a>(waits: &'a [WaitFor], related: &Objects) -> Option<(&'a WaitFor, String)> {
    waits.iter().find_map(|wait| match related.find(&wait.api_version, &wait.kind, &wait.name).map(assess) {
        None => Some((wait, "it does not exist".into())),
        Some(assessment) if assessment.health == Health::Healthy => None,
        Some(assessment) => Some((wait, assessment.message)),
    })
}

/// Whether a rollout must wait for an object. A claim may bind only once a Pod uses it, and that Pod is waited for.
pub fn holds_up_rollout(kind: &str, health: Health) -> bool {
    health != Health::Healthy && !(kind == "PersistentVolumeClaim" && health == Health::Progressing)
}
