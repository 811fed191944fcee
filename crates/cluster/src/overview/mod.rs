//! Keeps a live list of Terrace's objects: how each stands, what it depends on, and whether it needs a person.
//!
//! One [`Overview`] holds one watch for each kind, however many readers it has.

mod attention;
mod facts;
mod item;
mod mirror;
mod reach;
mod relations;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex, PoisonError};

use jiff::Timestamp;
use tokio::task::JoinSet;

use self::mirror::Mirror;
pub use self::{
    item::{Attention, Concern, Item, Key, Look, Tone},
    mirror::{Connection, Coverage},
};
use crate::cluster::Cluster;

/// Dropping it ends the watches.
pub struct Overview {
    mirror: Arc<Mutex<Mirror>>,
    _watching: JoinSet<()>,
}

impl Overview {
    /// Watches `namespaces`. With none it watches all, or the connection's own if the user may not see all.
    pub fn start(cluster: &Cluster, namespaces: Vec<String>) -> Self {
        let (mirror, mut watching) = (Arc::default(), JoinSet::new());
        watching.spawn(mirror::keep(cluster.clone(), namespaces, Arc::clone(&mirror)));
        Self { mirror, _watching: watching }
    }

    /// Rises whenever an object changes.
    pub fn version(&self) -> u64 {
        self.read(|mirror| mirror.version)
    }

    pub fn coverage(&self) -> Coverage {
        self.read(|mirror| mirror.coverage.clone())
    }

    /// While the cluster is lost, these are as they were last seen. `now` decides what has taken too long.
    pub fn items(&self, now: Timestamp) -> Vec<Item> {
        self.read(|mirror| relations::items(&mirror.objects, mirror.sync_errors.values(), now))
    }

    fn read<T>(&self, read: impl FnOnce(&Mirror) -> T) -> T {
        read(&self.mirror.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
