//! Keeps a state that the engine could not save: in Secrets at once, and in the backend if that takes it later.
//!
//! The file in the Pod is the only copy, so the run does not end before there is another, even if it is told to stop.
//! The Secrets are removed only once the backend has given that same state back.

use std::time::Duration;

use jiff::SignedDuration;

use crate::{
    api::stack::record::{Outcome, StateIdentity},
    stack::run::{
        apply,
        ending::{Attempt, Ending},
        facts::{ApplyReport, Push},
        machine::{Machine, Patience, Step, then},
        progress::Rescue,
    },
};

/// How long the backend is tried once a copy is safe. Until then, it is tried for as long as the Pod lives.
const PATIENCE: SignedDuration = SignedDuration::from_mins(5);
const PAUSE: Duration = Duration::from_secs(2);

impl Machine {
    /// The copy comes before any call of the engine, which may hang for longer than this Pod has left.
    pub(super) fn rescue(&mut self) -> Step {
        self.say("The engine could not save the state. Keeping it, and trying again.");
        self.rescue = Rescue { began_at: self.now, known: self.record.state.clone(), ..Rescue::default() };
        Step::CopyUnsaved(then(Self::read_unsaved_state))
    }

    fn read_unsaved_state(&mut self, copy: Option<Vec<String>>) -> Attempt<Step> {
        self.rescue.new_copy = copy;
        Ok(Step::ReadUnsaved(then(Self::note_unsaved_state)))
    }

    fn note_unsaved_state(&mut self, unsaved: StateIdentity) -> Attempt<Step> {
        self.rescue.unsaved = Some(unsaved);
        self.try_backend(())
    }

    /// Each try begins here. A copy that is new is first noted in the record.
    fn try_backend(&mut self, (): ()) -> Attempt<Step> {
        let Some(copy) = self.rescue.new_copy.take() else { return Ok(Self::push()) };
        self.record.rescued = copy;
        // Whatever is in the backend now is older than this, and will raise a doubt.
        self.record.state.clone_from(&self.rescue.unsaved);
        // The copy stops later runs by itself, so the rescue goes on even if the record cannot be written.
        Ok(self.save_record_with(Patience::Short, then(|_, ()| Ok(Self::push())).or_else(|_, _| Ok(Self::push()))))
    }

    fn push() -> Step {
        Step::PushUnsaved(then(Self::verify_push))
    }

    fn verify_push(&mut self, push: Push) -> Attempt<Step> {
        self.rescue.was_accepted |= push.was_accepted;
        self.rescue.was_refused = push.was_refused;
        if self.rescue.was_accepted {
            Ok(Step::CompareUnsaved(then(Self::end_if_saved)))
        } else {
            self.choose_next_try()
        }
    }

    fn end_if_saved(&mut self, is_saved: bool) -> Attempt<Step> {
        if !is_saved {
            return self.choose_next_try();
        }
        self.rescue.has_succeeded = true;
        self.record.rescued.clear();
        self.record.state = self.rescue.known.take();
        Ok(Step::RemoveCopy(then(|_, ()| Ok(Self::pull_state()))))
    }

    /// The backend does not have the state. The run may give up on it only once a copy is safe.
    fn choose_next_try(&mut self) -> Attempt<Step> {
        let has_copy = !self.record.rescued.is_empty();
        if !has_copy {
            return Ok(Step::CopyUnsaved(then(Self::pause_after_copy)));
        }
        if self.rescue.was_refused || self.now.duration_since(self.rescue.began_at) > PATIENCE {
            return self.give_up_on_backend();
        }
        Ok(Step::CheckStop(then(Self::pause).or_else(|run, _| run.give_up_on_backend())))
    }

    fn pause_after_copy(&mut self, copy: Option<Vec<String>>) -> Attempt<Step> {
        self.rescue.new_copy = copy;
        self.pause(())
    }

    /// A stop does not cut this short, since the backend may be back for one last push.
    fn pause(&mut self, (): ()) -> Attempt<Step> {
        Ok(Step::Sleep(PAUSE, then(Self::try_backend)))
    }

    fn give_up_on_backend(&mut self) -> Attempt<Step> {
        Ok(Step::ReadApply(false, then(Self::end_as_rescued)))
    }

    fn end_as_rescued(&mut self, report: ApplyReport) -> Attempt<Step> {
        if let ApplyReport::Failed(failed) = report {
            apply::suspect_beside_rescue(&mut self.record, &failed.for_record, failed.crash);
        }
        if self.rescue.was_accepted {
            return Err(self.rescued("The backend accepted it, but does not give it back."));
        }
        Ok(Step::ExplainPush(then(|run, cause: String| Err(run.rescued(&cause)))))
    }

    /// How a run ends while a rescued state waits for a person.
    pub(super) fn rescued(&self, cause: &str) -> Ending {
        let stack = format!("{} -n {}", self.assignment.stack, self.assignment.namespace);
        let message = format!(
            "The backend would not take the new state, so it is in Secrets, and nothing runs while they exist. To recover \
             it: `terrace state pull {stack} > rescued.tfstate`, mend spec.backend or point it at one that can hold the \
             state, and `terrace state push {stack} rescued.tfstate`. {cause}"
        );
        Ending::new(Outcome::Rescued, message.trim_end())
    }
}
