//! Takes the Stack for this run, by one write of the record. A run that loses the race for that write starts over.

use std::time::Duration;

use crate::{
    api::{
        names,
        stack::record::{Record, Run},
    },
    stack::run::{
        claim::{self, Admission},
        ending::{Attempt, Exit},
        facts::{Archive, LiveStack, RecordVersion, StoredRecord},
        interventions,
        machine::{Machine, Patience, Step, then},
        memory::{self, EarlierLife},
        progress::Claiming,
    },
};

impl Machine {
    pub(in crate::stack::run) fn try_to_claim() -> Step {
        Step::ReadStack(then(Self::check_that_stack_exists))
    }

    fn check_that_stack_exists(&mut self, stack: Option<LiveStack>) -> Attempt<Step> {
        match stack {
            Some(stack) if stack.metadata.uid == self.assignment.run.stack_uid => {
                self.stack = stack;
                Ok(Step::ReadRecord(Patience::Long, then(Self::look_for_other_run)))
            }
            _ => Ok(Step::Exit(Exit::NothingToDo)),
        }
    }

    fn look_for_other_run(&mut self, stored: Option<StoredRecord>) -> Attempt<Step> {
        let (record, version, confirmed) = match stored {
            Some(StoredRecord { record, version, confirmed }) => (record, Some(version), confirmed),
            None => (Record::new(), None, None),
        };
        self.claiming = Claiming { found: record.clone(), confirmed, is_admitted: false };
        self.record = record;
        self.stored = version;
        match &self.record.active {
            // This run's claim was written, and only the answer to that write was lost.
            Some(active) if active.pod_uid == self.assignment.run.pod_uid => Ok(self.begin()),
            Some(other) => Ok(Step::CheckPod(Box::new(other.clone()), then(Self::outwait_other_run))),
            None => self.recall_earlier_life(),
        }
    }

    fn outwait_other_run(&mut self, cause_of_death: Option<String>) -> Attempt<Step> {
        let Some(cause) = cause_of_death else {
            return Ok(Step::Pause(Duration::from_secs(1), then(|_, ()| Ok(Self::try_to_claim()))));
        };
        if let Some(by) = self.record.active.as_ref().and_then(|dead| self.stack.canceller(&dead.job)) {
            interventions::cancel(&mut self.record, &by);
        }
        let now = self.clock();
        claim::close_dead(&mut self.record, &cause, now);
        self.recall_earlier_life()
    }

    /// A Stack without a record is either new or has lost its record. Only what it has left elsewhere can tell which.
    fn recall_earlier_life(&mut self) -> Attempt<Step> {
        if self.claiming.found.sequence > 0 {
            return self.claim();
        }
        Ok(Step::ListOwnSecrets(&[names::OUTPUTS_ROLE, names::INPUTS_ROLE], then(Self::begin_record)))
    }

    fn begin_record(&mut self, left_secrets: Vec<String>) -> Attempt<Step> {
        let is_restored = self.stack.metadata.labels.contains_key(names::RESTORED_LABEL);
        let earlier = EarlierLife {
            resource_count: self.stack.status.resource_count,
            has_other_signs: is_restored || !left_secrets.is_empty(),
        };
        memory::begin_record(&mut self.record, earlier);
        self.claim()
    }

    fn claim(&mut self) -> Attempt<Step> {
        if let Some(stored) = &self.stored {
            let stack_uid = &self.assignment.run.stack_uid;
            self.record.restored |= memory::may_be_copy_of_first_write(&self.claiming.found, stack_uid);
            memory::note_restore(&mut self.record, &stored.uid, self.claiming.confirmed.as_deref());
        }
        let entry = Run { started_at: self.clock(), ..self.assignment.run.clone() };
        self.claiming.is_admitted = claim::claim(&mut self.record, entry) == Admission::Claimed;
        let record_uid = self.record_uid().to_owned();
        if self.claiming.is_admitted && !interventions::take_request(&mut self.record, &self.stack, &record_uid) {
            (self.record.active, self.claiming.is_admitted) = (None, false);
        }
        // A claim that succeeds always changes the record.
        if self.record == self.claiming.found {
            return Ok(Step::Exit(Exit::NothingToDo));
        }
        Ok(self.write_record(Patience::Long, then(Self::see_who_won)))
    }

    fn see_who_won(&mut self, written: Option<RecordVersion>) -> Attempt<Step> {
        let Some(version) = written else { return Ok(Self::try_to_claim()) };
        self.stored = Some(version);
        let dead = self.claiming.found.active.as_ref();
        match dead.and_then(|dead| Some(Archive { dead_pod: Some(dead.pod.clone()), ..self.archive_of(dead.number)? }))
        {
            Some(archive) => Ok(Step::KeepArchive(
                archive,
                then(Self::begin_if_admitted).or_else(|run, _| run.begin_if_admitted(())),
            )),
            None => self.begin_if_admitted(()),
        }
    }

    fn begin_if_admitted(&mut self, (): ()) -> Attempt<Step> {
        Ok(if self.claiming.is_admitted { self.begin() } else { Step::Exit(Exit::NothingToDo) })
    }
}
