//! Judges whether each resource has become what the journal's state calls for, and is healthy.
//!
//! A child that has yet to be updated holds up the rollout, however healthy it is.

use std::cell::LazyCell;

use jiff::Timestamp;

use super::{
    damage::Damage,
    immutable,
    observe::View,
    planned::Planned,
    resources, survey, transition,
    verdict::{Bearing, Verdict},
    workload,
};
use crate::{
    api::release::{Direction, journal::State},
    health::{self, Health, SILENCE, pods::Neighbours},
    wire::observed::Object,
};

pub(crate) const SEE_EVENTS: &str = "If that lasts, this Release's SyncError Events say why";

pub(crate) fn judge_all<'a>(view: &'a View, state: &State) -> Result<Vec<Verdict<'a>>, Damage> {
    if state.is_served_by_runner() {
        return Ok(survey::judge_all(view, state));
    }
    let since = state.target.as_ref().and_then(|target| target.since);
    let is_rollback = state.target.as_ref().is_some_and(|target| target.revision.direction == Direction::Rollback);
    let plan = resources::plan(view, state)?;
    let pods = LazyCell::new(|| Neighbours::among(view.related));
    let explained = |planned| judge(view, planned, since, is_rollback, |workload| pods.obstacle_of(workload));
    Ok(plan.iter().map(explained).collect())
}

/// The one that best explains the wait: a failure, else a workload, since the rest mostly wait for that.
pub(crate) fn blocker<'v, 'a>(verdicts: impl IntoIterator<Item = &'v Verdict<'a>>) -> Option<&'v Verdict<'a>> {
    let blocking = verdicts.into_iter().filter(|verdict| verdict.bearing != Bearing::None);
    blocking.min_by_key(|verdict| (verdict.bearing, verdict.object.is_some(), verdict.rollout.is_none()))
}

fn judge<'a>(
    view: &'a View,
    planned: &Planned<'a>,
    since: Option<Timestamp>,
    is_rollback: bool,
    obstacle_of: impl Fn(&Object) -> Option<String>,
) -> Verdict<'a> {
    let Planned { id, child, .. } = *planned;
    let foreign = child.is_none().then(|| view.foreign(id)).flatten();
    let object = child.or(foreign.as_ref().filter(|_| id.is_claim()).map(|(claim, _)| *claim));
    let mut verdict = Verdict {
        id,
        namespace: None,
        object,
        health: Health::Progressing,
        message: String::new(),
        rollout: None,
        containers: object.map(health::containers).unwrap_or_default(),
        is_prerequisite: planned.mark.early,
        bearing: Bearing::Blocks,
        is_silent: false,
        awaits_write: false,
    };
    let Some(object) = object else {
        verdict.awaits_write = foreign.is_none() && view.kinds.has(id.api_version, id.kind);
        verdict.message = match foreign {
            Some((_, whose)) => format!("its name is taken by an object that {whose}"),
            None if !view.kinds.has(id.api_version, id.kind) => "the controller no longer declares its kind".into(),
            None => format!("it has not appeared. {SEE_EVENTS}"),
        };
        // Only the claims in the spec are in view by name, so one that a rollback goes back to may well be there.
        if id.is_claim() && !view.wanted.as_ref().is_ok_and(|wanted| wanted.content.find(id).is_some()) {
            verdict.bearing = Bearing::None;
        }
        return verdict;
    };
    let assessment = health::assess(object);
    verdict.rollout = assessment.rollout;
    // The children predate the response, so just after a switch they are healthy and old.
    if child.is_some() && !planned.stays && !transition::has_arrived(view, planned, object) {
        verdict.awaits_write = true;
        verdict.message = why_not_updated(planned, object);
        return verdict;
    }
    if child.is_some() && !planned.stays && workload::is_displaced(view, planned, &verdict.containers, verdict.rollout)
    {
        verdict.message = "its image or its replicas have been edited, and are not yet put back".into();
        return verdict;
    }
    verdict.is_silent = assessment.is_silent && since.is_some_and(|since| view.now < SILENCE.after(since));
    if !assessment.is_silent || verdict.is_silent {
        (verdict.health, verdict.message) = (assessment.health, assessment.message);
    } else {
        verdict.health = Health::Healthy;
    }
    // Times are in whole seconds, and a rollback begins in the very second of the failure that it answers.
    let is_of_this_attempt = |(at, since)| if is_rollback { at > since } else { at >= since };
    verdict.bearing = match verdict.health {
        health if !health::holds_up_rollout(id.kind, health) => Bearing::None,
        // An attempt that changes nothing in the object inherits the verdict on the last one.
        Health::Failed if assessment.failed_at.zip(since).is_none_or(is_of_this_attempt) => Bearing::Fails,
        _ => Bearing::Blocks,
    };
    if verdict.bearing != Bearing::None
        && let Some(obstacle) = obstacle_of(object)
    {
        verdict.message = format!("{}; {obstacle}", verdict.message.trim_end_matches('.'));
    }
    verdict
}

/// A rollback is not checked beforehand, and an object can change after the check.
fn why_not_updated(planned: &Planned, child: &Object) -> String {
    match immutable::live_conflict(child, planned.manifest) {
        Some(conflict) => format!("its {} cannot be updated. Delete the object, and it is made anew", conflict.path),
        None if planned.id.is_claim() && immutable::grows(child, planned.manifest) => {
            format!("its spec.resources.requests.storage has not grown, which its class must allow. {SEE_EVENTS}")
        }
        None => format!("it has not been updated. {SEE_EVENTS}"),
    }
}
