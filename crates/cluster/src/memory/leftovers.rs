//! Finds the children of a parent that is gone. They keep its `controller-uid`, so its successor does not get them.

use std::{collections::BTreeSet, fmt};

use anyhow::Context;
use kube::{
    Api, ResourceExt,
    api::{ApiResource, DynamicObject, ListParams},
    core::GroupVersion,
};
use terrace_core::{
    api::names,
    wire::{id::Id, kinds},
};

use crate::cluster::{Cluster, plain};

/// The label by which Metacontroller adopts an object that has no controller.
pub(super) const HOLDER_LABEL: &str = "controller-uid";

#[derive(Clone)]
pub(super) struct Found {
    pub(super) api: Api<DynamicObject>,
    pub(super) kind: ApiResource,
    pub(super) object: DynamicObject,
}

impl Found {
    pub(super) fn id(&self) -> Id<'_> {
        let name = self.object.metadata.name.as_deref().unwrap_or_default();
        Id { api_version: &self.kind.api_version, kind: &self.kind.kind, name }
    }

    pub(super) fn is_held_by(&self, parent: &DynamicObject) -> bool {
        self.object.labels().get(HOLDER_LABEL) == parent.metadata.uid.as_ref()
    }

    /// Whether nothing controls it. The garbage collector may not yet have noticed that an earlier `kind` `name` is
    /// gone.
    pub(super) fn is_free(&self, kind: &str, name: &str) -> bool {
        let mut controllers = self.object.owner_references().iter().filter(|owner| owner.controller == Some(true));
        self.object.metadata.deletion_timestamp.is_none() && controllers.all(|it| it.kind == kind && it.name == name)
    }

    /// The [`names::life`] in the mark that a Release has given it.
    pub(super) fn marked_by(&self) -> Option<&str> {
        let (_, rest) = self.object.annotations().get(names::REVISION_ANNOTATION)?.split_once('@')?;
        rest.split('/').next()
    }
}

impl fmt::Display for Found {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id().fmt(f)
    }
}

pub(super) fn resource((api_version, kind, plural): kinds::Kind) -> anyhow::Result<ApiResource> {
    Ok(ApiResource::from_gvk_with_plural(&api_version.parse::<GroupVersion>()?.with_kind(kind), plural))
}

/// The objects of one kind in the namespace that have the labels of `selector`.
pub(super) async fn list(cluster: &Cluster, kind: ApiResource, selector: &str) -> anyhow::Result<Vec<Found>> {
    let api = Api::<DynamicObject>::namespaced_with(cluster.client.clone(), &cluster.namespace, &kind);
    let listed = api.list(&ListParams::default().labels(selector)).await;
    let listed = listed.map_err(plain).with_context(|| format!("cannot list the {}", kind.plural))?;
    Ok(listed.into_iter().map(|object| Found { api: api.clone(), kind: kind.clone(), object }).collect())
}

/// What `parent` lists in `spec.resources`.
pub(super) fn listed_in(parent: &DynamicObject) -> BTreeSet<Id<'_>> {
    parent.data["spec"]["resources"].as_array().into_iter().flatten().map(Id::of).collect()
}

/// Whatever has been some parent's child, among the `shipped` kinds and those of the `listed` objects.
pub(super) async fn children(
    cluster: &Cluster,
    shipped: &[kinds::Kind],
    listed: &BTreeSet<Id<'_>>,
) -> anyhow::Result<Vec<Found>> {
    let mut kinds: Vec<ApiResource> = shipped.iter().copied().map(resource).collect::<anyhow::Result<_>>()?;
    for id in listed {
        if kinds.iter().all(|known| known.api_version != id.api_version || known.kind != id.kind) {
            kinds.push(cluster.discover(*id).await?);
        }
    }
    let mut all = Vec::new();
    for kind in kinds {
        all.extend(list(cluster, kind, HOLDER_LABEL).await?);
    }
    Ok(all)
}
