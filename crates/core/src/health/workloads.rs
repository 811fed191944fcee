//! Judges the health of the kinds that keep a number of Pods running.

use serde::Deserialize;

use super::{Assessment, Health, Rollout, Verdict, citing, failed, healthy, unseen};
use crate::wire::observed::{Object, SeenConditions, Text, or_default};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec<'a> {
    replicas: Option<i32>,
    paused: bool,
    min_ready_seconds: i32,
    #[serde(borrow, deserialize_with = "or_default")]
    update_strategy: Strategy<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Strategy<'a> {
    #[serde(borrow, rename = "type")]
    kind: Text<'a>,
    #[serde(deserialize_with = "or_default")]
    rolling_update: RollingUpdate,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RollingUpdate {
    partition: i32,
}

/// Counters are 32 bits wide, as in Kubernetes, so no sum of them overflows a [`Rollout`].
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status<'a> {
    observed_generation: Option<i64>,
    #[serde(borrow)]
    conditions: SeenConditions<'a>,
    #[serde(alias = "currentNumberScheduled")]
    replicas: i32,
    #[serde(alias = "updatedNumberScheduled")]
    updated_replicas: i32,
    #[serde(alias = "numberReady")]
    ready_replicas: Option<i32>,
    #[serde(alias = "numberAvailable")]
    available_replicas: Option<i32>,
    desired_number_scheduled: i32,
    current_replicas: i32,
    #[serde(borrow)]
    current_revision: Text<'a>,
    #[serde(borrow)]
    update_revision: Text<'a>,
}

impl Spec<'_> {
    fn replicas(&self) -> i64 {
        self.replicas.unwrap_or(1).into()
    }

    fn is_on_delete(&self) -> bool {
        self.update_strategy.kind == "OnDelete"
    }
}

impl Status<'_> {
    fn rollout(&self, desired: i64, updated: i32) -> Rollout {
        let available = self.available_replicas.unwrap_or(0);
        Rollout {
            desired,
            updated: updated.into(),
            // Whatever is available is ready.
            ready: self.ready_replicas.unwrap_or(available).into(),
            available: available.into(),
            outdated: (i64::from(self.replicas) - i64::from(updated)).max(0),
        }
    }

    fn refusal(&self) -> Option<String> {
        self.conditions.holding("ReplicaFailure").map(|refused| citing("its Pods are refused", refused))
    }
}

fn conclude(object: &Object, status: &Status, rollout: Rollout, verdict: Assessment) -> Assessment {
    Assessment { rollout: Some(rollout), ..unseen(object, status.observed_generation).unwrap_or(verdict) }
}

fn unless_waiting(wait: Option<String>) -> Assessment {
    wait.map_or_else(healthy, |wait| Health::Progressing.because(wait))
}

fn remain(count: i64, adjective: &str) -> String {
    if count == 1 { format!("1 {adjective} replica remains") } else { format!("{count} {adjective} replicas remain") }
}

fn too_few_updated(rollout: Rollout) -> Option<String> {
    let Rollout { desired, updated, outdated, .. } = rollout;
    (outdated > 0 && updated < desired).then(|| format!("{updated} of {desired} replicas are updated"))
}

fn old_replicas(rollout: Rollout) -> Option<String> {
    too_few_updated(rollout).or_else(|| (rollout.outdated > 0).then(|| remain(rollout.outdated, "old")))
}

fn too_few_available(rollout: Rollout, wanted: i64) -> Option<String> {
    let available = rollout.available.min(rollout.ready).min(rollout.updated + rollout.outdated);
    (available < wanted).then(|| format!("{available} of {wanted} replicas are available"))
}

fn surplus(status: &Status, wanted: i64) -> Option<String> {
    let surplus = i64::from(status.replicas) - wanted;
    (surplus > 0).then(|| remain(surplus, "surplus"))
}

/// A surplus of current Pods is an autoscaler's daily work, but whoever scales to zero wants them gone.
fn undrained(status: &Status, wanted: i64) -> Option<String> {
    surplus(status, wanted).filter(|_| wanted == 0)
}

fn awaiting_deletion(spec: &Spec, rollout: Rollout) -> Option<String> {
    (spec.is_on_delete() && rollout.outdated > 0).then(|| {
        format!("{}, and the update strategy is OnDelete: delete the old Pods", remain(rollout.outdated, "old"))
    })
}

pub(super) fn deployment(object: &Object) -> Verdict {
    let (spec, status): (Spec, Status) = (object.spec()?, object.status()?);
    let wanted = spec.replicas();
    let rollout = status.rollout(wanted, status.updated_replicas);
    let wait = status
        .refusal()
        .or_else(|| old_replicas(rollout))
        .or_else(|| too_few_available(rollout, wanted))
        .or_else(|| undrained(&status, wanted));
    let verdict = match status.conditions.with_status("Progressing", "False") {
        Some(stuck) if stuck.reason == "ProgressDeadlineExceeded" => {
            let cause = wait.map(|wait| format!(": {wait}")).unwrap_or_default();
            failed(format!("it passed its progress deadline{cause}"), Some(stuck))
        }
        // A pause stops a new template, but not scaling.
        _ if spec.paused && (rollout.outdated > 0 || (rollout.updated == 0 && wanted > 0)) => {
            Health::Suspended.because("it is paused")
        }
        Some(halted) => Health::Progressing.because(citing("it is not progressing", halted)),
        None => unless_waiting(wait.or_else(|| {
            status.conditions.with_status("Available", "False").map(|it| citing("it is not available", it))
        })),
    };
    Ok(conclude(object, &status, rollout, verdict))
}

pub(super) fn stateful_set(object: &Object) -> Verdict {
    let (spec, mut status): (Spec, Status) = (object.spec()?, object.status()?);
    let wanted = spec.replicas();
    let partition = if spec.is_on_delete() { 0 } else { spec.update_strategy.rolling_update.partition.max(0) };
    if spec.min_ready_seconds == 0 {
        status.available_replicas = status.available_replicas.or(status.ready_replicas);
    }
    let has_one_revision = !status.update_revision.is_empty() && status.update_revision == status.current_revision;
    let updated = status.updated_replicas.max(if has_one_revision { status.current_replicas } else { 0 });
    let rollout = status.rollout((wanted - i64::from(partition)).max(0), updated);
    let wait = surplus(&status, wanted)
        .or_else(|| awaiting_deletion(&spec, rollout))
        .or_else(|| too_few_updated(rollout))
        .or_else(|| too_few_available(rollout, wanted));
    let verdict = match wait {
        None if rollout.outdated > 0 => {
            Health::Healthy.because(format!("{} behind the partition", remain(rollout.outdated, "old")))
        }
        wait => unless_waiting(wait),
    };
    Ok(conclude(object, &status, rollout, verdict))
}

pub(super) const NO_NODE: &str = "it matches no node";

pub(super) fn daemon_set(object: &Object) -> Verdict {
    let (spec, status): (Spec, Status) = (object.spec()?, object.status()?);
    let wanted = status.desired_number_scheduled.into();
    let rollout = status.rollout(wanted, status.updated_replicas);
    let wait = (wanted <= 0)
        .then(|| NO_NODE.into())
        .or_else(|| awaiting_deletion(&spec, rollout))
        .or_else(|| old_replicas(rollout))
        .or_else(|| too_few_available(rollout, wanted));
    Ok(conclude(object, &status, rollout, unless_waiting(wait)))
}

/// It never replaces a Pod for its template, and does not count the old ones.
pub(crate) fn replica_set(object: &Object) -> Verdict {
    let (spec, status): (Spec, Status) = (object.spec()?, object.status()?);
    let wanted = spec.replicas();
    let rollout = status.rollout(wanted, status.replicas);
    let wait = status.refusal().or_else(|| too_few_available(rollout, wanted)).or_else(|| undrained(&status, wanted));
    Ok(conclude(object, &status, rollout, unless_waiting(wait)))
}
