//! Gives each Stack, Release and Environment the label of its namespace's shard, as a DecoratorController's hook.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    api::{environment::EnvironmentSpec, names},
    environment,
    wire::{
        controller::Spec,
        observed::{Object, Objects, or_default},
        related::Rules,
    },
};

const CONTROLLERS: &str = "metacontroller.k8s.io/v1alpha1";

/// A DecoratorController calls the parent `object` when it syncs, and `parent` when it asks for rules.
#[derive(Deserialize)]
pub(crate) struct Request<'a> {
    #[serde(borrow)]
    pub object: Option<Object<'a>>,
    #[serde(borrow)]
    pub parent: Option<Object<'a>>,
    #[serde(borrow, default, deserialize_with = "or_default")]
    pub related: Objects<'a>,
}

fn namespace_of(parent: &Object) -> String {
    if parent.kind == "Environment" { environment::namespace_of(parent) } else { parent.metadata.namespace.to_string() }
}

pub(crate) fn rules(parent: &Object) -> Rules {
    let mut rules = Rules::default();
    rules.named("v1", "namespaces", "", &namespace_of(parent));
    rules.labelled(CONTROLLERS, "compositecontrollers", "", (names::ROLE_LABEL, names::SHARD_ROLE));
    rules
}

pub(crate) fn answer(parent: &Object, related: &Objects) -> Value {
    let label = parent.label(names::SHARD_LABEL);
    match choose(parent, related).filter(|shard| label.as_deref() != Some(shard) && !parent.is_being_deleted()) {
        // Metacontroller drops an update that meets a newer status, and that status does not wake this controller.
        Some(shard) => json!({"labels": {names::SHARD_LABEL: shard}, "resyncAfterSeconds": 1}),
        None => json!({}),
    }
}

/// Nothing, while too little is in view.
fn choose(parent: &Object, related: &Objects) -> Option<String> {
    let namespace = namespace_of(parent);
    let pinned = match related.find("v1", "Namespace", &namespace) {
        Some(found) => found.label(names::SHARD_LABEL).map(|name| name.to_string()),
        None if parent.kind == "Environment" => pinned_in_spec(parent),
        None => return None,
    };
    let read = |controller: &Object| {
        let name = controller.spec::<Spec>().ok()?.shard()?.to_string();
        Some((name, controller.label(names::DRAIN_LABEL).is_some_and(|value| value == "true")))
    };
    let shards: Vec<(String, bool)> = related.of_kind(CONTROLLERS, "CompositeController").filter_map(read).collect();
    // Shards are installed and removed one object at a time. Without `main`, those that happen to be there would get everything.
    shards.iter().find(|(name, _)| name == names::MAIN_SHARD)?;
    // Each namespace draws a number for each shard, and goes to the highest. So a shard that comes or goes moves only its own.
    let rank = |(name, is_draining): &(String, bool)| {
        let draw = (!is_draining).then(|| names::digest([&namespace, name], 16));
        (pinned.as_ref() == Some(name), draw, name == names::MAIN_SHARD)
    };
    shards.into_iter().max_by_key(rank).map(|(name, _)| name)
}

/// An Environment's Namespace does not exist until a shard has served it.
fn pinned_in_spec(environment: &Object) -> Option<String> {
    environment.spec::<EnvironmentSpec>().ok()?.namespace.labels.remove(names::SHARD_LABEL)
}
