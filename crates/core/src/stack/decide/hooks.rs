//! Advances the hooks of the active or the last run, and says whether the active run's gate is open.

use strum::IntoStaticStr;

use crate::{
    api::{
        common::{Hook, WaitFor},
        stack::{
            Gate,
            record::{Ended, Outcome, Phase, Run},
        },
    },
    health::{self},
    job::{Job, Sidecar, template::Context},
    stack::{
        observe::View,
        receipts::{Changes, HookJob, Intent, Progress},
        run::claim::owes_after,
    },
    text::{self, json::FieldError},
};

#[derive(Default)]
pub(crate) struct Hooks {
    pub changes: Changes,
    pub gate: Option<Gate>,
    pub gate_waits: Option<GateWait>,
    /// What must end before the next run, or the Stack's removal.
    pub unfinished: Option<String>,
    /// Whether a hook's Job has been asked for, and is not in view yet.
    pub is_starting: bool,
    /// Why an `afterApply` Job of the last run failed.
    pub after_failure: Option<String>,
    /// The last run's `afterApply` Jobs that have succeeded. The status keeps them, since a foreground deletion takes
    /// the Jobs and their receipts away before the Stack.
    pub succeeded: Vec<String>,
    /// Why a receipt cannot be read. No Job is then created, started or removed.
    pub damage: Option<FieldError>,
}

/// What the active run's gate waits for, in words.
pub(crate) enum GateWait {
    Job(String),
    Health(String),
}

#[derive(Clone, Copy)]
enum Stage {
    Before,
    After(ApplyResult),
}

/// How the apply has ended. An `afterApply` Job gets the variant's name as `TERRACE_RESULT`.
#[derive(Clone, Copy, IntoStaticStr)]
enum ApplyResult {
    Succeeded,
    Failed,
    Interrupted,
    NotApplied,
}

impl ApplyResult {
    fn of(Ended { run, outcome, .. }: &Ended) -> Self {
        match (run.phase, outcome) {
            (Phase::Applying, Outcome::Applied | Outcome::Destroyed) => Self::Succeeded,
            (Phase::Applying, _) if run.has_applied => Self::Succeeded,
            (Phase::Applying, Outcome::Crashed) => Self::Interrupted,
            (Phase::Applying, _) => Self::Failed,
            _ => Self::NotApplied,
        }
    }
}

impl Stage {
    fn name(self) -> &'static str {
        match self {
            Self::Before => "beforeApply",
            Self::After(_) => "afterApply",
        }
    }
}

pub(crate) fn advance(view: &View) -> Hooks {
    advance_by_receipts(view).unwrap_or_else(|damage| Hooks { damage: Some(damage), ..Hooks::default() })
}

fn advance_by_receipts(view: &View) -> Result<Hooks, FieldError> {
    let mut hooks = Hooks::default();
    let own = |run: &&Run| view.parent.metadata.uid == *run.stack_uid;
    if let Some(run) = view.active().filter(own) {
        hooks.open_gate(view, run)?;
    } else if let Some(ended) = view.last() {
        hooks.clean_up(view, ended)?;
    }
    Ok(hooks)
}

impl Hooks {
    fn open_gate(&mut self, view: &View, run: &Run) -> Result<(), FieldError> {
        // A run withdraws if its Stack was edited or its window has closed, and one whose Job has ended never applies.
        let is_alive =
            view.run(run.number).is_some_and(|own| own.job.end.is_none() && !own.job.object.is_being_deleted());
        let waits = run.phase == Phase::Gated && is_alive && run.order.generation == view.inputs.generation;
        let spec = if waits && view.closed_until().is_none() { view.spec.as_ref().ok() } else { None };
        let startable = spec.map_or(&[][..], |spec| &spec.hooks.before_apply);
        for index in 0..run.before.len() {
            let (progress, message) = self.step(view, run, Stage::Before, index, startable)?;
            match progress {
                Progress::Succeeded => continue,
                Progress::Skipped => {}
                Progress::UnderWay(_) => self.gate_waits = Some(GateWait::Job(message)),
                Progress::Failed(_) => self.gate = Some(Gate { job: run.job.clone(), open: false, message }),
            }
            return Ok(());
        }
        let Some(spec) = spec else { return Ok(()) };
        match health::first_unhealthy(&spec.wait_for, view.related) {
            Some((WaitFor { kind, name, .. }, cause)) => {
                let message = format!("The apply waits for {kind} {name} to be healthy: {}", text::sentence(&cause));
                self.gate_waits = Some(GateWait::Health(message));
            }
            None => self.gate = Some(Gate { job: run.job.clone(), open: true, message: String::new() }),
        }
        Ok(())
    }

    /// Sees the `beforeApply` Jobs of a run that has ended through, and then runs the `afterApply` Jobs that it is owed.
    fn clean_up(&mut self, view: &View, ended: &Ended) -> Result<(), FieldError> {
        let run = &ended.run;
        let prefix = format!("{}-", view.job_name(run.number));
        self.succeeded.extend(view.previous.succeeded_hooks.iter().filter(|job| job.starts_with(&prefix)).cloned());
        for index in 0..run.before.len() {
            if let (Progress::UnderWay(_), message) = self.step(view, run, Stage::Before, index, &[])? {
                self.unfinished = Some(message);
                return Ok(());
            }
        }
        if !owes_after(run) {
            return Ok(());
        }
        // Once the next run is ordered, these Jobs have all been seen to end, whatever has become of their receipts.
        let spec = view.spec.as_ref().ok().filter(|_| !has_successor(view, run));
        let hooks = spec.map_or(&[][..], |spec| &spec.hooks.after_apply);
        for index in 0..run.after.len() {
            match self.step(view, run, Stage::After(ApplyResult::of(ended)), index, hooks)? {
                (Progress::UnderWay(_), message) => {
                    self.unfinished = Some(message);
                    break;
                }
                (Progress::Failed(_), message) => {
                    self.after_failure.get_or_insert(message);
                }
                (Progress::Succeeded | Progress::Skipped, _) => {}
            }
        }
        Ok(())
    }

    /// Takes one of a run's hooks a step on, and says how it stands. It is started only if it is among `startable`.
    fn step(
        &mut self,
        view: &View,
        run: &Run,
        stage: Stage,
        index: usize,
        startable: &[Hook],
    ) -> Result<(Progress, String), FieldError> {
        let (letter, name) = match stage {
            Stage::Before => ('b', &run.before[index]),
            Stage::After(_) => ('a', &run.after[index]),
        };
        let first_job = format!("{}-{letter}{index}", view.job_name(run.number));
        let job = HookJob::acting_for(view.request, &first_job)?;
        let context = Context { labels: &view.labels(), env: &environment(view, run, stage) };
        let has_succeeded = self.succeeded.contains(&first_job);
        let hook = startable.iter().find(|hook| hook.name == *name);
        let intent = if has_succeeded { Intent::GiveUp } else { intent_for(view, hook, &context) };
        let progress = job.advance(intent, &mut self.changes)?;
        let subject = format!("The {} hook {name} (Job {})", stage.name(), job.name);
        let message = match &progress {
            // Even after a success, a copy that a stale view has started is seen through.
            Progress::UnderWay(obstacle) => {
                let wait = HookWait::of(view, &self.changes, &job.name, obstacle.as_deref());
                self.is_starting |= matches!(wait, HookWait::Starting);
                wait.describe(&subject)
            }
            // Anything else then only shows that receipts were lost.
            _ if has_succeeded => return Ok((Progress::Succeeded, String::new())),
            Progress::Failed(cause) => format!("{subject} failed: {cause}"),
            Progress::Succeeded | Progress::Skipped => String::new(),
        };
        if matches!(stage, Stage::After(_)) && progress == Progress::Succeeded {
            self.succeeded.push(first_job);
        }
        Ok((progress, message))
    }
}

/// Whether another run has been ordered in the knowledge that `run` has ended.
fn has_successor(view: &View, run: &Run) -> bool {
    let Some(next) = view.unclaimed() else { return false };
    // A Job that is older than the run is left from a lost record, in which the numbers meant other runs.
    let is_left_over = next.job.created_at() < run.started_at;
    // One that follows an earlier run was ordered to recover this one, or from a stale view.
    next.order().follows >= run.number && !is_left_over
}

/// `hook` is missing if it may not be started now.
fn intent_for<'a>(view: &View, hook: Option<&'a Hook>, context: &'a Context<'a>) -> Intent<'a> {
    match hook {
        Some(hook) => Intent::Start(hook, context),
        // The hook may be due again once the spec is mended.
        None if view.spec.is_err() => Intent::Keep,
        None => Intent::GiveUp,
    }
}

/// Why a hook that is under way has not ended.
enum HookWait {
    /// Its Job has been asked for, and is not in view yet.
    Starting,
    Running,
    Sidecar(Sidecar),
    CannotBeStarted(String),
    Stuck(String),
}

impl HookWait {
    fn of(view: &View, changes: &Changes, job: &str, obstacle: Option<&str>) -> Self {
        let is_sent = changes.sent.last().is_some_and(|child| child.header.metadata.name == job);
        let live = view.request.children.find("batch/v1", "Job", job);
        if let Some(Ok(live)) = live.map(Job::read) {
            if let Some(sidecar) = live.sidecar(view.related) {
                return Self::Sidecar(sidecar);
            }
            if is_sent && let Some(cause) = live.cannot_be_started() {
                return Self::CannotBeStarted(cause);
            }
        }
        match obstacle {
            Some(obstacle) => Self::Stuck(obstacle.into()),
            None if is_sent && live.is_none() => Self::Starting,
            None => Self::Running,
        }
    }

    fn describe(&self, subject: &str) -> String {
        match self {
            Self::Starting => format!("{subject} is starting. If it does not appear, this Stack's Events say why."),
            Self::Running => format!("{subject} is running."),
            Self::Sidecar(Sidecar { situation, advice, .. }) => {
                format!("{subject} has not ended: {situation}. {advice} Or delete the Job to give it up.")
            }
            Self::CannotBeStarted(cause) => format!("{subject} is stuck: {cause}."),
            Self::Stuck(obstacle) => format!("{subject} is stuck: {obstacle}. Delete the Job to give it up."),
        }
    }
}

/// What a hook's containers are told.
fn environment(view: &View, run: &Run, stage: Stage) -> Vec<(&'static str, String)> {
    let mut variables = vec![
        ("TERRACE_STACK", view.parent.name().into()),
        ("TERRACE_ACTION", if run.destroying { "Destroy" } else { "Apply" }.into()),
        ("TERRACE_PLAN_ID", view.record.plan.as_ref().map(|plan| plan.summary.id.clone()).unwrap_or_default()),
    ];
    let commit = view.record.plan.as_ref().and_then(|plan| plan.summary.commit.clone());
    variables.extend(commit.map(|commit| ("TERRACE_COMMIT", commit)));
    if let Stage::After(result) = stage {
        variables.push(("TERRACE_RESULT", <&str>::from(result).into()));
    }
    variables
}
