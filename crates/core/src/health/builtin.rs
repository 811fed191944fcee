//! Judges the health of Kubernetes' own kinds, other than those that count replicas.

use serde::{Deserialize, de::IgnoredAny};

use super::{Health, Verdict, citing, failed, healthy, pods::Pod, quote, unseen};
use crate::{
    text::json,
    wire::observed::{Escaped, Object, SeenConditions, Text, or_default},
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec<'a> {
    #[serde(deserialize_with = "or_default")]
    suspend: bool,
    #[serde(borrow, rename = "type")]
    kind: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status<'a> {
    observed_generation: Option<i64>,
    #[serde(borrow)]
    phase: Text<'a>,
    #[serde(borrow)]
    conditions: SeenConditions<'a>,
}

pub(super) fn job(object: &Object) -> Verdict {
    let (spec, status): (Spec, Status) = (object.spec()?, object.status()?);
    Ok(if let Some(failure) = status.conditions.holding("Failed") {
        failed(citing("it failed", failure), Some(failure))
    } else if status.conditions.holding("Complete").is_some() {
        healthy()
    } else if spec.suspend {
        Health::Suspended.because("it is suspended")
    } else {
        Health::Progressing.because("it has not finished")
    })
}

/// Its last run may be older than its template, and its next may be a month away.
pub(super) fn cron_job(object: &Object) -> Verdict {
    Ok(Health::Healthy.because(if object.spec::<Spec>()?.suspend { "it is suspended" } else { "" }))
}

pub(super) fn pod(object: &Object) -> Verdict {
    let status: Status = object.status()?;
    let pod = Pod::read(object);
    let message = |cause: Option<String>, otherwise: &str| quote(cause.as_deref().unwrap_or(otherwise));
    Ok(match &*status.phase {
        "Succeeded" => healthy(),
        "Failed" => failed(message(pod.and_then(|pod| pod.own_death()), "it failed"), status.conditions.get("Ready")),
        _ if status.conditions.holding("Ready").is_some() => {
            status.observed_generation.and_then(|seen| unseen(object, Some(seen))).unwrap_or_else(healthy)
        }
        _ => Health::Progressing.because(message(pod.and_then(|pod| pod.own_wait()), "it is not ready")),
    })
}

/// Only its storage class knows whether a pending claim waits for a Pod.
pub(super) fn claim(object: &Object) -> Verdict {
    Ok(match &*object.status::<Status>()?.phase {
        "Bound" => healthy(),
        "Lost" => Health::Failed.because("it has lost its volume"),
        _ => Health::Progressing.because("it is not bound to a volume"),
    })
}

pub(super) fn namespace(object: &Object) -> Verdict {
    Ok(match &*object.status::<Status>()?.phase {
        "Active" => healthy(),
        "Terminating" => Health::Terminating.because("it is being deleted"),
        _ => Health::Progressing.because("it is not active"),
    })
}

pub(super) fn service(object: &Object) -> Verdict {
    if object.spec::<Spec>()?.kind == "LoadBalancer" { by_address(object) } else { Ok(healthy()) }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Addresses {
    #[serde(deserialize_with = "or_default")]
    load_balancer: LoadBalancer,
    /// A Gateway's.
    #[serde(deserialize_with = "or_default")]
    addresses: Vec<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LoadBalancer {
    #[serde(deserialize_with = "or_default")]
    ingress: Vec<IgnoredAny>,
}

/// An empty entry counts: it is how a controller with no address to give says that it is done.
pub(crate) fn by_address(object: &Object) -> Verdict {
    let status: Addresses = object.status()?;
    let has_none = status.load_balancer.ingress.is_empty() && status.addresses.is_empty();
    Ok(if has_none { Health::Progressing.because("it has not been given an address") } else { healthy() })
}

/// It only warns, since new Pods have no metrics. It cites reasons, since the messages name Pods that come and go.
pub(super) fn autoscaler(object: &Object) -> Verdict {
    // `autoscaling/v1` has its conditions in an annotation.
    let annotated = object.metadata.annotations.autoscaler_conditions.and_then(Escaped::text);
    let conditions: SeenConditions = match &annotated {
        Some(text) => json::from_str(text).unwrap_or_default(),
        None => object.status::<Status>()?.conditions,
    };
    let unable = conditions.with_status("AbleToScale", "False");
    let inactive = conditions.with_status("ScalingActive", "False").filter(|it| it.reason != "ScalingDisabled");
    Ok(Health::Healthy.because(match (unable, inactive) {
        (Some(unable), _) => format!("it cannot scale ({})", quote(&unable.reason)),
        (None, Some(inactive)) => format!("it has no metrics ({})", quote(&inactive.reason)),
        (None, None) => String::new(),
    }))
}

pub(crate) fn disruption_budget(object: &Object) -> Verdict {
    let status: Status = object.status()?;
    // This comes first, since a sync that fails does not record the generation.
    Ok(match status.conditions.get("DisruptionAllowed").filter(|allowed| allowed.reason == "SyncFailed") {
        Some(failure) => Health::Healthy.because(citing("it allows no eviction", failure)),
        None => unseen(object, status.observed_generation).unwrap_or_else(healthy),
    })
}
