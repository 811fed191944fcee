//! Gives a restored Environment back its namespace and what it had in it.

use anyhow::Context;
use k8s_openapi::api::core::v1::Namespace;
use kube::{
    Api, ResourceExt,
    api::{ApiResource, DynamicObject, ListParams},
};
use serde_json::json;
use terrace_core::{
    api::names,
    environment::{self, validate::IDENTITY},
};

use super::{
    leftovers::{self, Found, HOLDER_LABEL},
    task::{Effect, Task},
    writes::Write,
};
use crate::{
    cluster::{Cluster, plain},
    refusal::Refusal,
    target::{Kind, Target},
};

/// The Environment that the namespace is labelled for. Whoever may not list Environments has none to confirm.
pub(super) async fn of_namespace(cluster: &Cluster) -> Option<DynamicObject> {
    let listed = cluster.parents(Kind::Environment).list(&ListParams::default()).await.ok()?;
    listed.into_iter().find(|it| environment::namespace_for(&it.name_any(), &it.data["spec"]) == cluster.namespace)
}

pub(super) async fn task(cluster: &Cluster, parent: &DynamicObject) -> anyhow::Result<Option<Task>> {
    let name = parent.name_any();
    let place = environment::namespace_for(&name, &parent.data["spec"]);
    let target = Target { kind: Kind::Environment, name: name.clone() };
    if place != cluster.namespace {
        return Err(Refusal::InOtherNamespace { target, namespace: place }.into());
    }
    if parent.metadata.deletion_timestamp.is_some() {
        return Ok(None);
    }
    let kinds: Vec<_> = environment::CHILD_KINDS.iter().copied().filter(|(_, kind, _)| *kind != "Namespace").collect();
    let mut objects = leftovers::children(cluster, &kinds, &leftovers::listed_in(parent)).await?;
    objects.extend(namespace(cluster).await?);
    // A namespace that was borrowed has the Environment's label too, but has never had its `controller-uid`.
    objects.retain(|found| {
        let labels = found.object.labels();
        labels.get(names::ENVIRONMENT_LABEL) == Some(&names::label_value(&name))
            && labels.contains_key(HOLDER_LABEL)
            && !found.is_held_by(parent)
            && found.object.owner_references().iter().all(|owner| owner.controller != Some(true))
    });
    // The Environment would remove a child that its spec does not list, and so destroy a Stack.
    let listed = leftovers::listed_in(parent);
    let is_wanted =
        |it: &Found| listed.contains(&it.id()) || IDENTITY.contains(&it.id()) || it.kind.kind == "Namespace";
    let (objects, unlisted): (Vec<Found>, Vec<Found>) = objects.into_iter().partition(is_wanted);
    if objects.is_empty() {
        return Ok(None);
    }
    let named = |objects: &[Found]| objects.iter().rev().map(Found::to_string).collect();
    let effect = Effect::OwnsAgain { objects: named(&objects), unlisted: named(&unlisted) };
    let label = json!({"labels": {HOLDER_LABEL: parent.uid()}});
    Ok(Some(Task {
        target,
        effect,
        writes: objects.into_iter().map(|it| Write::Metadata(it, label.clone())).collect(),
    }))
}

async fn namespace(cluster: &Cluster) -> anyhow::Result<Option<Found>> {
    let kind = ApiResource::erase::<Namespace>(&());
    let api = Api::<DynamicObject>::all_with(cluster.client.clone(), &kind);
    let found = api.get_opt(&cluster.namespace).await.map_err(plain).context("cannot read the Namespace")?;
    Ok(found.map(|object| Found { api, kind, object }))
}
