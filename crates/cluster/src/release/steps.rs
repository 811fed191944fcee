//! Says how far a Release's present change has got, step by step, or how its last one went.

use std::cmp::Ordering;

use jiff::Timestamp;
use serde::Serialize;
use terrace_core::{
    api::release::{
        Direction,
        journal::{HookJob, Revision, Stage, State},
        tasks::Work,
    },
    release::of_hooks,
};

use super::journal::Journal;
use crate::{cluster::Cluster, target::Target};

/// Each with the stages of the journal that it stands for. The first comes before a revision has any.
const STEPS: [(&str, &[Stage]); 7] = [
    ("Trial", &[]),
    ("Needs", &[Stage::Needs]),
    ("Prerequisites", &[Stage::Prerequisites]),
    ("Pre Jobs", &[Stage::PreJobs]),
    ("Rollout", &[Stage::Rollout, Stage::EarlyJobs]),
    ("Post Jobs", &[Stage::PostJobs]),
    ("Prune", &[Stage::Pruning]),
];

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Progression {
    /// There is none while the runner is still trying the spec out, or has refused it.
    pub revision: Option<Named>,
    pub steps: Vec<Step>,
    /// The hooks that have succeeded for that revision, in a sentence. A step is done also if it has none.
    pub hooks: String,
    /// The revisions whose manifests are kept, newest first. Any two can be compared.
    pub kept: Vec<Named>,
    /// The numbers of those that it can go back to.
    pub earlier: Vec<u64>,
    /// With a runner, only workloads are watched. The status has the other objects as they were at this time.
    pub checked_at: Option<Timestamp>,
    pub has_runner: bool,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Named {
    pub number: u64,
    /// Its chart, or else its image.
    pub version: String,
    pub direction: Direction,
}

impl Named {
    pub fn of(revision: &Revision) -> Self {
        let version = revision.chart().unwrap_or(&revision.image).into();
        Self { number: revision.number, version, direction: revision.direction }
    }
}

#[derive(Debug, Serialize)]
pub struct Step {
    pub name: &'static str,
    pub state: StepState,
    /// The hook that runs in it, or has failed in it.
    pub job: Option<HookJob>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum StepState {
    Done,
    Current,
    Failed,
    Ahead,
}

/// Where a change stands.
struct Position<'a> {
    revision: Option<&'a Revision>,
    /// An index into [`STEPS`], or its length after the last.
    step: usize,
    state: StepState,
    job: Option<&'a HookJob>,
}

/// There is none before the first change has begun.
pub async fn read(cluster: &Cluster, target: &Target) -> anyhow::Result<Option<Progression>> {
    Ok(of(&Journal::of(cluster, &cluster.get(target).await?).await?))
}

fn of(journal: &Journal) -> Option<Progression> {
    let at = position(&journal.state)?;
    let step = |index: usize| {
        let (state, job) = match index.cmp(&at.step) {
            Ordering::Less => (StepState::Done, None),
            Ordering::Equal => (at.state, at.job.cloned()),
            Ordering::Greater => (StepState::Ahead, None),
        };
        Step { name: STEPS[index].0, state, job }
    };
    // The first step and the last are a runner's.
    let own = if journal.state.runner.is_some() { 0..STEPS.len() } else { 1..STEPS.len() - 1 };
    let (State { target, history, .. }, number) = (&journal.state, at.revision.map(|revision| revision.number));
    let under_way = target.as_ref().filter(|it| Some(it.revision.number) == number).map(|it| of_hooks(&it.account));
    let ended = || Some(history.iter().find(|ending| Some(ending.revision) == number)?.hooks.clone());
    let hooks = under_way.or_else(ended).unwrap_or_default();
    let kept = journal.kept().into_iter().map(Named::of).collect();
    Some(Progression {
        revision: at.revision.map(Named::of),
        steps: own.map(step).collect(),
        hooks,
        checked_at: journal.state.runner.as_ref().and_then(|runner| runner.checked_at),
        has_runner: journal.state.runner.is_some(),
        kept,
        earlier: journal.ways_back().map(|it| it.number).collect(),
    })
}

fn position(state: &State) -> Option<Position<'_>> {
    let at = |revision, stage: Stage, state, job| {
        let step = STEPS.iter().position(|(_, stages)| stages.contains(&stage)).unwrap_or_default();
        Position { revision: Some(revision), step, state, job }
    };
    let trying = |state| Position { revision: None, step: 0, state, job: None };
    let is_preparing = state.task().is_some_and(|task| matches!(task.work, Work::Prepare { .. }));
    let is_refused = state.runner.as_ref().is_some_and(|runner| runner.refusal.is_some());
    Some(match (&state.target, state.failure.as_ref().filter(|failure| !failure.by_hand)) {
        (Some(target), _) if !target.failed => {
            at(&target.revision, target.stage, StepState::Current, target.job.as_ref())
        }
        _ if is_preparing => trying(StepState::Current),
        _ if is_refused => trying(StepState::Failed),
        (Some(target), failure) => {
            let own = failure.filter(|it| it.revision.number == target.revision.number).and_then(|it| it.job.as_ref());
            at(&target.revision, target.stage, StepState::Failed, target.job.as_ref().or(own))
        }
        // After a rollback, the revision that failed is still the one to look at.
        (None, Some(failure)) => at(&failure.revision, failure.stage, StepState::Failed, failure.job.as_ref()),
        (None, None) => {
            Position { revision: Some(state.current.as_ref()?), step: STEPS.len(), ..trying(StepState::Done) }
        }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// The number of the revision, a letter for each step, and the Job.
    fn shown(state: Value) -> String {
        let journal = Journal { state: serde_json::from_value(state).unwrap(), ..Journal::default() };
        let Some(Progression { revision, steps, .. }) = of(&journal) else { return String::new() };
        let letters = steps.iter().map(|step| format!("{:?}", step.state)[..1].to_string());
        let job = steps.iter().find_map(|step| step.job.as_ref()).map_or("", |job| &job.name);
        format!("{} {} {job}", revision.map_or(0, |it| it.number), letters.collect::<String>()).trim().into()
    }

    #[test]
    fn the_steps_follow_the_journal() {
        let revision =
            |number| json!({"number": number, "image": "", "direction": "Upgrade", "entry": 1, "digest": ""});
        let (job, at) = (json!({"hook": "preUpgrade/migrate", "name": "migrate"}), "2026-01-01T00:00:00Z");
        let target = |number, stage| json!({"revision": revision(number), "stage": stage, "startedAt": at});
        let failure = json!({"revision": revision(2), "stage": "PreJobs", "message": "", "job": job});
        let mut held = target(2, "PreJobs");
        held["failed"] = true.into();
        let refusal = json!({"inputs": "", "key": "", "cause": "Content", "message": "", "at": at, "tries": 1});

        assert_eq!(shown(json!({})), "");
        assert_eq!(shown(json!({"target": target(2, "Rollout")})), "2 DDDCA");
        assert_eq!(shown(json!({"target": target(2, "EarlyJobs"), "runner": {}})), "2 DDDDCAA");
        assert_eq!(shown(json!({"target": held, "failure": failure})), "2 DDFAA migrate");
        assert_eq!(shown(json!({"target": target(3, "Rollout"), "failure": failure})), "3 DDDCA");
        assert_eq!(shown(json!({"current": revision(3), "failure": failure})), "2 DDFAA migrate");
        assert_eq!(shown(json!({"current": revision(1)})), "1 DDDDD");
        assert_eq!(shown(json!({"current": revision(1), "runner": {"refusal": refusal}})), "0 FAAAAAA");
    }

    #[test]
    fn the_way_back_is_the_last_good_revision_and_never_the_one_just_left() {
        let revision = |number: u64, pin: &str| json!({"number": number, "image": "", "direction": "Upgrade", "entry": 1, "digest": "", "rendered": {"pin": pin}});
        let ways = |state: Value| {
            let journal = Journal { state: serde_json::from_value(state).unwrap(), ..Journal::default() };
            journal.ways_back().map(|it| it.number).collect::<Vec<_>>()
        };
        let [a, b, c, a_again] = [(1, "a"), (2, "b"), (3, "c"), (3, "a")].map(|(number, pin)| revision(number, pin));
        let failure = |revision: &Value| json!({"revision": revision, "stage": "PreJobs", "message": ""});
        let held = json!({"revision": c, "stage": "PreJobs", "startedAt": "2026-01-01T00:00:00Z", "failed": true});

        assert_eq!(ways(json!({"serving": b, "runner": {"past": [b, a]}})), [1]);
        assert_eq!(
            ways(json!({"serving": b, "target": held, "failure": failure(&c), "runner": {"past": [b, a]}})),
            [2, 1]
        );
        assert!(
            ways(json!({"serving": a_again, "failure": failure(&b), "runner": {"past": [a_again, b, a]}})).is_empty()
        );
    }
}
