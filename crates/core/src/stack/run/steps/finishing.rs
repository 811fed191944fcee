//! Tidies up after a destroy, and writes down how the run has ended. That write frees the Stack for the next run.

use crate::{
    api::stack::record::Outcome,
    stack::run::{
        claim,
        ending::{Attempt, Ending, Exit},
        facts::{Archive, LiveStack},
        interventions,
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
                // A cancellation looks like a failure of whichever step it has stopped. And a run that ends in one of
                // the other ways would be tried again.
                if matches!(
                    ending.outcome,
                    Outcome::Failed
                        | Outcome::Crashed
                        | Outcome::Cancelled
                        | Outcome::Locked
                        | Outcome::Postponed
                        | Outcome::Deferred
                ) {
                    return Step::ReadStack(
                        then(Self::note_cancellation).or_else(|run, _| run.note_cancellation(None)),
                    );
                }
                Step::Report(ending, then(Self::record_end))
            }
        }
    }

    fn note_cancellation(&mut self, stack: Option<LiveStack>) -> Attempt<Step> {
        let (mut ending, job) = (Ending::clone(&*self.ending.get()?), &self.assignment.run.job);
        if let Some(by) = self.stack.canceller(job).or_else(|| stack?.canceller(job)) {
            interventions::cancel(&mut self.record, &by);
            if ending.outcome != Outcome::Crashed {
                ending = Ending::cancelled(&by);
                self.ending.set(ending.clone());
            }
        }
        Ok(Step::Report(ending, then(Self::record_end)))
    }

    fn record_end(&mut self, message: String) -> Attempt<Step> {
        let (outcome, now) = (self.ending.get()?.outcome, self.clock());
        claim::end(&mut self.record, outcome, &message, now);
        if self.is_for_command() {
            return self.send_reply(&message);
        }
        self.record.met_lock = self.ending.get()?.lock.as_deref().cloned();
        self.save_end(())
    }

    /// The Stack is free after this write. Nothing that follows can change how the run has ended.
    pub(super) fn save_end(&mut self, (): ()) -> Attempt<Step> {
        Ok(self.save_record(then(Self::leave_place)))
    }

    pub(super) fn archive(&mut self, (): ()) -> Attempt<Step> {
        // A deleted Stack is about to go, and would leave the archive behind.
        let is_going = self.is_deleted && self.ending.get()?.outcome == Outcome::Destroyed;
        match self.archive_of(self.assignment.run.number).filter(|_| !is_going) {
            Some(archive) => Ok(Step::KeepArchive(archive, then(Self::exit).or_else(Self::exit_without_archive))),
            None => self.exit(()),
        }
    }

    /// Gives nothing for a run that has no entry in the history.
    pub(super) fn archive_of(&self, run: u64) -> Option<Archive> {
        let entry = self.record.history.iter().find(|entry| entry.run == run)?;
        let kept = self.record.history.iter().map(|entry| entry.run).collect();
        Some(Archive { run, plan: entry.account.plan.clone(), dead_pod: None, kept })
    }

    fn exit_without_archive(&mut self, failure: Ending) -> Attempt<Step> {
        self.say(format!("The history will lack this run's log and plan. {}", failure.message));
        self.exit(())
    }

    fn exit(&mut self, (): ()) -> Attempt<Step> {
        if self.is_for_command() { Ok(Step::DropReply(then(Self::exit_now))) } else { self.exit_now(()) }
    }

    fn exit_now(&mut self, (): ()) -> Attempt<Step> {
        Ok(Step::Exit(Exit::Recorded(self.ending.get()?.outcome)))
    }
}
