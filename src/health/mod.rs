//! Whether an object is healthy, from the object alone.

use serde::Deserialize;

use crate::observed::{Object, SeenConditions};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    Healthy,
    Progressing,
    Suspended,
    Failed,
    Terminating,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assessment {
    pub health: Health,
    pub message: String,
}

impl Health {
    fn because(self, message: impl Into<String>) -> Assessment {
        Assessment { health: self, message: message.into() }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    replicas: Option<i64>,
    paused: bool,
    suspend: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status<'a> {
    observed_generation: Option<i64>,
    #[serde(borrow)]
    conditions: SeenConditions<'a>,
    replicas: i64,
    updated_replicas: i64,
    ready_replicas: i64,
    available_replicas: i64,
}

pub(crate) fn assess(object: &Object) -> Assessment {
    if object.is_being_deleted() {
        return Health::Terminating.because("it is being deleted");
    }
    let status: Status = match object.status() {
        Ok(status) => status,
        Err(error) => return Health::Progressing.because(format!("its status cannot be read ({error})")),
    };
    let spec: Spec = object.spec().unwrap_or_default();
    if status.observed_generation.is_some_and(|seen| seen < object.metadata.generation) {
        return Health::Progressing.because("its controller has not seen the latest change");
    }
    match (&*object.api_version, &*object.kind) {
        ("apps/v1", "Deployment") => deployment(&spec, &status),
        ("batch/v1", "Job") => job(&spec, &status),
        _ => by_conditions(object.metadata.generation, &spec, &status),
    }
}

fn deployment(spec: &Spec, status: &Status) -> Assessment {
    let desired = spec.replicas.unwrap_or(1);
    let stuck = status.conditions.get("Progressing").filter(|progress| progress.reason == "ProgressDeadlineExceeded");
    if let Some(stuck) = stuck {
        Health::Failed.because(stuck.explanation())
    } else if spec.paused {
        Health::Suspended.because("it is paused")
    } else if status.observed_generation.is_none() {
        Health::Progressing.because("its controller has not seen it yet")
    } else if let Some(refused) = status.conditions.holding("ReplicaFailure") {
        Health::Progressing.because(refused.explanation())
    } else if status.updated_replicas < desired {
        Health::Progressing.because(format!("{} of {desired} replicas are updated", status.updated_replicas))
    } else if status.replicas > desired {
        Health::Progressing.because(format!("{} old replicas remain", status.replicas.saturating_sub(desired)))
    } else if status.available_replicas.min(status.ready_replicas) < desired {
        Health::Progressing.because(format!("{} of {desired} replicas are available", status.available_replicas))
    } else {
        Health::Healthy.because("")
    }
}

fn job(spec: &Spec, status: &Status) -> Assessment {
    if let Some(failed) = status.conditions.holding("Failed") {
        Health::Failed.because(failed.explanation())
    } else if status.conditions.holding("Complete").is_some() {
        Health::Healthy.because("")
    } else if spec.suspend {
        Health::Suspended.because("it is suspended")
    } else {
        Health::Progressing.because("it has not finished")
    }
}

fn by_conditions(generation: i64, spec: &Spec, status: &Status) -> Assessment {
    let conditions = &status.conditions;
    if let Some(stalled) = conditions.holding("Stalled") {
        return Health::Failed.because(stalled.explanation());
    }
    if let Some(reconciling) = conditions.holding("Reconciling") {
        return Health::Progressing.because(reconciling.explanation());
    }
    match conditions.get("Ready").or(conditions.get("Available")) {
        Some(ready) if ready.observed_generation.is_some_and(|seen| seen < generation) => {
            Health::Progressing.because("its controller has not seen the latest change")
        }
        Some(ready) if ready.status == "True" => Health::Healthy.because(""),
        _ if spec.suspend => Health::Suspended.because("it is suspended"),
        Some(ready) => Health::Progressing.because(format!("it is not {}: {}", ready.kind, ready.explanation())),
        // Calling this healthy would let an apply start in the moment before a controller first writes a status.
        None => Health::Progressing.because("it has no Ready or Available condition"),
    }
}
