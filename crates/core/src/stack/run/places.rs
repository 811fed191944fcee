//! Defines the list of runs that have a place in a queue. Runs change it by compare-and-swap.
//!
//! The server decides whose turn it is, from a view that may be stale, and in which a deletion can hide a run that is
//! still going. This list is what keeps the limit even then. It is a stored format.

use serde::{Deserialize, Serialize};

pub const PLACES_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Places {
    pub version: u32,
    pub holders: Vec<Holder>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Holder {
    pub pod: String,
    pub pod_uid: String,
    /// The limit under which it took its place, which holds for as long as it runs.
    pub limit: u32,
}

impl Default for Places {
    fn default() -> Self {
        Self { version: PLACES_VERSION, holders: Vec::new() }
    }
}

impl Places {
    pub(super) fn has(&self, pod_uid: &str) -> bool {
        self.holders.iter().any(|holder| holder.pod_uid == pod_uid)
    }

    pub(super) fn has_room_under(&self, limit: u32) -> bool {
        self.holders.len() < self.holders.iter().map(|holder| holder.limit).fold(limit, u32::min) as usize
    }

    pub(super) fn remove(&mut self, pod_uid: &str) {
        self.holders.retain(|holder| holder.pod_uid != pod_uid);
    }
}

/// The list as it was read, with the version that a write must replace. There is none if it does not exist.
#[derive(Clone, Default)]
pub struct StoredPlaces {
    pub places: Places,
    pub version: Option<String>,
}
