//! Takes the recorded state as far as the request permits.
//!
//! Several steps may share an entry. That is safe because a step with an effect is followed by one that waits to see it.

mod heir;
mod hooks;
mod retarget;
mod stages;

use jiff::Timestamp;

use super::{
    Damage, adoption, jobs,
    journal::{self, Journal},
    status,
    validate::Wanted,
    view::View,
};
use crate::{
    api::{
        duration::Duration,
        release::{
            Ending, Outcome,
            journal::{Failure, Stage, State, Target},
        },
    },
    jobs::Job,
    json::FieldError,
    names, text,
};

const HISTORY: usize = 10;
/// How long a deletion waits for a Job that has no Pod.
const PATIENCE: Duration = Duration::seconds(30);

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
}

impl Wait {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Nothing => "Rest",
            Self::Invalid(_) => "Invalid",
            Self::Suspended => "Suspend",
            Self::Denied(_) => "Deny",
            Self::Damaged(_) => "Stop",
            Self::Needs(_) | Self::CleanSlate | Self::Leaving(Some(_)) => "Wait",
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
            return leave(view, state);
        }
        Self { state, is_new: false, is_step: false, content: None, wait, wake_at: None }
    }
}

pub fn decide(view: &View) -> Result<Decision, Damage> {
    let recorded = view.recorded()?;
    if view.is_leaving {
        return Ok(leave(view, recorded.clone()));
    }
    let mut steps = Steps { view, state: recorded.clone(), content: None, wake_at: None };
    let wait = steps.run()?;
    if wait.is_standstill() {
        steps.stand_still();
    }
    // The journal begins with the first step that has an effect, so `adopt` can be set or mended until then.
    let has_begun = view.journal.head.is_some() || (steps.content.is_some() && !matches!(wait, Wait::Needs(_)));
    let is_step = has_begun && steps.state != *recorded;
    steps.use_up_trigger();
    let Steps { state, content, wake_at, .. } = steps;
    let is_new = is_step || (has_begun && state.triggers != recorded.triggers) || journal::needs_lasting_entry(view);
    Ok(Decision { state, is_new, is_step, content, wait, wake_at })
}

/// A migration is not cut short by a deletion, unless it cannot start anyway.
fn leave(view: &View, state: State) -> Decision {
    // After an orphaning deletion, the journal and the Jobs are in view only as related objects.
    let orphaned = Journal::read(view.related, &view.prefix, 0);
    let latest = orphaned.state().ok().filter(|_| orphaned.head > view.journal.head).unwrap_or(&state);
    let related = view.related.of_kind("batch/v1", "Job").filter(|job| job.name().starts_with(&view.prefix));
    let related: Vec<Job> = related.filter_map(|job| Job::read(job).ok()).collect();
    let chosen = jobs::active(latest).and_then(|(_, job)| job.uid.as_deref());
    let patience = PATIENCE.after(view.parent.metadata.deletion_timestamp.unwrap_or_default());
    let running = view.jobs.iter().map(|(_, job)| job).chain(&related).find(|job| {
        let is_stuck = job.obstacle(view.related).is_some() || (!job.has_pod && view.now >= patience);
        job.end.is_none() && !is_stuck && (!job.is_suspended() || chosen == Some(&job.object.metadata.uid))
    });
    let wake_at = Some(patience).filter(|at| running.is_some() && view.now < *at);
    let wait = Wait::Leaving(running.map(|job| job.name().into()));
    Decision { state, is_new: false, is_step: false, content: None, wait, wake_at }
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
        match self.retarget(wanted)? {
            Some(refusal) => Ok(refusal),
            None => self.proceed(&wanted.spec),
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
