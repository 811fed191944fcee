//! Has the runner apply a revision, wait for its health, and prune.

use crate::{
    api::{
        duration::Duration,
        release::{
            Direction, ReleaseSpec,
            journal::{Blame, HookJob, Stage, Target},
            report::{Answer, MOST_CHANGED_SECRETS},
            tasks::{Event, Work},
        },
    },
    release::{
        account,
        decide::{
            decision::Wait,
            steps::{Next, Steps},
        },
        needs, runner_job,
    },
    text,
};

/// How many revisions a person can go back to.
const PAST_REVISIONS: usize = 10;

impl Steps<'_> {
    pub(in crate::release::decide) fn have_prerequisites_applied(
        &mut self,
        target: &Target,
        spec: &ReleaseSpec,
    ) -> Next {
        let is_needed = target.revision.rendered.as_ref().is_some_and(|rendered| match target.revision.direction {
            // The runner then only tries the objects out, before the hooks can do anything irreversible.
            Direction::Rollback => rendered.events.contains(&Event::PreRollback),
            _ => rendered.has_prerequisites,
        });
        // A runner may be long in coming, and the window may have closed by then. So one answers before the first step.
        let must_attend = self.view.has_windows() && !target.is_committed();
        let work = if is_needed { Some(Work::ApplyPrerequisites) } else { must_attend.then_some(Work::Attend) };
        if let Some(work) = work
            && let Err(next) = self.have_done(work, target, spec.timeout)
        {
            return next;
        }
        self.enter(Stage::PreJobs);
        Next::GoOn
    }

    pub(in crate::release::decide) fn have_rolled_out(&mut self, target: &Target, spec: &ReleaseSpec) -> Next {
        if !target.is_applied {
            return self.have_applied(target, spec);
        }
        // This comes first, because the runner's word on the objects would be old after a long wait.
        if target.revision.direction != Direction::Rollback
            && let Some(cause) = needs::unhealthy(self.view, spec)
        {
            return self.wait_unless_late(target, spec, &[], cause);
        }
        if let Err(next) = self.have_done(Work::AwaitHealth, target, spec.timeout) {
            return next;
        }
        self.state.current = Some(target.revision.clone());
        let past = &mut self.runner().past;
        past.insert(0, target.revision.clone());
        past.truncate(PAST_REVISIONS);
        self.enter(Stage::PostJobs);
        Next::GoOn
    }

    fn have_applied(&mut self, target: &Target, spec: &ReleaseSpec) -> Next {
        match self.have_done(Work::Apply, target, spec.timeout) {
            Err(next) => return next,
            Ok(Answer::Applied { changed_secrets, changes }) => {
                self.edit_target(|target| account::add(&mut target.account, &changes));
                let known = &mut self.runner().changed_secrets;
                known.extend(changed_secrets);
                known.sort();
                known.dedup();
                known.truncate(MOST_CHANGED_SECRETS);
            }
            Ok(_) => {}
        }
        self.edit_target(|target| target.is_applied = true);
        self.enter(Stage::EarlyJobs);
        Next::GoOn
    }

    pub(in crate::release::decide) fn have_pruned(&mut self, target: &Target, spec: &ReleaseSpec) -> Next {
        if let Err(next) = self.have_done(Work::Prune, target, spec.timeout) {
            return next;
        }
        let now = self.view.now;
        let runner = self.runner();
        (runner.checked_at, runner.check_failure) = (Some(now), None);
        if target.revision.direction != Direction::Rollback {
            runner.doubt = None;
        }
        self.finish(target);
        Next::GoOn
    }

    fn fail_for_job(&mut self, target: &Target, name: String, uid: String, message: &str) {
        let hook = HookJob::hook_of_object(&name);
        self.fail(message);
        self.runner().blamed.insert(hook.clone(), Blame { uid: uid.clone(), is_vouched_for: false });
        if let Some(failure) = self.state.failure.as_mut().filter(|it| it.revision.number == target.revision.number) {
            failure.job = Some(HookJob { hook, name, uid: Some(uid) });
        }
    }

    /// Gives the answer once the work has gone well. Until then it waits, or fails the target, and says what follows.
    pub(super) fn have_done(&mut self, work: Work, target: &Target, timeout: Duration) -> Result<Answer, Next> {
        let is_about_health = matches!(work, Work::AwaitHealth | Work::ApplyPrerequisites);
        if work != Work::Attend {
            self.touch();
        }
        match self.ask(work) {
            Some(failure @ (Answer::Failed { .. } | Answer::Refused { .. } | Answer::Vanished)) => {
                self.fail(&failure.into_failure());
            }
            Some(Answer::JobFailed { name, uid, message }) => self.fail_for_job(target, name, uid, &message),
            Some(answer) => return Ok(answer),
            None if self.is_late(target, timeout) => {
                let task = self.runner().task.take();
                let progress = task.and_then(|task| self.view.progress_of(&task));
                let recorded = self.view.journal.state().ok();
                let trouble = recorded.and_then(|recorded| runner_job::staff(self.view, recorded).trouble);
                let cause =
                    trouble.or(progress.map(text::sentence)).unwrap_or_else(|| "The runner has not answered.".into());
                self.fail(&format!(
                    "Not {} within {timeout}. {cause}",
                    if is_about_health { "healthy" } else { "done" }
                ));
            }
            None => return Err(Next::Wait(Wait::Runner)),
        }
        Err(Next::GoOn)
    }
}
