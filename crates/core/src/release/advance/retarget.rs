//! When a new target begins: after an edit, a retry, a change of outputs, or a failure that is rolled back.

use super::{Steps, Wait};
use crate::{
    api::{
        names,
        release::{
            Direction, Downgrade, OnFailure, Outcome, ReleaseSpec,
            journal::{Failure, Revision, Stage, Target},
        },
    },
    release::{Damage, changes, immutable, needs, validate::Wanted},
};

impl Steps<'_> {
    /// Pins the spec if that is due. Returns why it cannot be.
    pub(super) fn retarget(&mut self, wanted: &Wanted) -> Result<Option<Wait>, Damage> {
        let is_retried = self.take_word_of_success()? || self.is_retried();
        if let Some(refusal) = self.refusal(wanted) {
            return Ok(Some(refusal));
        }
        // Whoever retries a failed Job has answered for that one.
        if is_retried && let Some(Failure { revision, job: Some(job), .. }) = self.state.failure.clone() {
            self.take_doubt(&revision, &job.hook);
        }
        // The old Pods stay untouched until the switch, and a post Job is not repeated for the sake of new outputs.
        let serving = self.state.serving.clone();
        let rollable = serving.filter(|_| self.state.target.as_ref().is_none_or(|it| it.stage == Stage::Rollout));
        let is_outdated = rollable.is_some() && self.have_outputs_changed(&wanted.spec);
        match rollable {
            _ if is_retried || (self.is_edited(wanted) && !self.would_repeat_lost_job(wanted)) => {
                return Ok(self.pin(wanted).err());
            }
            Some(serving) if is_outdated && serving.direction == Direction::Rollback => {
                self.return_to(&serving, &wanted.spec);
            }
            Some(_) if is_outdated && wanted.digest == self.state.pinned => return Ok(self.pin(wanted).err()),
            Some(_) if !is_outdated => self.take_outputs(&wanted.spec),
            _ => {}
        }
        Ok(None)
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
        let (Some(failure), Some(lost)) = (&self.state.failure, &self.state.lost_job) else { return false };
        let is_same_version =
            changes::direction(Some(&failure.revision.image), &wanted.spec.image) == Direction::Update;
        let job = failure.job.as_ref().filter(|job| is_same_version && job.name == lost.name);
        // A downgrade's hooks are not the spec's.
        job.is_some_and(|job| {
            job.hook.contains("Downgrade/") || wanted.content.digest_of_hook(&job.hook) == lost.digest
        })
    }

    fn is_retried(&self) -> bool {
        self.has_new_trigger() && !self.is_behind()
    }

    /// Counts the failed Job as a success if a person says so.
    fn take_word_of_success(&mut self) -> Result<bool, Damage> {
        let Some(failure) = self.state.failure.clone().filter(|_| !self.is_behind()) else { return Ok(false) };
        let vouched = self.view.parent.metadata.annotations.succeeded.as_deref();
        let Some(job) = failure.job.filter(|job| vouched == Some(&job.name)) else { return Ok(false) };
        changes::note_success(&mut self.state, &failure.revision, &job.hook);
        // An earlier Terrace has dropped the failed revision's content after a rollback. The retry then moves the schema.
        if self.view.journal.content(failure.revision.entry).is_ok() {
            self.close_pre_jobs(&failure.revision, failure.stage)?;
        }
        Ok(true)
    }

    /// Why the spec may not be followed, though it is valid in itself.
    pub(super) fn refusal(&self, wanted: &Wanted) -> Option<Wait> {
        let is_edited = self.is_edited(wanted);
        let is_pending = is_edited || self.is_retried() || self.state.target.as_ref().is_some_and(|it| !it.failed);
        let goes_down = changes::direction_to(&self.state, &wanted.spec.image) == Direction::Downgrade;
        if is_pending && goes_down && wanted.spec.downgrade == Downgrade::Deny {
            return self.state.schema.as_ref().map(|schema| Wait::Denied(schema.image.clone()));
        }
        // An object can be handed over, or made anew, while a pinned target waits.
        let is_early = self.state.target.as_ref().is_some_and(|it| it.stage < Stage::PreJobs && !it.failed);
        let is_checked = is_edited || self.is_retried() || (is_early && !self.is_behind());
        is_checked.then(|| immutable::check(self.view, &wanted.content).err().map(Wait::Invalid)).flatten()
    }

    fn pin(&mut self, wanted: &Wanted) -> Result<(), Wait> {
        self.content = Some(wanted.content.pack().map_err(Wait::Invalid)?);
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
        Ok(())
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

    /// Begins a rollback, if the failed target calls for one.
    pub(super) fn roll_back(&mut self, failed: &Target, spec: &ReleaseSpec) -> bool {
        let has_moved = |current: &Revision| self.state.serving.as_ref().is_some_and(|it| it.digest != current.digest);
        let is_asked = spec.on_failure == OnFailure::Rollback && failed.revision.direction != Direction::Rollback;
        let current = self.state.current.clone().filter(|current| is_asked && has_moved(current));
        current.map(|current| self.return_to(&current, spec)).is_some()
    }

    fn return_to(&mut self, revision: &Revision, spec: &ReleaseSpec) {
        self.begin(Revision { direction: Direction::Rollback, ..revision.clone() }, Stage::Rollout);
        self.switch(spec);
    }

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
