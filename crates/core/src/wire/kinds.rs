//! Says which kinds of children a parent's CompositeController declares.
//!
//! Metacontroller would create a child of any kind, with its own rights, and then never see it again.

use std::cell::OnceCell;

use super::{
    controller::{ChildResource, Controller},
    observed::{Objects, Raw, Request},
};

/// An API version, a kind, and its resource.
pub type Kind = (&'static str, &'static str, &'static str);

pub const JOB: Kind = ("batch/v1", "Job", "jobs");
pub const CONTROLLER_REVISION: Kind = ("apps/v1", "ControllerRevision", "controllerrevisions");

pub struct Declared<'a> {
    children: Option<&'a Objects<'a>>,
    is_open: bool,
    /// As API version and kind.
    more: &'a [(String, String)],
    shipped: &'static [Kind],
    controller: Option<Raw<'a>>,
    /// Few syncs need it, since the keys of the children say the same.
    listed: OnceCell<Option<Vec<ChildResource>>>,
}

impl<'a> Declared<'a> {
    pub fn of(request: &'a Request<'a>, shipped: &'static [Kind]) -> Self {
        Self { children: Some(&request.children), controller: request.controller, ..Self::shipped(shipped, &[]) }
    }

    /// For a check without a cluster.
    pub fn shipped(shipped: &'static [Kind], more: &'a [(String, String)]) -> Self {
        Self { children: None, is_open: false, more, shipped, controller: None, listed: OnceCell::new() }
    }

    /// For a check that cannot know the controller.
    pub fn any() -> Self {
        Self { is_open: true, ..Self::shipped(&[], &[]) }
    }

    /// None for a request written by hand, which is taken to come from the shipped controller.
    fn listed(&self) -> Option<&[ChildResource]> {
        self.listed.get_or_init(|| Controller::read(self.controller).map(Controller::into_children)).as_deref()
    }

    pub fn has(&self, api_version: &str, kind: &str) -> bool {
        self.is_open
            || self.more.iter().any(|it| it.0 == api_version && it.1 == kind)
            || self.children.is_some_and(|children| children.lists(api_version, kind))
            || self.shipped.iter().any(|it| (it.0, it.1) == (api_version, kind) && self.has_resource(it.0, it.2))
    }

    pub(crate) fn has_resource(&self, api_version: &str, resource: &str) -> bool {
        match self.listed() {
            Some(listed) => listed.iter().any(|it| it.api_version == api_version && it.resource == resource),
            None => self.shipped.iter().any(|it| (it.0, it.2) == (api_version, resource)),
        }
    }

    /// Whether a related rule could name the kind.
    pub(crate) fn can_watch(&self, api_version: &str, kind: &str) -> bool {
        self.has(api_version, kind) && (self.listed().is_none() || self.resource(api_version, kind).is_some())
    }

    /// A controller lists resources, not kinds, so this tries the plurals of English.
    pub fn resource(&self, api_version: &str, kind: &str) -> Option<String> {
        let word = kind.to_lowercase();
        let plurals = [format!("{word}s"), format!("{word}es"), format!("{}ies", word.trim_end_matches('y')), word];
        plurals.into_iter().find(|plural| self.has_resource(api_version, plural))
    }
}
