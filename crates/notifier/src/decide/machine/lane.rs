//! Keeps one receiver's queue and pace. Lanes share nothing but the ledger, so none waits for another's receiver.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::{
    EVENTS,
    sheet::{Haste, Sheet, backoff, later},
};
use crate::decide::{answer::Answer, ledger::Parcel};

const LONGEST_BACKOFF: SignedDuration = SignedDuration::from_mins(5);

/// Where a parcel is. Places sort as their parcels were posted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub number: u64,
    pub page: usize,
}

/// The number in a step is that of the page's edit which must be stored first.
#[derive(Clone, Copy)]
pub(super) enum Step {
    Idle,
    Claiming(Place, u64),
    Sending(Place),
    Recording(Place, u64),
}

pub(super) struct Lane {
    pub queue: BTreeSet<Place>,
    pub step: Step,
    pause: SignedDuration,
    not_before: Timestamp,
    /// In a row.
    failures: u32,
}

impl Lane {
    /// It begins with a pause, since the notifier before this one may have sent a moment ago.
    pub(super) fn new(pause: SignedDuration, not_before: Option<Timestamp>, now: Timestamp) -> Self {
        let not_before = later(now, pause).max(not_before.unwrap_or(now));
        Self { queue: BTreeSet::new(), step: Step::Idle, pause, not_before, failures: 0 }
    }

    /// Takes every step that can be taken, and returns the parcel to send now, if there is one.
    pub(super) fn advance(
        &mut self,
        receiver: &str,
        sheets: &mut [Sheet],
        is_stopping: bool,
        now: Timestamp,
    ) -> Option<Parcel> {
        loop {
            match self.step {
                Step::Recording(place, edit) if sheets[place.page].has_stored(edit) => self.step = Step::Idle,
                Step::Idle if !is_stopping && now >= self.not_before => {
                    let place = *self.queue.first()?;
                    let sheet = &mut sheets[place.page];
                    let parcel = sheet.parcel(place.number)?;
                    if receiver == EVENTS {
                        self.step = Step::Sending(place);
                        return Some(parcel.clone());
                    }
                    parcel.to.get_mut(receiver)?.tries += 1;
                    self.step = Step::Claiming(place, sheet.touch(Haste::Now, now));
                }
                Step::Claiming(place, edit) if !is_stopping && sheets[place.page].has_stored(edit) => {
                    // A full page may have dropped the parcel meanwhile.
                    if let Some(parcel) = sheets[place.page].parcel(place.number) {
                        self.step = Step::Sending(place);
                        return Some(parcel.clone());
                    }
                    self.step = Step::Idle;
                }
                _ => return None,
            }
        }
    }

    /// Sets and returns the time of the next send.
    pub(super) fn rest_after(&mut self, answer: &Answer, now: Timestamp) -> Timestamp {
        let wait = match answer {
            Answer::Delivered => {
                self.failures = 0;
                SignedDuration::ZERO
            }
            // The receiver is there, so the notices behind this one need not wait long.
            Answer::Refused { .. } => SignedDuration::from_secs(1),
            Answer::Away { wait, .. } => {
                self.failures = self.failures.saturating_add(1);
                backoff(self.failures, LONGEST_BACKOFF).max(wait.unwrap_or_default())
            }
        };
        self.not_before = later(now, wait.max(self.pause));
        self.not_before
    }

    pub(super) fn wake_at(&self) -> Option<Timestamp> {
        (matches!(self.step, Step::Idle) && !self.queue.is_empty()).then_some(self.not_before)
    }
}
