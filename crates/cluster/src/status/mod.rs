//! Reads how things stand, as a tree: Environments and Repositories, their Stacks and Releases, and the workloads below those.
//!
//! What the user may not list is left out with a note, and is no error.

mod entry;
mod repository;
mod scope;
mod tree;
mod workload;
mod world;

use jiff::Timestamp;
use serde::Serialize;

pub use self::{
    entry::{Entry, HelmRelease, SyncError},
    scope::{Named, Scope, WorkloadKind},
};
use self::{tree::Tree, world::Reader};
use crate::cluster::Cluster;

#[derive(Serialize)]
pub struct Report {
    pub items: Vec<Entry>,
    /// What could not be seen, each in a sentence.
    pub notes: Vec<String>,
}

/// `now` decides which of Metacontroller's errors are too old to show.
pub async fn read(cluster: &Cluster, scope: &Scope, now: Timestamp) -> anyhow::Result<Report> {
    let mut reader = Reader::new(cluster);
    let items = if let Scope::One(named) = scope {
        let object = reader.one(named).await?;
        vec![Tree::new(&reader.world, now).chosen(&object)]
    } else {
        reader.all((*scope == Scope::Namespace).then_some(&cluster.namespace)).await?;
        Tree::new(&reader.world, now).roots()
    };
    Ok(Report { items, notes: reader.notes.into_iter().map(|note| note.text).collect() })
}
