//! Pairs a manifest that the journal's state calls for with the child that it is for, if that exists.

use serde_json::Value;

use super::observe::{Mark, View};
use crate::wire::{id::Id, observed::Object};

pub(super) struct Planned<'a> {
    pub id: Id<'a>,
    pub manifest: &'a Value,
    pub child: Option<&'a Object<'a>>,
    pub mark: Mark,
    /// The child is ahead of this manifest, and must not be taken back to it.
    pub stays: bool,
    /// An autoscaler in the same plan targets it.
    pub has_autoscaler: bool,
}

impl<'a> Planned<'a> {
    pub(super) fn new(view: &'a View, manifest: &'a Value, mark: Mark) -> Self {
        let id = Id::of(manifest);
        Self { id, manifest, child: id.among(view.children), mark, stays: false, has_autoscaler: false }
    }
}
