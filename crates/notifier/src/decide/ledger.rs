//! Defines the ledger, a stored format that says what has been noticed and what has yet to be delivered.
//!
//! It is split into pages by the objects' UIDs, and each page is one ConfigMap. An object's marks and its undelivered
//! notices share a page, so one write both marks a notice and queues it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use terrace_core::{api::names, text::json};

use super::notice::{Kind, Notice};

/// Part of the format: with another number, objects would be looked for on the wrong pages.
pub const PAGES: usize = 64;
/// The room for a page's undelivered notices. The rest of a ConfigMap's MiB is for the marks.
pub const OUTBOX_BYTES: usize = 512 << 10;
const VERSION: u32 = 1;
/// A status shows about 20 notices at most. The other marks cover a status that moves backwards.
const MARKS_PER_OBJECT: usize = 48;
const MARK_DIGITS: usize = 12;

pub fn page_of(uid: &str) -> usize {
    usize::from_str_radix(&names::digest([uid], 4), 16).unwrap_or_default() % PAGES
}

pub fn config_map_name(page: usize) -> String {
    format!("terrace-notifier-ledger-{page:02}")
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Page {
    version: u32,
    /// The process that wrote it last.
    pub(super) writer: String,
    /// The kinds that have been listed in full. What an object of any other kind shows is old history.
    pub(super) listed: BTreeSet<Kind>,
    /// By kind and UID, the start of each noticed id, with the one that was longest out of sight first.
    pub(super) marks: BTreeMap<Kind, BTreeMap<String, Vec<String>>>,
    /// Oldest first.
    pub(super) outbox: Vec<Parcel>,
}

/// A notice that has not reached all of its receivers.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Parcel {
    /// Orders the parcels of all pages.
    pub number: u64,
    pub noticed_at: Timestamp,
    pub notice: Notice,
    /// By the receiver's name.
    pub to: BTreeMap<String, Delivery>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Delivery {
    /// Counts a send before it begins.
    pub tries: u32,
    pub refusals: u32,
    /// It is stored so that a restart does not cut short a wait that the receiver has asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_before: Option<Timestamp>,
}

impl Default for Page {
    fn default() -> Self {
        Self {
            version: VERSION,
            writer: String::new(),
            listed: BTreeSet::new(),
            marks: BTreeMap::new(),
            outbox: Vec::new(),
        }
    }
}

impl Page {
    /// An error says what to do.
    pub fn read(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let damaged = |error| format!("it is damaged ({error}). Delete it, which loses its undelivered notices");
        match json::from_str::<Versioned>(text).map_err(damaged)?.version {
            VERSION => json::from_str(text).map_err(damaged),
            other => Err(format!("it has version {other}, and this Terrace reads only version {VERSION}. Upgrade")),
        }
    }

    pub fn text(&self) -> String {
        // Nothing in a page can fail to be written as JSON.
        serde_json::to_string(self).unwrap_or_default()
    }

    /// Marks the notices that an object shows, and returns those that were not marked before.
    pub(super) fn mark<'a>(&mut self, kind: Kind, uid: &str, shown: &'a [Notice]) -> Vec<&'a Notice> {
        let mark = |notice: &Notice| notice.id.chars().take(MARK_DIGITS).collect::<String>();
        let known = self.marks.get(&kind).and_then(|objects| objects.get(uid));
        let mut known: BTreeSet<String> = known.into_iter().flatten().cloned().collect();
        let fresh: Vec<&Notice> = shown.iter().filter(|notice| known.insert(mark(notice))).collect();
        if !fresh.is_empty() {
            let marks = self.marks.entry(kind).or_default().entry(uid.into()).or_default();
            let in_sight: Vec<String> = shown.iter().map(mark).collect();
            marks.retain(|mark| !in_sight.contains(mark));
            marks.drain(..(marks.len() + in_sight.len()).saturating_sub(MARKS_PER_OBJECT).min(marks.len()));
            marks.extend(in_sight);
        }
        fresh
    }

    /// Takes the oldest parcels out until the rest fit.
    pub(super) fn overflow(&mut self) -> Vec<Parcel> {
        // Each delivery can still grow by a time and by the digits of its counts.
        let size = |parcel: &Parcel| serde_json::to_vec(parcel).map_or(0, |json| json.len()) + 64 * parcel.to.len();
        let mut used = 0;
        let newest_misfit = self.outbox.iter().rposition(|parcel| {
            used += size(parcel);
            used > OUTBOX_BYTES
        });
        newest_misfit.map(|index| self.outbox.drain(..=index).collect()).unwrap_or_default()
    }
}
