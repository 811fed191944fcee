//! Tracks the other objects that a Stack uses: which to ask for, which are missing, and which version each has.

use k8s_openapi::api::core::v1::Volume;

use super::{flux, validate::validate};
use crate::{
    api::{
        API_VERSION, names,
        settings::Settings,
        stack::{Runner, StackSpec},
    },
    wire::{
        observed::{Object, Objects},
        related::Rules,
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    ConfigMap,
    Secret,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::ConfigMap => "ConfigMap",
            Self::Secret => "Secret",
        }
    }

    fn resource(self) -> &'static str {
        match self {
            Self::ConfigMap => "configmaps",
            Self::Secret => "secrets",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Reference<'a> {
    pub kind: Kind,
    pub name: &'a str,
    key: Option<&'a str>,
    optional: bool,
    /// Whether its content is among the inputs that are saved for a destroy.
    saved: bool,
    field: &'static str,
}

impl<'a> Reference<'a> {
    fn new(kind: Kind, name: &'a str, field: &'static str) -> Self {
        Self { kind, name, key: None, optional: false, saved: false, field }
    }

    fn optional(self, optional: Option<bool>) -> Self {
        Self { optional: optional.unwrap_or(false), ..self }
    }

    fn saved(self) -> Self {
        Self { saved: true, ..self }
    }
}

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
    in_environment(&spec.runner, &mut all);
    for volume in &spec.runner.volumes {
        in_volume(volume, &mut all);
    }
    all.retain(|reference| !reference.name.is_empty());
    all
}

fn in_environment<'a>(runner: &'a Runner, all: &mut Vec<Reference<'a>>) {
    for from in runner.env.iter().filter_map(|entry| entry.value_from.as_ref()) {
        let secret = from.secret_key_ref.iter().map(|to| (Kind::Secret, &to.name, &to.key, to.optional));
        let map = from.config_map_key_ref.iter().map(|to| (Kind::ConfigMap, &to.name, &to.key, to.optional));
        all.extend(secret.chain(map).map(|(kind, name, key, optional)| Reference {
            key: Some(key),
            ..Reference::new(kind, name, "spec.runner.env").optional(optional)
        }));
    }
    for from in &runner.env_from {
        let secret = from.secret_ref.iter().map(|to| (Kind::Secret, &to.name, to.optional));
        let map = from.config_map_ref.iter().map(|to| (Kind::ConfigMap, &to.name, to.optional));
        let found = secret.chain(map);
        all.extend(
            found.map(|(kind, name, optional)| Reference::new(kind, name, "spec.runner.envFrom").optional(optional)),
        );
    }
}

fn in_volume<'a>(volume: &'a Volume, all: &mut Vec<Reference<'a>>) {
    let mut add = |kind, name, optional| all.push(Reference::new(kind, name, "spec.runner.volumes").optional(optional));
    if let Some(secret) = &volume.secret {
        add(Kind::Secret, secret.secret_name.as_deref().unwrap_or_default(), secret.optional);
    }
    if let Some(map) = &volume.config_map {
        add(Kind::ConfigMap, &map.name, map.optional);
    }
    for source in volume.projected.iter().flat_map(|projected| projected.sources.iter().flatten()) {
        if let Some(secret) = &source.secret {
            add(Kind::Secret, &secret.name, secret.optional);
        }
        if let Some(map) = &source.config_map {
            add(Kind::ConfigMap, &map.name, map.optional);
        }
    }
}

/// The first thing that a run needs and does not find. With `inputs_are_saved`, it needs only its credentials.
pub fn missing(spec: &StackSpec, related: &Objects, inputs_are_saved: bool) -> Option<String> {
    let account = &spec.runner.service_account_name;
    if related.find("v1", "ServiceAccount", account).is_none() {
        return Some(format!(
            "ServiceAccount {account} does not exist. Apply manifests/runner in this namespace, or set spec.runner.serviceAccountName."
        ));
    }
    if let Some(missing) = flux::missing(spec, related).filter(|_| !inputs_are_saved) {
        return Some(missing);
    }
    let mut required =
        of(spec).into_iter().filter(|used| !used.optional).filter(|used| !(inputs_are_saved && used.saved));
    required.find_map(|Reference { kind, name, key, field, .. }| {
        let kind = kind.name();
        match (related.find("v1", kind, name), key) {
            (None, _) => Some(format!("{kind} {name} does not exist. Create it, or change {field}.")),
            (Some(found), Some(key)) if !found.has_key(key) => {
                Some(format!("{kind} {name} has no key {key}. Add it, or change {field}."))
            }
            _ => None,
        }
    })
}

/// The version of each ConfigMap and Secret in use.
///
/// Versions, not content: the server reads no Secret, and a value that is changed and changed back while a run reads it
/// must not look untouched.
pub fn versions(spec: &StackSpec, related: &Objects) -> Vec<String> {
    let version = |reference: Reference| match related.find("v1", reference.kind.name(), reference.name) {
        Some(found) => format!("{}/{}", found.metadata.uid, found.metadata.resource_version),
        None => String::new(),
    };
    of(spec).into_iter().map(version).collect()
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
    for source in flux::sources(&spec) {
        if let Some(kind) = settings.related_kind(flux::API_VERSION, source.kind.name()) {
            rules.named(&kind.api_version, &kind.resource, namespace, &source.name);
        }
    }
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
