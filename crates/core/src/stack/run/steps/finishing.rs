//! Tidies up after a destroy, and writes down how the run has ended. That write frees the Stack for the next run.

use crate::{
    api::stack::record::Outcome,
    stack::run::{
        claim,
        ending::{Attempt, Ending, Exit},
        machine::{Machine, Step, then},
        progress::Hold,
    },
};

impl Machine {
    /// Ends the run in the way that an earlier step has chosen.
    pub(super) fn finish(&mut self, (): ()) -> Attempt<Step> {
        let ending = Ending::clone(&*self.ending.get()?);
        Ok(if ending.outcome == Outcome::Destroyed { self.finish_destroy() } else { self.end(ending) })
    }

    /// The record says that nothing is left before the state goes, so a run that dies in between is no crash.
    pub(super) fn finish_destroy(&mut self) -> Step {
        self.record.emptied = true;
        self.save_record(then(Self::remove_own_objects))
    }

    pub(super) fn remove_own_objects(&mut self, (): ()) -> Attempt<Step> {
        Ok(Step::RemoveOwnObjects(then(|run, ()| Ok(run.end(Ending::new(Outcome::Destroyed, ""))))))
    }

    /// Every run ends here, whether a step has failed or there is none left.
    pub(in crate::stack::run) fn end(&mut self, ending: Ending) -> Step {
        match self.hold {
            Hold::NotYet | Hold::Ending => Step::Exit(Exit::Unrecorded(ending.message)),
            Hold::Held => {
                self.hold = Hold::Ending;
                self.ending.set(ending.clone());
                Step::Report(ending, then(Self::record_end))
            }
        }
    }

    fn record_end(&mut self, message: String) -> Attempt<Step> {
        let (outcome, now) = (self.ending.get()?.outcome, self.clock());
        claim::end(&mut self.record, outcome, &message, now);
        self.record.met_lock = self.ending.get()?.lock.as_deref().cloned();
        Ok(self.save_record(then(|run, ()| Ok(Step::Exit(Exit::Recorded(run.ending.get()?.outcome))))))
    }
}
