//! Tracks the other objects that a Stack uses: which to ask for, which are missing, and which version each has.

use super::validate::validate;
use crate::{
    api::{API_VERSION, names, settings::Settings, stack::StackSpec},
    inputs::{
        flux, indexes,
        references::{Kind, Reference, of_pod},
    },
    job::provider_cache::Claim,
    wire::{
        observed::{Object, Objects},
        related::Rules,
    },
};

pub fn of(spec: &StackSpec) -> Vec<Reference<'_>> {
    use Kind::{ConfigMap, Secret};
    let mut all = Vec::new();
    for map in spec.sources.iter().filter_map(|source| source.config_map.as_ref()) {
        all.push(Reference::new(ConfigMap, &map.name, "spec.sources").saved());
    }
    for entry in &spec.vars_from {
        all.extend(entry.secret.iter().map(|secret| Reference::new(Secret, &secret.name, "spec.varsFrom").saved()));
        all.extend(entry.config_map.iter().map(|map| Reference::new(ConfigMap, &map.name, "spec.varsFrom").saved()));
    }
    all.extend(spec.credentials.iter().map(|entry| Reference::new(Secret, &entry.secret_name, "spec.credentials")));
    all.push(Reference::new(Secret, &spec.backend.secret_name, "spec.backend"));
    all.extend(of_pod(&spec.runner));
    all.retain(|reference| !reference.name.is_empty());
    all
}

/// The first thing that a run needs and does not find. With `inputs_are_saved`, it needs only its credentials.
pub fn missing(spec: &StackSpec, related: &Objects, inputs_are_saved: bool) -> Option<String> {
    let account = &spec.runner.service_account_name;
    if related.find("v1", "ServiceAccount", account).is_none() {
        return Some(format!(
            "ServiceAccount {account} does not exist. Apply manifests/runner in this namespace, or set spec.runner.serviceAccountName."
        ));
    }
    if let Err(cause) = Claim::of(&spec.runner, related) {
        return Some(cause);
    }
    if let Some(missing) = flux::missing(&spec.sources, related).filter(|_| !inputs_are_saved) {
        return Some(missing);
    }
    of(spec).into_iter().filter(|used| !(inputs_are_saved && used.saved)).find_map(|used| used.lack(related))
}

/// The version of each ConfigMap and Secret in use.
pub fn versions(spec: &StackSpec, related: &Objects) -> Vec<String> {
    of(spec).into_iter().map(|used| used.version(related)).collect()
}

/// Metacontroller caches these by generation, so they depend on the spec, the name and the deletion alone.
pub fn rules(parent: &Object, settings: &Settings) -> Rules {
    let (name, namespace) = (parent.name(), &*parent.metadata.namespace);
    let mut rules = Rules::default();
    rules.named("v1", "configmaps", namespace, &names::record(name));
    rules.named("v1", "secrets", namespace, &names::outputs_secret(name));
    if settings.related_kind("v1", "Pod").is_some() {
        rules.labelled("v1", "pods", namespace, (names::STACK_LABEL, &names::label_value(name)));
    }
    if parent.label(names::ENVIRONMENT_LABEL).is_some() {
        rules.all("v1", "resourcequotas", namespace);
    }
    if parent.is_being_deleted() {
        rules.named("v1", "namespaces", "", namespace);
    }
    let Some(spec) = parent.spec::<StackSpec>().ok().filter(|spec| validate(spec, name, settings).is_ok()) else {
        // No run can start, so only what is in view can show that a deletion has something to destroy.
        if parent.is_being_deleted() {
            rules.named("v1", "secrets", namespace, &names::inputs_secret(name));
        }
        return rules;
    };
    rules.named("v1", "serviceaccounts", namespace, &spec.runner.service_account_name);
    for reference in of(&spec) {
        rules.named("v1", reference.kind.resource(), namespace, reference.name);
    }
    for source in flux::sources(&spec.sources) {
        if let Some(kind) = settings.related_kind(flux::API_VERSION, source.kind.name()) {
            rules.named(&kind.api_version, &kind.resource, namespace, &source.name);
        }
    }
    indexes::ask_for(&mut rules, namespace, &spec.sources);
    for output in &spec.outputs {
        rules.named("v1", "secrets", namespace, &output.secret_name);
    }
    for upstream in spec.vars_from.iter().filter_map(|entry| entry.stack.as_ref()) {
        rules.named("v1", "secrets", namespace, &names::outputs_secret(&upstream.name));
    }
    for upstream in spec.upstream() {
        rules.named(API_VERSION, "stacks", namespace, upstream);
    }
    for wait in &spec.wait_for {
        if let Some(kind) = settings.related_kind(&wait.api_version, &wait.kind) {
            rules.named(&kind.api_version, &kind.resource, namespace, &wait.name);
        }
    }
    if let Some(queue) = &spec.queue {
        rules.labelled("apps/v1", "controllerrevisions", namespace, (names::QUEUE_LABEL, &queue.name));
    }
    if parent.is_being_deleted() && !spec.hooks.after_apply.is_empty() {
        super::receipts::ask_for_orphans(&mut rules, parent);
    }
    if super::run::claim::is_destroying(&spec, parent.is_being_deleted()) {
        rules.all(API_VERSION, "stacks", namespace);
        rules.all(API_VERSION, "releases", namespace);
        rules.named("v1", "secrets", namespace, &names::inputs_secret(name));
    }
    rules
}

/// The Secrets of outputs that the spec asks for.
pub(crate) fn output_secrets(name: &str, spec: &StackSpec) -> Vec<String> {
    [names::outputs_secret(name)]
        .into_iter()
        .chain(spec.outputs.iter().map(|output| output.secret_name.clone()))
        .collect()
}
