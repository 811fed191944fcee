//! Runs each Job among a chart's hooks at most once for a revision.
//!
//! The rule is [that of any hook](crate::job::once), but the runner does the writing, since a chart's hooks may hold
//! passwords. It creates the next Job suspended, the journal takes that Job's UID, and only then does the runner start it.

use crate::{
    api::{
        duration::Duration,
        release::{
            Direction,
            journal::{HookJob, Stage, Target},
            report::Answer,
            tasks::{Event, Occasion, Work},
        },
    },
    release::{
        account,
        decide::{
            decision::Wait,
            steps::{Next, Steps},
        },
    },
    text,
};

const FORWARD: [Event; 4] = [Event::PreInstall, Event::PostInstall, Event::PreUpgrade, Event::PostUpgrade];

/// The event at the target's stage, if the chart has hooks for it. With `wait`, the post hooks wait for health.
fn event_at(target: &Target, wait: bool) -> Option<Event> {
    let rendered = target.revision.rendered.as_ref()?;
    let (pre, post) = match (target.revision.direction, rendered.occasion) {
        (Direction::Removal, _) => (Event::PreDelete, Event::PostDelete),
        (Direction::Rollback, _) => (Event::PreRollback, Event::PostRollback),
        (_, Occasion::Install) => (Event::PreInstall, Event::PostInstall),
        (_, Occasion::Upgrade) => (Event::PreUpgrade, Event::PostUpgrade),
        (_, Occasion::Takeover) => return None,
    };
    let event = match target.stage {
        Stage::PreJobs => pre,
        Stage::EarlyJobs if !wait => post,
        // This does not go by `wait`, which may have been edited since the earlier stage.
        Stage::PostJobs if !target.has_run_post_hooks => post,
        _ => return None,
    };
    rendered.events.contains(&event).then_some(event)
}

impl Steps<'_> {
    /// Has the stage's next Job created and started. Returns nothing once no hook is left.
    pub(in crate::release::decide) fn run_chart_hooks(
        &mut self,
        target: &Target,
        timeout: Duration,
        wait: bool,
    ) -> Option<Next> {
        let event = event_at(target, wait)?;
        match self.have_done(Work::CreateHook { event, after: target.last_hook.clone() }, target, timeout) {
            Ok(Answer::Created { hook, name, uid }) => {
                Some(self.start_chart_hook(target, event, &HookJob { hook, name, uid: Some(uid) }))
            }
            Ok(_) => {
                self.edit_target(|target| target.has_run_post_hooks = target.stage == Stage::EarlyJobs);
                None
            }
            Err(next) => Some(next),
        }
    }

    fn start_chart_hook(&mut self, target: &Target, event: Event, job: &HookJob) -> Next {
        self.edit_target(|target| target.job = Some(job.clone()));
        if FORWARD.contains(&event) && self.is_in_doubt(&target.revision, &job.hook) {
            self.note_asked(&target.revision, &job.hook);
            self.fail_as_unknown(job, "was not started, since an earlier Release may have run that hook");
            return Next::GoOn;
        }
        self.commit();
        self.ask(Work::RunHook { event });
        Next::Wait(Wait::Job)
    }

    /// Records the end of a Job that the runner was told to start. Returns whether the runner is still busy with one.
    pub(in crate::release::decide) fn follow_chart_hook(&mut self) -> bool {
        let Some(work) = self.state.task().map(|task| task.work.clone()) else { return false };
        let job = self.state.target.as_ref().and_then(|target| target.job.clone());
        let (event, job) = match (&work, job) {
            (Work::TidyAfter { .. }, _) => return self.ask(work).is_none(),
            (Work::RunHook { event }, Some(job)) => (*event, job),
            _ => return false,
        };
        match self.ask(work) {
            None => return true,
            Some(Answer::Done) => {
                let now = self.view.now;
                self.note_chart_success(&job.hook);
                self.edit_target(|target| {
                    account::note_success(&mut target.account, &job.hook);
                    (target.job, target.last_hook, target.since) = (None, Some(job.hook), Some(now));
                });
                return false;
            }
            Some(Answer::Vanished) => self.fail_as_unknown(&job, "was deleted before its result was recorded"),
            Some(other) => {
                let (cause, logs) = (text::sentence(&other.into_failure()), self.view.command("logs"));
                self.fail(&format!(
                    "Job {} of the hook {} failed: {cause} While it exists, {logs} shows its log",
                    job.name, job.hook
                ));
            }
        }
        // The delete policies may remove the Job, so they wait until the journal has its result.
        self.ask(Work::TidyAfter { event, failed: job.hook }).is_none()
    }

    fn fail_as_unknown(&mut self, HookJob { hook, name, .. }: &HookJob, how: &str) {
        if FORWARD.iter().any(|event| event.has(hook)) {
            self.runner().lost_hook = Some(hook.clone());
        }
        let command = self.view.command("retry");
        self.fail(&format!(
            "Job {name} of the hook {hook} {how}. It may have done its work: if so, run {command} with --succeeded"
        ));
    }

    pub(in crate::release::decide) fn note_chart_success(&mut self, hook: &str) {
        let is_forward = |hook: &str| FORWARD.iter().any(|event| event.has(hook));
        let runner = self.runner();
        if !is_forward(hook) {
            // A rollback's or a deletion's Job may undo what the others did, so a later try at the revision is an upgrade.
            runner.succeeded.retain(|earlier| !is_forward(earlier));
            if let Some(rendered) = runner.latest.as_mut().and_then(|latest| latest.rendered.as_mut()) {
                rendered.occasion = Occasion::Upgrade;
            }
        }
        if runner.succeeded.iter().all(|known| known != hook) {
            runner.succeeded.push(hook.into());
        }
    }

    /// Another rollback or another deletion runs its hooks anew.
    pub(super) fn forget_hooks_of_going_back(&mut self) {
        self.runner().succeeded.retain(|hook| FORWARD.iter().any(|event| event.has(hook)));
    }
}
