//! Writes the record of a run that holds the Stack.
//!
//! A write is a compare-and-swap. It loses if someone has labelled or deleted the ConfigMap, or if an earlier write of
//! this run went through unanswered. It is then made again, unless another run has taken the Stack in the meantime.

use crate::{
    api::stack::record::{Record, Run},
    stack::run::{
        ending::{Attempt, Ending},
        facts::{RecordVersion, StoredRecord},
        machine::{Machine, Patience, Saving, Step, Then, then},
    },
};

const MOST_RACES: u32 = 10;

/// What the record's ConfigMap holds after a write has lost.
enum Found {
    Gone,
    StillOurs(RecordVersion),
    OurEndIsWritten,
    TakenOver,
}

impl Found {
    /// `wanted` is the record that the run `own` is trying to write.
    fn of(current: Option<StoredRecord>, wanted: &Record, own: &Run) -> Self {
        let Some(StoredRecord { record, version, .. }) = current else { return Self::Gone };
        // A run for a command does not become the last one, and only its entry in the history shows its end.
        let has_ended = record.last.is_some_and(|last| last.run.pod_uid == own.pod_uid)
            || wanted.history.first().is_some_and(|entry| entry.job == own.job && record.history.contains(entry));
        if wanted.active.is_none() && has_ended {
            Self::OurEndIsWritten
        } else if record.active.is_some_and(|active| active.pod_uid == own.pod_uid) {
            Self::StillOurs(version)
        } else {
            Self::TakenOver
        }
    }
}

impl Machine {
    /// Makes one try. The record learns the UID of its ConfigMap, by which a later run knows a restored copy.
    pub(super) fn write_record(&mut self, patience: Patience, then: Then<Option<RecordVersion>>) -> Step {
        self.record.written_to = self.record_uid().into();
        Step::WriteRecord(self.stored.clone(), patience, then)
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
        Step::ReadRecord(Patience::Long, then(Self::save_if_disturbed).or_else(Self::fail_to_save))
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
            let patience = self.saving.as_ref().ok_or_else(Ending::out_of_turn)?.patience;
            return Ok(Step::ReadRecord(patience, then(Self::save_over).or_else(Self::fail_to_save)));
        }
        self.stored = written;
        self.end_saving(Ok(()))
    }

    fn save_over(&mut self, current: Option<StoredRecord>) -> Attempt<Step> {
        match Found::of(current, &self.record, &self.assignment.run) {
            Found::Gone => self.stored = None,
            Found::StillOurs(version) => self.stored = Some(version),
            Found::OurEndIsWritten => return self.end_saving(Ok(())),
            // The version stays as it was, so that no later write of this run can succeed either.
            Found::TakenOver => return self.fail_to_save(Ending::failed("another run has taken over this Stack")),
        }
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
