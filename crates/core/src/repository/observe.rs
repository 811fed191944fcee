//! Reads what a request says about a Repository. Any part of it may be stale, each by a different amount.

use jiff::Timestamp;

use super::{
    followers::{self, Follower},
    validate::validate,
};
use crate::{
    api::{
        API_VERSION, names,
        repository::{self, Index, PartKind, Pulls, RepositorySpec},
        settings::Settings,
    },
    inputs::indexes::{Indexes, guarded_text},
    text::json::FieldError,
    wire::observed::{BareStatus, Object, Objects, Request},
};

pub(super) struct View<'a> {
    pub parent: &'a Object<'a>,
    pub children: &'a Objects<'a>,
    pub related: &'a Objects<'a>,
    pub settings: &'a Settings,
    pub now: Timestamp,
    pub previous: BareStatus<'a>,
    pub spec: Result<RepositorySpec, FieldError>,
    /// It has only this Repository's.
    pub indexes: Indexes,
    /// There are none until the watcher has looked at the repository that the spec names.
    pub pulls: Option<Pulls>,
    pub followers: Vec<Follower<'a>>,
}

impl<'a> View<'a> {
    pub(super) fn observe(request: &'a Request<'a>, settings: &'a Settings, now: Timestamp) -> Self {
        let (parent, related, name) = (&request.parent, &request.related, request.parent.name());
        let spec = parent.spec().and_then(|spec| validate(&spec, name).map(|()| spec));
        let text = related.find("v1", "ConfigMap", &names::pulls(name)).and_then(|map| guarded_text(map, Pulls::KEY));
        let pulls = text.and_then(|text| repository::parse::<Pulls>(&text).ok());
        Self {
            parent,
            children: &request.children,
            related,
            settings,
            now,
            previous: parent.status().unwrap_or_default(),
            indexes: Indexes::in_view([name], related),
            pulls: pulls.filter(|pulls| spec.as_ref().is_ok_and(|spec| spec.url == pulls.url)),
            spec,
            followers: followers::of(name, related),
        }
    }

    pub(super) fn name(&self) -> &'a str {
        self.parent.name()
    }

    pub(super) fn namespace(&self) -> &'a str {
        &self.parent.metadata.namespace
    }

    /// The index, if it is of the repository that the spec names.
    pub(super) fn index(&self) -> Option<&Index> {
        self.indexes.get(self.name()).filter(|index| self.spec.as_ref().is_ok_and(|spec| spec.url == index.url))
    }

    /// The Stack of this name that the Repository has made.
    pub(super) fn own_stack(&self, name: &str) -> Option<&'a Object<'a>> {
        self.children.find(API_VERSION, "Stack", name)
    }

    pub(super) fn following_stack(&self, name: &str) -> Option<&Follower<'a>> {
        self.followers.iter().find(|follower| follower.kind == PartKind::Stack && follower.name() == name)
    }
}
