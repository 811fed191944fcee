//! When a new target begins: after an edit, a retry, a change of outputs, or a failure that is rolled back.

use super::{
    decision::Wait,
    steps::{Next, Steps},
};
use crate::{
    api::{
        names,
        release::{
            Direction, Downgrade, OnFailure, Outcome, ReleaseSpec,
            journal::{Failure, Revision, Stage, Target},
        },
    },
    release::{changes, damage::Damage, immutable, needs, validate::Wanted},
};

impl Steps<'_> {
    /// Begins a new target if one is due. It waits only if the spec may not be followed.
    pub(super) fn retarget(&mut self, wanted: &Wanted) -> Result<Next, Damage> {
        let is_vouched_for = self.take_word_of_success()?;
        let is_retried = is_vouched_for || self.is_retried();
        if let Some(refusal) = self.refusal(wanted) {
            return Ok(Next::Wait(refusal));
        }
        // Whoever retries a failed Job has answered for that one.
        if is_retried
            && let Some(Failure { revision, job: Some(job), .. }) = self.state.failure.clone()
            && self.is_in_doubt(&revision, &job.hook)
        {
            self.note_asked(&revision, &job.hook);
        }
        if is_retried || (self.is_edited(wanted) && !self.would_repeat_lost_job(wanted)) {
            return Ok(self.pin(wanted));
        }
        Ok(self.follow_outputs(wanted))
    }

    /// Rolls the Pods if the outputs of a needed Stack have changed.
    fn follow_outputs(&mut self, wanted: &Wanted) -> Next {
        let Some(serving) = self.state.serving.clone() else { return Next::GoOn };
        // The old Pods stay untouched until the rollout, and a post Job is not repeated for the sake of new outputs.
        if self.state.target.as_ref().is_some_and(|target| target.stage != Stage::Rollout) {
            return Next::GoOn;
        }
        if !self.have_outputs_changed(&wanted.spec) {
            self.take_outputs(&wanted.spec);
        } else if serving.direction == Direction::Rollback {
            self.return_to(&serving, &wanted.spec);
        } else if wanted.digest == self.state.pinned {
            return self.pin(wanted);
        }
        Next::GoOn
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
        let is_same_hook = job.hook.contains("Downgrade/") || wanted.content.digest_of_hook(&job.hook) == lost.digest;
        is_same_version && is_same_hook
    }

    fn is_retried(&self) -> bool {
        self.has_new_trigger() && !self.is_behind()
    }

    /// Counts the failed Job as a success if a person says so, with `terrace.dev/succeeded`. Returns whether one has.
    fn take_word_of_success(&mut self) -> Result<bool, Damage> {
        let Some(Failure { revision, stage, job: Some(job), .. }) = self.state.failure.clone() else {
            return Ok(false);
        };
        if self.is_behind() || self.view.parent.metadata.annotations.succeeded.as_deref() != Some(&job.name) {
            return Ok(false);
        }
        changes::note_success(&mut self.state, &revision, &job.hook);
        // An earlier Terrace has dropped the failed revision's content after a rollback. The retry then moves the schema.
        if self.view.journal.content(revision.entry).is_ok() {
            self.close_pre_jobs(&revision, stage)?;
        }
        Ok(true)
    }

    /// Why the spec may not be followed, though it is valid in itself.
    pub(super) fn refusal(&self, wanted: &Wanted) -> Option<Wait> {
        let would_begin = self.is_edited(wanted) || self.is_retried();
        let under_way = self.state.target.as_ref().filter(|target| !target.failed);
        let goes_down = changes::direction_to(&self.state, &wanted.spec.image) == Direction::Downgrade;
        if goes_down && wanted.spec.downgrade == Downgrade::Deny && (would_begin || under_way.is_some()) {
            return Some(Wait::Denied(self.state.schema.as_ref()?.image.clone()));
        }
        // An object can be handed over, or made anew, while a pinned target waits for its first Job.
        let is_before_jobs = under_way.is_some_and(|target| target.stage < Stage::PreJobs) && !self.is_behind();
        if (would_begin || is_before_jobs)
            && let Err(error) = immutable::check(self.view, &wanted.content)
        {
            return Some(Wait::Invalid(error));
        }
        None
    }

    /// Makes the spec a new revision, and that the target.
    fn pin(&mut self, wanted: &Wanted) -> Next {
        match wanted.content.pack() {
            Ok(packed) => self.content = Some(packed),
            Err(too_large) => return Next::Wait(Wait::Invalid(too_large)),
        }
        let image = &wanted.spec.image;
        let direction = changes::direction_to(&self.state, image);
        changes::begin(&mut self.state, image);
        self.state.generation = self.view.parent.metadata.generation;
        self.state.pinned.clone_from(&wanted.digest);
        // The value that it failed under is all that a journal without a list of them knows.
        if let Some(failure) = self.state.failure.take().filter(|failure| !failure.trigger.is_empty()) {
            self.state.triggers.add(&failure.trigger);
        }
        let (entry, digest) = (self.view.journal.next, wanted.digest.clone());
        self.begin(Revision { number: 0, image: image.clone(), direction, entry, digest }, Stage::Needs);
        Next::GoOn
    }

    fn begin(&mut self, revision: Revision, stage: Stage) {
        self.note_ending(Outcome::Superseded, "");
        self.state.last_revision = self.state.last_revision.saturating_add(1);
        self.state.target = Some(Target {
            revision: Revision { number: self.state.last_revision, ..revision },
            stage,
            started_at: self.view.now,
            since: Some(self.view.now),
            job: None,
            failed: false,
        });
    }

    /// Begins a rollback, if the failed target calls for one. Returns whether it does.
    pub(super) fn roll_back(&mut self, failed: &Target, spec: &ReleaseSpec) -> bool {
        if spec.on_failure != OnFailure::Rollback || failed.revision.direction == Direction::Rollback {
            return false;
        }
        match (self.state.current.clone(), &self.state.serving) {
            (Some(current), Some(serving)) if serving.digest != current.digest => {
                self.return_to(&current, spec);
                true
            }
            // No object has left the current revision, or there is none to go back to.
            _ => false,
        }
    }

    fn return_to(&mut self, revision: &Revision, spec: &ReleaseSpec) {
        self.begin(Revision { direction: Direction::Rollback, ..revision.clone() }, Stage::Rollout);
        self.switch(spec);
    }

    /// Begins the rollout: from the next entry on, the objects follow the target's revision.
    pub(super) fn switch(&mut self, spec: &ReleaseSpec) {
        self.state.serving = self.state.target.as_ref().map(|target| target.revision.clone());
        self.take_outputs(spec);
        self.enter(Stage::Rollout);
    }

    fn have_outputs_changed(&self, spec: &ReleaseSpec) -> bool {
        let known = &self.state.outputs;
        needs::outputs(self.view, spec).iter().any(|(stack, digest)| known.get(stack).is_some_and(|it| it != digest))
    }

    /// Notes the outputs that the Pods have from now on. Those of a Stack that is out of view are remembered.
    fn take_outputs(&mut self, spec: &ReleaseSpec) {
        let have_changed = self.have_outputs_changed(spec);
        let outputs = &mut self.state.outputs;
        outputs.retain(|stack, _| spec.needs.iter().any(|need| need.stack.as_ref() == Some(stack)));
        outputs.extend(needs::outputs(self.view, spec));
        if have_changed {
            self.state.stamp = Some(names::digest(outputs.values(), 16));
        }
    }
}
