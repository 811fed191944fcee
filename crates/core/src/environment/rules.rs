//! Lists the related objects that an Environment asks Metacontroller for.

use super::{
    namespace_of,
    validate::{IDENTITY, uses_deployer},
};
use crate::{
    api::{API_VERSION, environment::EnvironmentSpec, names, release::DEPLOYER},
    wire::{id::Id, kinds::Declared, observed::Object, related::Rules},
};

/// The labels of what holds a state: the `kubernetes` backend's Secrets, and rescued ones.
pub(crate) const STATE_LABELS: [(&str, &str); 2] = [("tfstate", "true"), (names::ROLE_LABEL, names::RESCUE_ROLE)];

/// Metacontroller caches these by generation, so they depend on the spec, the name and the deletion alone.
pub(crate) fn rules(parent: &Object, kinds: &Declared) -> Rules {
    let (namespace, spec) = (&namespace_of(parent), parent.spec::<EnvironmentSpec>().ok());
    let mut rules = Rules::default();
    rules.named("v1", "namespaces", "", namespace);
    // Metacontroller says nothing when a child's name is taken, so each is also asked for by name.
    let listed = spec.iter().flat_map(|spec| &spec.resources).map(Id::of).filter(|id| !id.is_core("Namespace"));
    let has_deployer = spec.iter().flat_map(|spec| &spec.resources).any(uses_deployer);
    let deployer = IDENTITY.map(|part| Id { name: DEPLOYER, ..part }).into_iter().filter(|_| has_deployer);
    for id in IDENTITY.into_iter().chain(deployer).chain(listed) {
        if let Some(resource) = kinds.resource(id.api_version, id.kind) {
            rules.named(id.api_version, &resource, namespace, id.name);
        }
    }
    if parent.is_being_deleted() || spec.is_some_and(|spec| spec.ttl.is_some_and(|ttl| !ttl.is_zero())) {
        rules.all(API_VERSION, "stacks", namespace);
        for label in STATE_LABELS {
            rules.labelled("v1", "secrets", namespace, label);
        }
        rules.labelled("v1", "configmaps", namespace, (names::HOLDS_STATE_LABEL, "true"));
    }
    rules
}
