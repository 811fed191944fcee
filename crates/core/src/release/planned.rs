//! Pairs a manifest that the journal's state calls for with the child that it is for, if that exists.

use std::cell::OnceCell;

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
    pub content: OnceCell<Value>,
}

impl<'a> Planned<'a> {
    pub(super) fn new(view: &'a View, manifest: &'a Value, mark: Mark) -> Self {
        let id = Id::of(manifest);
        Self {
            id,
            manifest,
            child: id.among(view.children),
            mark,
            stays: false,
            has_autoscaler: false,
            content: OnceCell::new(),
        }
    }

    /// The child's content, which is decoded only once. It is null if there is no child.
    pub(super) fn live(&self) -> &Value {
        self.content.get_or_init(|| self.child.map(Object::content).unwrap_or_default())
    }
}
