//! Begins a new target when one is due: after an edit, a retry, a change of outputs, or a failure that is rolled back.

use super::{
    decision::Wait,
    steps::{Next, Steps},
};
use crate::{
    api::release::{
        Direction, Downgrade, OnFailure, Outcome, ReleaseSpec,
        journal::{Failure, Headway, Revision, Stage, Target},
        tasks::{self, Rendered},
    },
    release::{account, changes, damage::Damage, immutable, validate::Wanted},
};

/// Why a new target is due.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Prompt {
    /// A person has asked for another try, or has said that the failed Job did its work.
    Retry,
    Edit,
}

impl Steps<'_> {
    /// Begins a new target if one is due. It waits only if the spec may not be followed.
    pub(super) fn retarget(&mut self, wanted: &Wanted) -> Result<Next, Damage> {
        let is_vouched_for = self.is_failed_job_vouched_for();
        // A person's word counts even while the spec may not be followed.
        if is_vouched_for {
            self.count_failed_job_as_success()?;
        }
        if let Some(refusal) = self.refusal(wanted) {
            return Ok(Next::Wait(refusal));
        }
        if wanted.spec.has_runner() {
            return Ok(self.retarget_through_runner(wanted, self.prompt(wanted, is_vouched_for)));
        }
        let prompt = self.prompt(wanted, is_vouched_for);
        if let Some(closed) = self.closed().filter(|_| prompt.is_some()) {
            return Ok(Next::Wait(closed));
        }
        Ok(match prompt {
            Some(Prompt::Retry) => {
                self.note_answer_for_failed_job();
                self.pin(wanted)
            }
            Some(Prompt::Edit) => self.pin(wanted),
            None => self.follow_outputs(wanted),
        })
    }

    fn prompt(&self, wanted: &Wanted, is_vouched_for: bool) -> Option<Prompt> {
        if is_vouched_for || self.is_retried() {
            Some(Prompt::Retry)
        } else if self.is_edited(wanted) && !self.would_repeat_lost_job(wanted) {
            Some(Prompt::Edit)
        } else {
            None
        }
    }

    /// Whoever retries a failed Job has answered for that one, even if an earlier Release may have run it.
    pub(super) fn note_answer_for_failed_job(&mut self) {
        if let Some(Failure { revision, job: Some(job), .. }) = self.state.failure.clone()
            && self.is_in_doubt(&revision, &job.hook)
        {
            self.note_asked(&revision, &job.hook);
        }
    }

    /// Whether the parent in view is older than one that has been pinned.
    fn is_behind(&self) -> bool {
        self.view.parent.metadata.generation < self.state.generation
    }

    fn is_edited(&self, wanted: &Wanted) -> bool {
        wanted.digest != self.state.pinned && !self.is_behind()
    }

    /// Whether the edit leaves the version and the hook of a deleted Job as they were. That Job may have done its work.
    fn would_repeat_lost_job(&self, wanted: &Wanted) -> bool {
        let Some(Failure { revision, job: Some(job), .. }) = &self.state.failure else { return false };
        let Some(lost) = self.state.lost_job.as_ref().filter(|lost| lost.name == job.name) else { return false };
        let is_same_version = changes::direction(Some(&revision.image), &wanted.spec.image) == Direction::Update;
        // A downgrade's hooks are those of the revision that is left, so no edit of the spec changes them.
        let is_same_hook =
            changes::is_for_downgrade(&job.hook) || wanted.content.digest_of_hook(&job.hook) == lost.digest;
        is_same_version && is_same_hook
    }

    fn is_retried(&self) -> bool {
        self.has_new_trigger() && !self.is_behind()
    }

    /// Whether a person has named the failed Job in `terrace.dev/succeeded`.
    pub(super) fn is_failed_job_vouched_for(&self) -> bool {
        let word = self.state.failure.as_ref().and_then(Failure::word_of_success);
        !self.is_behind() && word.is_some() && self.view.parent.metadata.annotations.succeeded.as_deref() == word
    }

    fn count_failed_job_as_success(&mut self) -> Result<(), Damage> {
        let Some(Failure { revision, stage, job: Some(job), .. }) = self.state.failure.clone() else { return Ok(()) };
        if job.is_object() {
            self.runner().blamed.entry(job.hook).and_modify(|blame| blame.is_vouched_for = true);
            return Ok(());
        }
        if revision.chart().is_some() {
            self.note_chart_success(&job.hook);
            return Ok(());
        }
        changes::note_success(self.view, &mut self.state, &revision, &job.hook);
        // An earlier Terrace has dropped the failed revision's content after a rollback. The retry then moves the schema.
        if self.view.journal.content(revision.entry).is_ok() {
            self.close_pre_jobs(&revision, stage)?;
        }
        Ok(())
    }

    /// Why the spec may not be followed, though it is valid in itself.
    pub(super) fn refusal(&self, wanted: &Wanted) -> Option<Wait> {
        // A chart's version is known only once the runner has fetched it.
        if wanted.spec.chart.is_some() {
            return None;
        }
        let would_begin = self.is_edited(wanted) || self.is_retried();
        let under_way = self.state.target.as_ref().filter(|target| !target.failed);
        if let Some(schema) = &self.state.schema
            && changes::direction(Some(&schema.image), &wanted.spec.image) == Direction::Downgrade
            && wanted.spec.downgrade == Downgrade::Deny
            && (would_begin || under_way.is_some())
        {
            return Some(Wait::Denied(schema.image.clone()));
        }
        // An object can be handed over, or made anew, while a pinned target waits for its first Job.
        let is_before_jobs = under_way.is_some_and(|target| target.stage < Stage::PreJobs) && !self.is_behind();
        if (would_begin || is_before_jobs)
            && !wanted.spec.has_runner()
            && let Err(error) = immutable::check(self.view, &wanted.content)
        {
            return Some(Wait::Invalid(error));
        }
        None
    }

    /// Makes the spec a new revision, and that the target.
    pub(super) fn pin(&mut self, wanted: &Wanted) -> Next {
        self.pin_as(wanted, &wanted.spec.image, None)
    }

    /// `image` is the revision's version, and `rendered` what the runner has made of the spec.
    pub(super) fn pin_as(&mut self, wanted: &Wanted, image: &str, rendered: Option<Rendered>) -> Next {
        match wanted.content.pack() {
            Ok(packed) => self.content = Some(packed),
            Err(too_large) => return Next::Wait(Wait::Invalid(too_large)),
        }
        let mut direction = changes::direction_to(&self.state, image);
        if wanted.spec.chart.is_none() {
            changes::begin(&mut self.state, image);
        } else if rendered.as_ref().is_some_and(|rendered| rendered.occasion == tasks::Occasion::Takeover) {
            direction = Direction::Update;
        }
        let follows_changes = wanted.content.hooks_that_follow_changes().next().is_some();
        let serving = self.state.serving.as_ref().filter(|_| follows_changes).and_then(|it| self.view.content(it).ok());
        changes::follow_hooks(&mut self.state, serving, &wanted.content);
        self.state.generation = self.view.parent.metadata.generation;
        self.state.pinned.clone_from(&wanted.digest);
        let vouched_for = self.state.failure.as_ref().filter(|_| self.is_failed_job_vouched_for());
        let counted_as_done = vouched_for.and_then(|failure| Some(failure.job.as_ref()?.hook.clone()));
        self.drop_failure();
        let (entry, digest) = (self.view.journal.next, wanted.digest.clone());
        self.begin(Revision { number: 0, image: image.into(), direction, entry, digest, rendered }, Stage::Needs);
        self.edit_target(|target| target.account.counted_as_done = counted_as_done);
        Next::GoOn
    }

    pub(super) fn drop_failure(&mut self) {
        // The value that it failed under is all that a journal without a list of them knows.
        if let Some(failure) = self.state.failure.take().filter(|failure| !failure.trigger.is_empty()) {
            self.state.triggers.add(&failure.trigger);
        }
    }

    pub(super) fn begin(&mut self, revision: Revision, stage: Stage) {
        let account = account::begin(self.view, &self.state, &revision);
        let is_untouched = self.state.target.as_ref().is_none_or(|earlier| earlier.headway == Headway::Untouched);
        self.note_ending(Outcome::Superseded, "");
        self.state.last_revision = self.state.last_revision.saturating_add(1);
        self.state.target = Some(Target {
            revision: Revision { number: self.state.last_revision, ..revision },
            stage,
            started_at: self.view.now,
            since: Some(self.view.now),
            job: None,
            failed: false,
            is_applied: false,
            has_run_post_hooks: false,
            last_hook: None,
            headway: if is_untouched { Headway::Untouched } else { Headway::Touched },
            account,
        });
    }

    /// Begins a rollback, if the failed target calls for one. Otherwise nothing more happens.
    pub(super) fn roll_back(&mut self, failed: &Target, spec: &ReleaseSpec) -> Next {
        if spec.on_failure != OnFailure::Rollback {
            self.end_commitment();
            return Next::Wait(Wait::Nothing);
        }
        let Some(current) = self.way_back(failed) else { return Next::Wait(Wait::Nothing) };
        if let Some(closed) = self.closed().filter(|_| !failed.is_committed()) {
            return Next::Wait(closed);
        }
        if current.rendered.is_some() {
            self.return_through_runner(&current);
        } else {
            self.return_to(&current, spec);
        }
        if failed.is_committed() {
            self.carry_commitment_over();
        }
        Next::GoOn
    }

    /// The current revision, unless no object has left it, or the failed target cannot go back to it.
    fn way_back(&self, failed: &Target) -> Option<Revision> {
        let (current, serving) = (self.state.current.as_ref()?, self.state.serving.as_ref()?);
        let can_return = match current.rendered {
            Some(_) => serving.pin() != current.pin(),
            // Metacontroller cannot take back what a runner has taken over.
            None => failed.revision.rendered.is_none() && serving.digest != current.digest,
        };
        (can_return && failed.revision.direction != Direction::Rollback).then(|| current.clone())
    }

    pub(super) fn return_to(&mut self, revision: &Revision, spec: &ReleaseSpec) {
        self.begin(Revision { direction: Direction::Rollback, ..revision.clone() }, Stage::Rollout);
        self.switch(spec);
    }

    /// Begins the rollout: from the next entry on, the objects follow the target's revision.
    pub(super) fn switch(&mut self, spec: &ReleaseSpec) {
        self.commit();
        self.state.serving = self.state.target.as_ref().map(|target| target.revision.clone());
        self.take_outputs(spec);
        self.enter(Stage::Rollout);
    }
}
