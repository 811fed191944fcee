//! Reads the CompositeController that a request comes from.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::observed::{Raw, Request};
use crate::api::names;

/// The type of a status check that marks a child kind as one that Metacontroller only watches.
///
/// `manifests/overlays/large` declares Secrets in that way, and says why. Metacontroller reads status checks only for
/// rolling updates.
const ONLY_WATCHED: &str = "TerraceOnlyWatches";

#[derive(Deserialize)]
pub(crate) struct Controller {
    #[serde(default)]
    metadata: Metadata,
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Spec {
    #[serde(default)]
    parent_resource: ParentResource,
    child_resources: Vec<ChildResource>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ParentResource {
    label_selector: Selector,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Selector {
    match_labels: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ChildResource {
    pub api_version: String,
    pub resource: String,
    #[serde(default)]
    update_strategy: serde_json::Value,
}

impl Spec {
    /// The shard whose parents it selects.
    pub(crate) fn shard(&self) -> Option<&str> {
        self.parent_resource.label_selector.match_labels.get(names::SHARD_LABEL).map(String::as_str)
    }
}

impl ChildResource {
    fn is_only_watched(&self) -> bool {
        self.update_strategy["statusChecks"]["conditions"][0]["type"] == ONLY_WATCHED
    }
}

impl Controller {
    /// A request that was written by hand may have none.
    pub(crate) fn read(raw: Option<Raw>) -> Option<Self> {
        serde_json::from_str(raw?.get()).ok()
    }

    /// It is read only if it is one of those for a large cluster, which spares all other requests the time.
    pub(crate) fn of_large_cluster(request: &Request) -> Option<Self> {
        let is_marked = |raw: &Raw| raw.get().contains(names::SHARD_LABEL) || raw.get().contains(ONLY_WATCHED);
        Self::read(request.controller.filter(is_marked))
    }

    pub(crate) fn name(&self) -> &str {
        &self.metadata.name
    }

    pub(crate) fn shard(&self) -> Option<&str> {
        self.spec.shard()
    }

    /// The kinds of which a parent may have children.
    pub(crate) fn into_children(self) -> Vec<ChildResource> {
        self.spec.child_resources.into_iter().filter(|child| !child.is_only_watched()).collect()
    }

    /// Whether a kind is declared only so that it is watched from the start.
    pub(crate) fn only_watches(&self, api_version: &str, kind: &str) -> bool {
        let is_it = |child: &&ChildResource| {
            child.api_version == api_version
                && child.resource.strip_suffix('s').is_some_and(|it| it.eq_ignore_ascii_case(kind))
        };
        let mut entries = self.spec.child_resources.iter().filter(is_it).peekable();
        entries.peek().is_some() && entries.all(ChildResource::is_only_watched)
    }
}
