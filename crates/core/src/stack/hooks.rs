//! The Jobs and the waits around an apply.

use super::observe::View;
use crate::{
    api::{
        common::{Hook, WaitFor},
        stack::{
            Gate, StackSpec,
            record::{Ended, Outcome, Phase, Run},
        },
    },
    health::{self, Health},
    job::{
        Job, Sidecar,
        once::{self, Context, Intent, Progress},
    },
    text::json::FieldError,
    wire::child::Child,
};

#[derive(Default)]
pub struct Hooks {
    pub changed: Vec<Child>,
    pub dropped: Vec<String>,
    pub gate: Option<Gate>,
    pub gate_waits: Option<GateWait>,
    /// What must end before the next run, or the Stack's removal.
    pub unfinished: Option<String>,
    /// Why an `afterApply` Job of the last run failed.
    pub after_failure: Option<String>,
    /// The last run's `afterApply` Jobs that have succeeded. The status keeps them, since a foreground deletion takes
    /// the Jobs and their receipts away before the Stack.
    pub succeeded: Vec<String>,
    /// Why a receipt cannot be read. No Job is then started, let go or removed.
    pub damage: Option<FieldError>,
}

/// What the active run's gate waits for, in words.
pub enum GateWait {
    Job(String),
    Health(String),
}

#[derive(Clone, Copy)]
enum Stage {
    Before,
    After,
}

impl Stage {
    fn name(self) -> &'static str {
        match self {
            Self::Before => "beforeApply",
            Self::After => "afterApply",
        }
    }
}

pub fn advance(view: &View) -> Result<Hooks, FieldError> {
    let mut hooks = Hooks::default();
    let own = |run: &&Run| view.parent.metadata.uid == *run.stack_uid;
    if let Some(run) = view.record.active.as_ref().filter(own) {
        hooks.open_gate(view, run)?;
    } else if let Some(ended) = view.last() {
        hooks.clean_up(view, ended)?;
    }
    Ok(hooks)
}

/// Whether `run` went far enough to be owed its `afterApply` Jobs. Receipts would say it more exactly, but a
/// foreground deletion takes those away.
pub fn owes_after(run: &Run) -> bool {
    !run.after.is_empty() && (run.phase == Phase::Applying || (run.phase == Phase::Gated && !run.before.is_empty()))
}

impl Hooks {
    pub fn damaged(error: FieldError) -> Self {
        Self { damage: Some(error), ..Self::default() }
    }

    fn open_gate(&mut self, view: &View, run: &Run) -> Result<(), FieldError> {
        // A run whose Stack was edited withdraws, and one whose Job has ended never applies: neither needs more Jobs.
        let is_alive =
            view.run(run.number).is_some_and(|own| own.job.end.is_none() && !own.job.object.is_being_deleted());
        let waits = run.phase == Phase::Gated && is_alive && run.order.generation == view.inputs.generation;
        let spec = view.spec.as_ref().ok().filter(|_| waits);
        let hooks = spec.map_or(&[][..], |spec| &spec.hooks.before_apply);
        let answer = |open, message| Some(Gate { job: run.job.clone(), open, message });
        for index in 0..run.before.len() {
            match self.step(view, run, Stage::Before, index, hooks, None)? {
                (Progress::Succeeded, _) => continue,
                (Progress::Skipped, _) => {}
                (Progress::UnderWay(_), message) => self.gate_waits = Some(GateWait::Job(message)),
                (Progress::Failed(_), message) => self.gate = answer(false, message),
            }
            return Ok(());
        }
        if let Some(spec) = spec {
            self.gate_waits = unhealthy(view, spec).map(GateWait::Health);
            self.gate = self.gate_waits.is_none().then(|| answer(true, String::new())).flatten();
        }
        Ok(())
    }

    fn clean_up(&mut self, view: &View, ended: &Ended) -> Result<(), FieldError> {
        let run = &ended.run;
        let prefix = format!("{}-", view.job_name(run.number));
        self.succeeded.extend(view.previous.succeeded_hooks.iter().filter(|job| job.starts_with(&prefix)).cloned());
        for index in 0..run.before.len() {
            if let (Progress::UnderWay(_), message) = self.step(view, run, Stage::Before, index, &[], None)? {
                self.unfinished = Some(message);
                return Ok(());
            }
        }
        if !owes_after(run) {
            return Ok(());
        }
        let result = match (run.phase, ended.outcome) {
            (Phase::Applying, Outcome::Applied | Outcome::Destroyed) => "Succeeded",
            (Phase::Applying, _) if run.has_applied => "Succeeded",
            (Phase::Applying, Outcome::Crashed) => "Interrupted",
            (Phase::Applying, _) => "Failed",
            _ => "NotApplied",
        };
        // Once the next run is ordered, these Jobs have all been seen to end, whatever has become of their receipts.
        // A Job that was ordered before this run was seen to end, to recover it or from a stale view, shows nothing.
        let moved_on = view.unclaimed().is_some_and(|next| next.order().follows >= run.number);
        let spec = view.spec.as_ref().ok().filter(|_| !moved_on);
        let hooks = spec.map_or(&[][..], |spec| &spec.hooks.after_apply);
        for index in 0..run.after.len() {
            match self.step(view, run, Stage::After, index, hooks, Some(result))? {
                (Progress::UnderWay(_), message) => {
                    self.unfinished = Some(message);
                    break;
                }
                (Progress::Failed(_), message) => self.after_failure = self.after_failure.take().or(Some(message)),
                (Progress::Succeeded | Progress::Skipped, _) => {}
            }
        }
        Ok(())
    }

    /// Takes one of a run's hooks a step on. It is started only if it is among `startable`.
    fn step(
        &mut self,
        view: &View,
        run: &Run,
        stage: Stage,
        index: usize,
        startable: &[Hook],
        result: Option<&str>,
    ) -> Result<(Progress, String), FieldError> {
        let (letter, name) = match stage {
            Stage::Before => ('b', &run.before[index]),
            Stage::After => ('a', &run.after[index]),
        };
        let first_job = format!("{}-{letter}{index}", view.job_name(run.number));
        let job = once::acting_name(view.request, &first_job)?;
        let mut env = vec![
            ("TERRACE_STACK", view.parent.name().into()),
            ("TERRACE_ACTION", if run.destroying { "Destroy" } else { "Apply" }.into()),
            ("TERRACE_PLAN_ID", view.record.plan.as_ref().map(|plan| plan.summary.id.clone()).unwrap_or_default()),
        ];
        env.extend(result.map(|result| ("TERRACE_RESULT", result.into())));
        let context = Context { labels: &view.labels(), env: &env };
        let has_succeeded = self.succeeded.contains(&first_job);
        let intent = match startable.iter().find(|hook| hook.name == *name) {
            _ if has_succeeded => Intent::GiveUp,
            Some(hook) => Intent::Start(hook, &context),
            // The hook may be due again once the spec is mended.
            None if view.spec.is_err() => Intent::Keep,
            None => Intent::GiveUp,
        };
        let progress = once::advance(view.request, &job, intent, &mut self.changed, &mut self.dropped)?;
        if matches!(stage, Stage::After) && progress == Progress::Succeeded && !has_succeeded {
            self.succeeded.push(first_job);
        }
        // A copy that a stale view has started is seen through. Anything else only shows that receipts were lost.
        if has_succeeded && !matches!(progress, Progress::UnderWay(_)) {
            return Ok((Progress::Succeeded, String::new()));
        }
        let subject = format!("The {} hook {name} (Job {job})", stage.name());
        let is_absent =
            |child: &Child| view.request.children.find("batch/v1", "Job", &child.header.metadata.name).is_none();
        let is_starting = self.changed.last().is_some_and(|child| child.header.kind == "Job" && is_absent(child));
        let live = view.request.children.find("batch/v1", "Job", &job).and_then(|job| Job::read(job).ok());
        let live = live.filter(|_| matches!(progress, Progress::UnderWay(_)));
        if let Some(Sidecar { situation, advice, .. }) = live.as_ref().and_then(|job| job.sidecar(view.related)) {
            let message = format!("{subject} has not ended: {situation}. {advice} Or delete the Job to give it up.");
            return Ok((progress, message));
        }
        let is_let_go = self.changed.last().is_some_and(|child| child.header.metadata.name == job);
        if let Some(cause) = live.filter(|_| is_let_go).as_ref().and_then(Job::cannot_be_let_go) {
            return Ok((progress, format!("{subject} is stuck: {cause}.")));
        }
        let message = match &progress {
            Progress::UnderWay(None) if is_starting => {
                format!("{subject} is starting. If it does not appear, this Stack's Events say why.")
            }
            Progress::UnderWay(None) => format!("{subject} is running."),
            Progress::UnderWay(Some(obstacle)) => {
                format!("{subject} is stuck: {obstacle}. Delete the Job to give it up.")
            }
            Progress::Failed(cause) => format!("{subject} failed: {cause}"),
            Progress::Succeeded | Progress::Skipped => String::new(),
        };
        Ok((progress, message))
    }
}

fn unhealthy(view: &View, spec: &StackSpec) -> Option<String> {
    spec.wait_for.iter().find_map(|WaitFor { api_version, kind, name }| {
        let cause = match view.related.find(api_version, kind, name).map(health::assess) {
            None => "it does not exist".into(),
            Some(assessment) if assessment.health == Health::Healthy => return None,
            Some(assessment) => assessment.message,
        };
        Some(format!("The apply waits for {kind} {name} to be healthy: {}", crate::text::sentence(&cause)))
    })
}
