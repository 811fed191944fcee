//! Writes the record of a run that holds the Stack.
//!
//! A write is a compare-and-swap. It loses if someone has labelled or deleted the ConfigMap, or if an earlier write of
//! this run went through unanswered. It is then made again, unless another run has taken the Stack in the meantime.

use crate::{
    api::stack::record::Run,
    stack::run::{
        ending::{Attempt, Ending},
        facts::{RecordVersion, StoredRecord},
        machine::{Machine, Patience, Saving, Step, Then, then},
    },
};

const MOST_RACES: u32 = 10;

impl Machine {
    /// Makes one try. The record learns the UID of its ConfigMap, by which a later run knows a restored copy.
    pub(super) fn write_record(&mut self, patience: Patience, then: Then<Option<RecordVersion>>) -> Step {
        self.record.written_to = self.record_uid().into();
        Step::WriteRecord(patience, then)
    }

    pub(super) fn save_record(&mut self, then: Then<()>) -> Step {
        self.save_record_with(Patience::Long, then)
    }

    pub(super) fn save_record_with(&mut self, patience: Patience, then: Then<()>) -> Step {
        self.saving = Some(Saving { patience, lost_races: 0, then });
        self.try_to_save(patience)
    }

    /// Saves the record only if someone has deleted or changed it since this run last wrote it.
    pub(super) fn keep_record_in_place(&mut self, after: Then<()>) -> Step {
        self.saving = Some(Saving { patience: Patience::Long, lost_races: 0, then: after });
        Step::ReadRecord(then(Self::save_if_disturbed).or_else(Self::fail_to_save))
    }

    fn save_if_disturbed(&mut self, current: Option<StoredRecord>) -> Attempt<Step> {
        if current.as_ref().map(|current| &current.version) == self.stored.as_ref() {
            return self.end_saving(Ok(()));
        }
        self.save_over(current)
    }

    fn try_to_save(&mut self, patience: Patience) -> Step {
        self.write_record(patience, then(Self::check_write).or_else(Self::fail_to_save))
    }

    fn check_write(&mut self, written: Option<RecordVersion>) -> Attempt<Step> {
        if written.is_none() {
            return Ok(Step::ReadRecord(then(Self::save_over).or_else(Self::fail_to_save)));
        }
        self.stored = written;
        self.end_saving(Ok(()))
    }

    fn save_over(&mut self, current: Option<StoredRecord>) -> Attempt<Step> {
        let is_own = |run: &Run| run.pod_uid == self.assignment.run.pod_uid;
        if let Some(StoredRecord { record: current, .. }) = &current {
            let has_this_runs_end = current.last.as_ref().is_some_and(|last| is_own(&last.run));
            if self.record.active.is_none() && has_this_runs_end {
                return self.end_saving(Ok(()));
            }
            if !current.active.as_ref().is_some_and(is_own) {
                return self.fail_to_save(Ending::failed("another run has taken over this Stack"));
            }
        }
        self.stored = current.map(|current| current.version);
        let saving = self.saving.as_mut().ok_or_else(Ending::out_of_turn)?;
        saving.lost_races += 1;
        if saving.lost_races == MOST_RACES {
            return self.fail_to_save(Ending::failed("the record keeps changing under this run"));
        }
        let patience = saving.patience;
        Ok(self.try_to_save(patience))
    }

    fn fail_to_save(&mut self, ending: Ending) -> Attempt<Step> {
        self.end_saving(Err(ending))
    }

    fn end_saving(&mut self, result: Attempt<()>) -> Attempt<Step> {
        let saving = self.saving.take().ok_or_else(Ending::out_of_turn)?;
        self.go_on(saving.then, result)
    }
}
