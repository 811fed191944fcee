//! Takes the steps of one decision in their order, and holds the small changes of state that they share.
//!
//! `heir`, `hooks`, `retarget`, `stages`, `windows` and the parts of `runner` each add their own steps to [`Steps`].

use jiff::Timestamp;

use super::decision::Wait;
use crate::{
    api::{
        names,
        release::{
            Ending, Outcome,
            journal::{Failure, Stage, State, Target},
        },
    },
    release::{account, adoption, damage::Damage, last_status, observe::View, validate::Wanted},
    text::{self, json::FieldError},
};

const HISTORY: usize = 10;

/// What follows a step.
pub(super) enum Next {
    /// Another step may be possible at once.
    GoOn,
    Wait(Wait),
}

/// The state as the steps of this one decision have left it so far.
pub(super) struct Steps<'a> {
    pub view: &'a View<'a>,
    pub state: State,
    /// The packed content of a revision that a step has pinned.
    pub content: Option<String>,
    pub wake_at: Option<Timestamp>,
    /// Whether a step waits for the runner's task. One that no step waits for is withdrawn.
    pub awaits_task: bool,
}

impl<'a> Steps<'a> {
    pub(crate) fn starting_at(view: &'a View<'a>, state: State) -> Self {
        Self { view, state, content: None, wake_at: None, awaits_task: false }
    }

    /// Takes every step that the request permits, and says why there is no further one.
    pub(super) fn run(&mut self) -> Result<Wait, Damage> {
        self.inherit();
        let is_running = self.follow_job()?;
        let wanted = match self.admit() {
            Ok(wanted) => wanted,
            Err(wait) => return Ok(wait),
        };
        if is_running {
            return Ok(self.refusal(wanted).unwrap_or(Wait::Job));
        }
        if let Some(wait) = self.see_through_or_step_back(wanted)? {
            return Ok(wait);
        }
        if !self.is_applying()
            && let Next::Wait(refusal) = self.retarget(wanted)?
        {
            // What runs is still looked after while a newer spec cannot be followed.
            if matches!(refusal, Wait::Refused | Wait::Needs(_) | Wait::Denied(_) | Wait::Window(_)) {
                self.check_live_objects(&wanted.spec);
            }
            return Ok(refusal);
        }
        let wait = self.proceed(&wanted.spec)?;
        if self.state.target.is_none() && self.state.failure.is_none() {
            self.rule_out_passed_specs();
        }
        if matches!(wait, Wait::Nothing | Wait::Window(_)) {
            self.check_live_objects(&wanted.spec);
        }
        Ok(wait)
    }

    /// A spec that has come and gone may have made an entry that is not yet in view, and Ready would then not last.
    /// Noting the generation takes that same entry's name, so Ready waits until one of the two has come back.
    fn rule_out_passed_specs(&mut self) {
        let generation = self.view.parent.metadata.generation;
        if generation > self.state.generation.saturating_add(1) && !last_status::is_ready(self.view) {
            self.state.generation = generation;
        }
    }

    /// The spec to follow, unless the Release must stand still or cannot begin.
    fn admit(&mut self) -> Result<&'a Wanted, Wait> {
        let view = self.view;
        let wanted = view.wanted.as_ref().map_err(|error| Wait::Invalid(error.clone()))?;
        if wanted.spec.suspend {
            return Err(Wait::Suspended);
        }
        if let Some(cycle) = &view.ancestry.cycle {
            return Err(Wait::Invalid(FieldError::new("spec.needs", format!("these make a cycle: {cycle}"))));
        }
        if view.journal.head.is_none() {
            adoption::check_that_no_job_runs(view).map_err(Wait::Needs)?;
            let first = adoption::first_state(view, wanted).map_err(Wait::Confirmation)?;
            // The journal may be gone because the Release is being deleted, which a stale view does not show yet. This
            // answer clears the status, and a view that has that write also has the deletion.
            if last_status::tells_of_journal(view) {
                return Err(Wait::CleanSlate);
            }
            self.state = first;
        }
        self.check_way_of_applying(&wanted.spec).map_err(Wait::Invalid)?;
        Ok(wanted)
    }

    /// Stops the clock, and gives up a Job that has not been started.
    pub(crate) fn stand_still(&mut self) {
        if let Some(target) = &mut self.state.target
            && !target.failed
        {
            target.since = None;
            target.job.take_if(|job| job.uid.is_none());
        }
    }

    /// A digest of the value of `terrace.dev/run`.
    pub(super) fn trigger(&self) -> Option<String> {
        self.view.parent.metadata.annotations.run.as_deref().map(|run| names::digest([run], 16))
    }

    /// Remembers the value of `terrace.dev/run`, unless it still has a retry to ask for.
    pub(crate) fn use_up_trigger(&mut self) {
        if let Some(trigger) = self.trigger()
            && !self.has_new_trigger()
        {
            self.state.triggers.add(&trigger);
        }
    }

    /// Whether there is a failure, and `terrace.dev/run` has a value that it has never had.
    pub(crate) fn has_new_trigger(&self) -> bool {
        let (Some(failure), Some(trigger)) = (&self.state.failure, self.trigger()) else { return false };
        failure.trigger != trigger && !self.state.triggers.has(&trigger)
    }

    pub(crate) fn wake(&mut self, at: Timestamp) {
        self.wake_at = Some(self.wake_at.map_or(at, |known| known.min(at)));
    }

    pub(crate) fn edit_target(&mut self, edit: impl FnOnce(&mut Target)) {
        if let Some(target) = &mut self.state.target {
            edit(target);
        }
    }

    pub(super) fn enter(&mut self, stage: Stage) {
        let now = self.view.now;
        self.edit_target(|target| {
            (target.stage, target.since) = (stage, Some(now));
            (target.job, target.last_hook) = (None, None);
        });
    }

    /// Stops the target at its stage.
    pub(super) fn fail(&mut self, message: &str) {
        let message = text::shorten(&text::printable(&text::sentence(message)), 2000);
        self.note_ending(Outcome::Failed, &message);
        let trigger = self.trigger().unwrap_or_default();
        let Some(target) = self.state.target.as_mut() else { return };
        (target.failed, target.since) = (true, None);
        // A rollback that fails does not hide why it was begun.
        self.state.failure.get_or_insert_with(|| Failure {
            revision: target.revision.clone(),
            stage: target.stage,
            message,
            job: target.job.clone(),
            trigger,
            by_hand: false,
        });
    }

    /// Adds the target to the history, unless it has failed and is there already.
    pub(crate) fn note_ending(&mut self, result: Outcome, message: &str) {
        let Some(Target { revision, started_at, account, failed: false, .. }) = &self.state.target else { return };
        let ending = Ending {
            revision: revision.number,
            image: revision.image.clone(),
            chart: revision.chart().map(String::from),
            direction: revision.direction,
            result,
            started_at: *started_at,
            finished_at: self.view.now,
            message: text::shorten(message, 500),
            changes: account.changes.clone(),
            hooks: account::of_hooks(account),
            window_opened_by: account.window_opened_by.clone(),
        };
        self.state.history.insert(0, ending);
        self.state.history.truncate(HISTORY);
    }
}
