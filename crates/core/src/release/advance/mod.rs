//! Takes the recorded state as far as the request permits.
//!
//! Several steps may share an entry. That is safe because a step with an effect is followed by one that waits to see it.

pub mod heir;
pub mod hooks;
pub mod leaving;
pub mod retarget;
pub mod stages;

use jiff::Timestamp;

use super::{Damage, adoption, journal, observe::View, status, validate::Wanted};
use crate::{
    api::{
        names,
        release::{
            Ending, Outcome,
            journal::{Failure, Stage, State, Target},
        },
    },
    text::{self, json::FieldError},
};

const HISTORY: usize = 10;

pub struct Decision {
    pub state: State,
    /// Whether `state` is to become the next entry.
    pub is_new: bool,
    /// Whether that entry has a step in it. One that only brings the journal up to date holds up no report.
    pub is_step: bool,
    /// The packed content of a revision that it pins.
    pub content: Option<String>,
    pub wait: Wait,
    pub wake_at: Option<Timestamp>,
}

/// Why it goes no further.
pub enum Wait {
    /// The state says how things stand: deployed, failed or rolled back.
    Nothing,
    Invalid(FieldError),
    Suspended,
    /// From the version that the database has.
    Denied(String),
    Damaged(Damage),
    /// In a sentence.
    Needs(String),
    /// For the status of a journal that is lost to be cleared, so that a new one can begin.
    CleanSlate,
    /// For the resource described.
    Prerequisite(String),
    Rollout(String),
    Job,
    /// For the Job named, if any.
    Leaving(Option<String>),
    /// For the next entry, which is written even if the state is as it was.
    Entry,
}

impl Wait {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Nothing => "Rest",
            Self::Invalid(_) => "Invalid",
            Self::Suspended => "Suspend",
            Self::Denied(_) => "Deny",
            Self::Damaged(_) => "Stop",
            Self::Needs(_) | Self::CleanSlate | Self::Leaving(Some(_)) | Self::Entry => "Wait",
            Self::Prerequisite(_) => "Prepare",
            Self::Rollout(_) => "RollOut",
            Self::Job => "Hook",
            Self::Leaving(None) => "LetGo",
        }
    }

    fn is_standstill(&self) -> bool {
        matches!(self, Self::Invalid(_) | Self::Suspended | Self::Denied(_))
    }
}

impl Decision {
    /// For a journal that cannot be followed.
    pub fn halted(view: &View, wait: Wait) -> Self {
        let state = view.journal.state().cloned().unwrap_or_default();
        if view.is_leaving {
            return leaving::leave(view, state);
        }
        Self { state, is_new: false, is_step: false, content: None, wait, wake_at: None }
    }

    /// For a [false start](View::false_start). A deleted Release waits too, or that entry would outlive it.
    pub fn withdrawing_entry() -> Self {
        let wait = Wait::Needs("An earlier Release's journal has come into view, so this one starts over.".into());
        Self { state: State::default(), is_new: false, is_step: false, content: None, wait, wake_at: None }
    }
}

pub fn decide(view: &View) -> Result<Decision, Damage> {
    let recorded = view.recorded()?;
    if view.is_leaving {
        let last_step = leaving::record_last_job(view, recorded)?;
        return Ok(last_step.unwrap_or_else(|| leaving::leave(view, recorded.clone())));
    }
    let mut steps = Steps { view, state: recorded.clone(), content: None, wake_at: None };
    let wait = steps.run()?;
    if wait.is_standstill() {
        steps.stand_still();
    }
    // The journal begins with the first step that has an effect, so `adopt` can be set or mended until then.
    let has_begun = view.journal.head.is_some() || (steps.content.is_some() && !matches!(wait, Wait::Needs(_)));
    let is_step = has_begun && (steps.state != *recorded || matches!(wait, Wait::Entry));
    steps.use_up_trigger();
    let Steps { state, content, wake_at, .. } = steps;
    let is_new = is_step || (has_begun && state.triggers != recorded.triggers) || journal::needs_lasting_entry(view);
    Ok(Decision { state, is_new, is_step, content, wait, wake_at })
}

struct Steps<'a> {
    view: &'a View<'a>,
    state: State,
    content: Option<String>,
    wake_at: Option<Timestamp>,
}

impl<'a> Steps<'a> {
    fn run(&mut self) -> Result<Wait, Damage> {
        self.inherit();
        let is_running = self.follow_job()?;
        let wanted = match self.admit() {
            Ok(wanted) => wanted,
            Err(wait) => return Ok(wait),
        };
        if is_running {
            return Ok(self.refusal(wanted).unwrap_or(Wait::Job));
        }
        if let Some(refusal) = self.retarget(wanted)? {
            return Ok(refusal);
        }
        let wait = self.proceed(&wanted.spec)?;
        if self.state.target.is_none() && self.state.failure.is_none() {
            self.rule_out_passed_specs();
        }
        Ok(wait)
    }

    /// A spec that has come and gone may have made an entry that is not yet in view, and Ready would then not last.
    /// Noting the generation takes that same entry's name, so Ready waits until one of the two has come back.
    fn rule_out_passed_specs(&mut self) {
        let generation = self.view.parent.metadata.generation;
        if generation > self.state.generation.saturating_add(1) && !status::is_ready(self.view) {
            self.state.generation = generation;
        }
    }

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
            let first = adoption::first_state(view, wanted).map_err(Wait::Needs)?;
            // This answer clears the status, and that write comes back after any deletion.
            if status::tells_of_journal(view) {
                return Err(Wait::CleanSlate);
            }
            self.state = first;
        }
        Ok(wanted)
    }

    /// Stops the clock, and gives up a Job that has not been let go.
    fn stand_still(&mut self) {
        if let Some(target) = self.state.target.as_mut().filter(|target| !target.failed) {
            target.since = None;
            target.job.take_if(|job| job.uid.is_none());
        }
    }

    fn trigger(&self) -> Option<String> {
        self.view.parent.metadata.annotations.run.as_deref().map(|run| names::digest([run], 16))
    }

    /// Remembers the value of `terrace.dev/run`, unless it still has a retry to ask for.
    fn use_up_trigger(&mut self) {
        if let Some(trigger) = self.trigger().filter(|_| !self.has_new_trigger()) {
            self.state.triggers.add(&trigger);
        }
    }

    /// Whether there is a failure, and `terrace.dev/run` has a value that it has never had.
    fn has_new_trigger(&self) -> bool {
        let (Some(failure), Some(trigger)) = (&self.state.failure, self.trigger()) else { return false };
        failure.trigger != trigger && !self.state.triggers.has(&trigger)
    }

    fn wake(&mut self, at: Timestamp) {
        self.wake_at = Some(self.wake_at.map_or(at, |known| known.min(at)));
    }

    fn edit_target(&mut self, edit: impl FnOnce(&mut Target)) {
        self.state.target.as_mut().map(edit);
    }

    fn enter(&mut self, stage: Stage) {
        let now = self.view.now;
        self.edit_target(|target| (target.stage, target.since, target.job) = (stage, Some(now), None));
    }

    fn fail(&mut self, message: &str) {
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
        });
    }

    fn note_ending(&mut self, result: Outcome, message: &str) {
        let Some(Target { revision, started_at, failed: false, .. }) = &self.state.target else { return };
        let ending = Ending {
            revision: revision.number,
            image: revision.image.clone(),
            direction: revision.direction,
            result,
            started_at: *started_at,
            finished_at: self.view.now,
            message: text::shorten(message, 500),
        };
        self.state.history.insert(0, ending);
        self.state.history.truncate(HISTORY);
    }
}
