//! Holds one page of the ledger in memory, and knows which of its edits are stored.

use jiff::{SignedDuration, Timestamp};

use crate::decide::ledger::{Page, Parcel};

/// How long an edit that nothing waits for may stay unwritten, so that several share one write.
const LEISURE: SignedDuration = SignedDuration::from_secs(5);
const LONGEST_BACKOFF: SignedDuration = SignedDuration::from_secs(8);

/// A page as its ConfigMap has it.
#[derive(Clone, Debug)]
pub struct Stored {
    pub page: Page,
    /// The ConfigMap's `resourceVersion`.
    pub version: String,
}

/// How a write has ended.
#[derive(Clone, Debug)]
pub enum Written {
    /// The ConfigMap now has this version.
    Done(String),
    /// The ConfigMap was not as expected. This is what is there instead, if anything is.
    Conflict(Option<Stored>),
    /// It may have been stored or not.
    Failed,
}

#[derive(Clone, Copy)]
pub(super) enum Haste {
    Now,
    Soon,
}

pub(super) struct Sheet {
    pub page: Page,
    version: Option<String>,
    /// The page as the notifier before this one left it, until it has been replaced.
    inherited: Option<Page>,
    /// The numbers of the latest edit, of the latest that is stored, and of the latest in the write under way.
    edited: u64,
    stored: u64,
    writing: Option<u64>,
    /// When the edits that are in no write yet should be.
    due: Option<Timestamp>,
    /// Failed writes in a row, and when the next may begin.
    failures: u32,
    not_before: Timestamp,
}

impl Sheet {
    /// Every page is written at once under the new name, which makes each further write of an earlier notifier fail.
    pub(super) fn take_over(stored: Option<Stored>, writer: &str, now: Timestamp) -> Self {
        let (inherited, version) = stored.map(|it| (it.page, it.version)).unzip();
        let mut page = inherited.clone().unwrap_or_default();
        page.writer = writer.into();
        let due = Some(now);
        Self { page, version, inherited, edited: 1, stored: 0, writing: None, due, failures: 0, not_before: now }
    }

    pub(super) fn parcel(&mut self, number: u64) -> Option<&mut Parcel> {
        self.page.outbox.iter_mut().find(|parcel| parcel.number == number)
    }

    /// Notes that the page has been edited, and returns the edit's number.
    pub(super) fn touch(&mut self, haste: Haste, now: Timestamp) -> u64 {
        let due = match haste {
            Haste::Now => now,
            Haste::Soon => later(now, LEISURE),
        };
        self.due = Some(self.due.map_or(due, |earlier| earlier.min(due)));
        self.edited += 1;
        self.edited
    }

    pub(super) fn has_stored(&self, edit: u64) -> bool {
        self.stored >= edit
    }

    pub(super) fn is_stored(&self) -> bool {
        self.has_stored(self.edited)
    }

    pub(super) fn wake_at(&self, is_stopping: bool) -> Option<Timestamp> {
        let due = self.due.filter(|_| self.writing.is_none())?;
        Some(if is_stopping { self.not_before } else { due.max(self.not_before) })
    }

    /// The text to write and the version that it replaces, if a write is due.
    pub(super) fn begin_write(&mut self, is_stopping: bool, now: Timestamp) -> Option<(String, Option<String>)> {
        self.wake_at(is_stopping).filter(|due| *due <= now)?;
        (self.writing, self.due) = (Some(self.edited), None);
        Some((self.page.text(), self.version.clone()))
    }

    /// Returns whether the page is still ours.
    pub(super) fn end_write(&mut self, result: Written, now: Timestamp) -> bool {
        let Some(edit) = self.writing.take() else { return true };
        match result {
            Written::Done(version) => {
                (self.version, self.inherited, self.stored, self.failures) = (Some(version), None, edit, 0);
                return true;
            }
            Written::Conflict(Some(found)) if self.is_from_a_rival(&found.page) => return false,
            // A write that seemed to fail was stored after all, or a person has labelled or deleted the ConfigMap.
            Written::Conflict(found) => self.version = found.map(|ours| ours.version),
            Written::Failed => {}
        }
        self.failures = self.failures.saturating_add(1);
        (self.due, self.not_before) = (Some(now), later(now, backoff(self.failures, LONGEST_BACKOFF)));
        true
    }

    fn is_from_a_rival(&self, found: &Page) -> bool {
        found.writer != self.page.writer && self.inherited.as_ref() != Some(found)
    }
}

/// A second after the first failure, and twice as long after each further one.
pub(super) fn backoff(failures: u32, longest: SignedDuration) -> SignedDuration {
    SignedDuration::from_secs(1 << failures.saturating_sub(1).min(20)).min(longest)
}

pub(super) fn later(time: Timestamp, wait: SignedDuration) -> Timestamp {
    time.checked_add(wait).unwrap_or(Timestamp::MAX)
}
