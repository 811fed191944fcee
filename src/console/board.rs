//! Tells each tab what has changed among the items since it last asked.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use terrace_cluster::overview::{Item, Key, Overview};

/// An item can become overdue with no change in the cluster, so all are looked at this often.
const REVIEW: SignedDuration = SignedDuration::from_secs(5);

#[derive(Default)]
pub(super) struct Board {
    /// Each with the revision in which it last changed.
    items: BTreeMap<Key, (u64, Item)>,
    revision: u64,
    /// The last revision in which an item went.
    removal: u64,
    /// The overview's version that this shows, and when it was read.
    seen: (u64, Timestamp),
}

#[derive(Serialize)]
pub(super) struct News {
    /// It is 0 until the cluster has first been read.
    revision: u64,
    changed: Vec<Item>,
    /// All that exist, if any has gone.
    keys: Option<Vec<Key>>,
}

impl Board {
    /// However many tabs ask, the items are worked out once for each change.
    pub(super) fn refresh(&mut self, overview: &Overview, now: Timestamp) {
        let (version, (seen, seen_at)) = (overview.version(), self.seen);
        if version > 0 && (version != seen || now.duration_since(seen_at).abs() >= REVIEW) {
            self.seen = (version, now);
            self.replace(overview.items(now));
        }
    }

    fn replace(&mut self, items: Vec<Item>) {
        self.revision += 1;
        let mut earlier = std::mem::take(&mut self.items);
        for item in items {
            let unchanged = earlier.remove(&item.key).filter(|(_, old)| *old == item);
            self.items.insert(item.key.clone(), unchanged.unwrap_or((self.revision, item)));
        }
        if !earlier.is_empty() {
            self.removal = self.revision;
        }
    }

    pub(super) fn news(&self, since: u64) -> News {
        let changed = self.items.values().filter(|(revision, _)| *revision > since).map(|(_, item)| item.clone());
        let keys = (since < self.removal).then(|| self.items.keys().cloned().collect());
        News { revision: self.revision, changed: changed.collect(), keys }
    }
}
