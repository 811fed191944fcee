//! The kinds of children that a parent's CompositeController declares.
//!
//! Metacontroller would create a child of any kind, with its own rights, and then never see it again.

use serde::Deserialize;

use crate::observed::{Objects, Request, Text};

/// An API version, a kind, and its resource.
pub type Kind = (&'static str, &'static str, &'static str);

pub const JOB: Kind = ("batch/v1", "Job", "jobs");
pub const CONTROLLER_REVISION: Kind = ("apps/v1", "ControllerRevision", "controllerrevisions");

#[derive(Deserialize)]
struct Controller<'a> {
    #[serde(borrow)]
    spec: ControllerSpec<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ControllerSpec<'a> {
    #[serde(borrow)]
    child_resources: Vec<ChildResource<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ChildResource<'a> {
    #[serde(borrow)]
    api_version: Text<'a>,
    #[serde(borrow)]
    resource: Text<'a>,
}

pub struct Declared<'a> {
    children: Option<&'a Objects<'a>>,
    is_open: bool,
    /// As API version and kind.
    more: &'a [(String, String)],
    shipped: &'static [Kind],
    /// None for a request written by hand, which is taken to come from the shipped controller.
    listed: Option<Vec<ChildResource<'a>>>,
}

impl<'a> Declared<'a> {
    pub fn of(request: &'a Request<'a>, shipped: &'static [Kind]) -> Self {
        let controller = request.controller.and_then(|raw| serde_json::from_str::<Controller>(raw.get()).ok());
        let listed = controller.map(|controller| controller.spec.child_resources);
        Self { children: Some(&request.children), is_open: false, more: &[], shipped, listed }
    }

    /// For a check without a cluster.
    pub fn shipped(shipped: &'static [Kind], more: &'a [(String, String)]) -> Self {
        Self { children: None, is_open: false, more, shipped, listed: None }
    }

    /// For a check that cannot know the controller.
    pub fn any() -> Self {
        Self { children: None, is_open: true, more: &[], shipped: &[], listed: None }
    }

    pub fn has(&self, api_version: &str, kind: &str) -> bool {
        self.is_open
            || self.more.iter().any(|it| it.0 == api_version && it.1 == kind)
            || self.children.is_some_and(|children| children.lists(api_version, kind))
            || self.shipped.iter().any(|it| (it.0, it.1) == (api_version, kind) && self.has_resource(it.0, it.2))
    }

    pub fn has_resource(&self, api_version: &str, resource: &str) -> bool {
        match &self.listed {
            Some(listed) => listed.iter().any(|it| it.api_version == api_version && it.resource == resource),
            None => self.shipped.iter().any(|it| (it.0, it.2) == (api_version, resource)),
        }
    }

    /// Whether a related rule could name the kind.
    pub fn can_watch(&self, api_version: &str, kind: &str) -> bool {
        self.has(api_version, kind) && (self.listed.is_none() || self.resource(api_version, kind).is_some())
    }

    /// A controller lists resources, not kinds, so this tries the plurals of English.
    pub fn resource(&self, api_version: &str, kind: &str) -> Option<String> {
        let word = kind.to_lowercase();
        let plurals = [format!("{word}s"), format!("{word}es"), format!("{}ies", word.trim_end_matches('y')), word];
        plurals.into_iter().find(|plural| self.has_resource(api_version, plural))
    }
}
