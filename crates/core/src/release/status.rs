//! Renders a Release's status.

use serde::{Deserialize, de::IgnoredAny};

use super::{
    advance::{Decision, Wait},
    observe::View,
    readiness::Verdict,
};
use crate::{
    api::release::{CurrentStatus, ReleaseStatus, ResourceStatus, TargetStatus, journal::State},
    health,
    status::conditions::{Conditions, Report},
    text,
    wire::observed::SeenConditions,
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Previous<'a> {
    observed_generation: i64,
    #[serde(borrow)]
    conditions: SeenConditions<'a>,
    current: Option<IgnoredAny>,
    adopted: bool,
    target: Option<PreviousTarget>,
    history: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
struct PreviousTarget {
    job: Option<IgnoredAny>,
}

/// Whether the parent in view has a status that was written after an entry had been seen.
///
/// A foreground deletion can empty the journal while the parent in view is not yet deleted. So a journal begins only
/// while this is false, and a Job is let go only while it is true: no stale parent allows both.
pub fn tells_of_journal(view: &View) -> bool {
    let previous: Previous = view.parent.status().unwrap_or_default();
    let names_a_job = previous.target.is_some_and(|target| target.job.is_some());
    previous.current.is_some() || previous.adopted || !previous.history.is_empty() || names_a_job
}

/// Whether the status in view already says that this generation is Ready.
pub fn is_ready(view: &View) -> bool {
    let previous: Previous = view.parent.status().unwrap_or_default();
    previous.observed_generation == view.parent.metadata.generation && previous.conditions.holding("Ready").is_some()
}

/// The version that the status last knew to be healthy.
pub fn last_image(view: &View) -> Option<String> {
    Some(view.parent.status::<ReleaseStatus>().ok()?.current?.image)
}

pub fn render(view: &View, decision: &Decision, verdicts: &[Verdict], report: &Report) -> ReleaseStatus {
    let status = of_state(view, &decision.state, verdicts, report);
    let has_whole_journal = view.journal.head.is_some() && view.journal.state().is_ok();
    if has_whole_journal || matches!(decision.wait, Wait::CleanSlate) || !tells_of_journal(view) {
        return status;
    }
    // The journal is lost or damaged, and the status may be the last sign that there was one. So that part of it stays.
    let ReleaseStatus { current, adopted, target, history, .. } = view.parent.status().unwrap_or_default();
    ReleaseStatus { current, adopted, target, history, ..status }
}

fn of_state(view: &View, state: &State, verdicts: &[Verdict], report: &Report) -> ReleaseStatus {
    let generation = view.parent.metadata.generation;
    let previous: Previous = view.parent.status().unwrap_or_default();
    let conditions = Conditions::new(&previous.conditions, generation, view.now);
    let has_journal = view.journal.head.is_some();
    let current = state.current.as_ref().filter(|_| has_journal);
    let has_earlier_data = view.heir.is_some() || state.schema.as_ref().is_some_and(|schema| schema.entry.is_none());
    ReleaseStatus {
        observed_generation: generation,
        conditions: conditions.reporting(report).finish(),
        current: current.map(|current| CurrentStatus { revision: current.number, image: current.image.clone() }),
        adopted: has_journal && has_earlier_data && current.is_none(),
        target: state.target.as_ref().map(|target| TargetStatus {
            revision: target.revision.number,
            image: target.revision.image.clone(),
            direction: target.revision.direction,
            hook: target.job.as_ref().map(|job| job.hook.clone()),
            job: target.job.as_ref().filter(|_| has_journal).map(|job| job.name.clone()),
        }),
        resources: verdicts.iter().map(resource).collect(),
        endpoints: verdicts.iter().filter_map(|verdict| verdict.object).flat_map(health::endpoints).collect(),
        history: if has_journal { state.history.clone() } else { Vec::new() },
        upstream: view.ancestry.paths(),
    }
}

fn resource(verdict: &Verdict) -> ResourceStatus {
    ResourceStatus {
        kind: verdict.id.kind.into(),
        name: verdict.id.name.into(),
        health: verdict.health,
        message: text::shorten(&text::printable(&verdict.message), 500),
        rollout: verdict.rollout,
        containers: verdict.containers.clone(),
    }
}
