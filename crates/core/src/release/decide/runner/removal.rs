//! Has the runner remove a deleted Release's objects, between the chart's deletion hooks.
//!
//! Those objects have no owner, so the garbage collector leaves them. The removal is a target like any other, which lets
//! its hooks run at most once.

use crate::{
    api::{
        duration::Duration,
        names,
        release::{
            Direction,
            journal::{Revision, Stage, State, Target},
            tasks::Work,
        },
    },
    release::{
        damage::Damage,
        decide::{
            decision::{Decision, NextEntry, Wait},
            leaving,
            steps::{Next, Steps},
            windows,
        },
        observe::View,
    },
    wire::observed::Object,
};

/// A removal waits for as long as it takes, and its message says for what.
const NO_TIMEOUT: Duration = Duration::seconds(0);

/// Returns nothing if there is nothing to remove, or no longer, so that the Release goes as any other does.
pub(in crate::release::decide) fn decide(view: &View, recorded: &State) -> Result<Option<Decision>, Damage> {
    let Some(runner) = &recorded.runner else { return Ok(None) };
    let Some(deleted_at) = view.parent.metadata.deletion_timestamp else { return Ok(None) };
    if view.is_namespace_being_deleted() || is_orphaning(view) || (runner.is_removed && recorded.target.is_none()) {
        return Ok(None);
    }
    if view.parent.has_finalizer("foregroundDeletion") {
        let wait = Wait::Needs("The Release removes its objects once Kubernetes has deleted its Jobs.".into());
        return Ok(Some(Decision::waiting(recorded.clone(), wait)));
    }
    if runner.latest.is_none() {
        // An entry that begins a revision may be on its way. This one takes its name, unless no entry can be written.
        let deadline = leaving::PATIENCE.after(deleted_at);
        let state = State { runner: None, ..recorded.clone() };
        let withdrawal =
            Decision { state, entry: NextEntry::Step, content: None, wait: Wait::Entry, wake_at: Some(deadline) };
        return Ok((view.now < deadline).then_some(withdrawal));
    }
    let for_job = leaving::leave(view, recorded.clone());
    if matches!(for_job.wait, Wait::Leaving(Some(_))) {
        return Ok(Some(for_job));
    }
    let mut steps = Steps::starting_at(view, recorded.clone());
    steps.follow_job()?;
    let wait = if steps.awaits_task { Wait::Job } else { steps.remove() };
    steps.use_up_trigger();
    let entry = if steps.state == *recorded { NextEntry::None } else { NextEntry::Step };
    Ok(Some(Decision { state: steps.state, entry, content: None, wait, wake_at: steps.wake_at }))
}

/// Once its finalizer is off, an orphaning deletion shows only in what has lost the Release as its owner.
///
/// This view may be too old to show that, so the runner looks again before it removes anything.
fn is_orphaning(view: &View) -> bool {
    let is_disowned = |object: &Object| object.owners().iter().all(|owner| owner.uid != view.parent.metadata.uid);
    let report = view.related.find("v1", "ConfigMap", &names::runner_report(view.parent.name()));
    let mut runners = view.related.of_kind("batch/v1", "Job").filter(|job| {
        job.label(names::RUNNER_LABEL).is_some()
            && job.label("controller-uid").as_ref() == Some(&view.parent.metadata.uid)
    });
    view.parent.has_finalizer("orphan") || report.is_some_and(is_disowned) || runners.any(is_disowned)
}

impl Steps<'_> {
    fn remove(&mut self) -> Wait {
        let is_retried = self.is_failed_job_vouched_for() || self.has_new_trigger();
        if (is_retried || !self.runner().is_removed)
            && let Some(wait) = windows::deletion_held(self.view).or_else(|| self.await_opening(true))
        {
            // The runner takes no task of a change once the Release is deleted, so none is left for it to idle over.
            self.runner().task.take_if(|task| task.work != Work::Attend || !matches!(wait, Wait::Runner));
            return wait;
        }
        if !self.runner().is_removed {
            self.begin_removal();
        }
        self.retry_removal_if_asked();
        loop {
            let Some(target) = self.state.target.clone() else { return Wait::Entry };
            if target.failed {
                return Wait::Nothing;
            }
            if let Next::Wait(wait) = self.take_step_of_removal(&target) {
                return wait;
            }
        }
    }

    fn begin_removal(&mut self) {
        let is_served = self.state.is_served_by_runner();
        let serving = self.state.serving.clone().filter(|_| is_served);
        let Some(revision) =
            serving.or(self.state.target.clone().map(|target| target.revision)).or(self.state.current.clone())
        else {
            return;
        };
        self.drop_failure();
        self.forget_hooks_of_going_back();
        // What was never rolled out has no deletion hooks to run.
        self.begin(
            Revision { direction: Direction::Removal, ..revision },
            if is_served { Stage::PreJobs } else { Stage::Rollout },
        );
        self.commit();
        self.edit_target(|target| target.has_run_post_hooks = !is_served);
        self.state.current = None;
        let runner = self.runner();
        (runner.is_removed, runner.task, runner.refusal) = (true, None, None);
    }

    fn retry_removal_if_asked(&mut self) {
        let is_vouched_for = self.is_failed_job_vouched_for();
        if !(is_vouched_for || self.has_new_trigger()) {
            return;
        }
        let Some(failure) = self.state.failure.clone() else { return };
        if let Some(job) = failure.job.filter(|_| is_vouched_for) {
            self.note_chart_success(&job.hook);
        }
        self.drop_failure();
        self.edit_target(|target| target.failed = false);
        self.enter(failure.stage);
    }

    fn take_step_of_removal(&mut self, target: &Target) -> Next {
        let (step, next_stage) = match target.stage {
            Stage::Rollout => (self.have_done(Work::RemoveObjects, target, NO_TIMEOUT).err(), Some(Stage::PostJobs)),
            Stage::PostJobs => (self.run_chart_hooks(target, NO_TIMEOUT, true), Some(Stage::Pruning)),
            Stage::Pruning => (self.have_done(Work::RemoveRest, target, NO_TIMEOUT).err(), None),
            _ => (self.run_chart_hooks(target, NO_TIMEOUT, true), Some(Stage::Rollout)),
        };
        if let Some(unfinished) = step {
            return unfinished;
        }
        if let Some(stage) = next_stage {
            self.enter(stage);
        } else {
            self.state.target = None;
            self.runner().past.clear();
        }
        Next::GoOn
    }
}
