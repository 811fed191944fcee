//! Describes the ConfigMaps and Secrets that a runner uses: whether each is there, and which version it has.

use k8s_openapi::api::core::v1::Volume;

use crate::{api::stack::Runner, wire::observed::Objects};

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

    pub(crate) fn resource(self) -> &'static str {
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
    /// The one key that is used, if not all are.
    pub key: Option<&'a str>,
    optional: bool,
    /// Whether its content is among the inputs that are saved for a destroy.
    pub(crate) saved: bool,
    /// The field of the spec that names it.
    pub field: &'static str,
}

impl<'a> Reference<'a> {
    pub(crate) fn new(kind: Kind, name: &'a str, field: &'static str) -> Self {
        Self { kind, name, key: None, optional: false, saved: false, field }
    }

    fn optional(self, optional: Option<bool>) -> Self {
        Self { optional: optional.unwrap_or(false), ..self }
    }

    pub(crate) fn with_key(self, key: &'a str) -> Self {
        Self { key: Some(key), ..self }
    }

    /// Why a runner could not use it, in sentences.
    pub(crate) fn lack(self, related: &Objects) -> Option<String> {
        let Self { name, field, .. } = self;
        let kind = self.kind.name();
        match (related.find("v1", kind, name), self.key) {
            _ if self.optional => None,
            (None, _) => Some(format!("{kind} {name} does not exist. Create it, or change {field}.")),
            (Some(found), Some(key)) if !found.has_key(key) => {
                Some(format!("{kind} {name} has no key {key}. Add it, or change {field}."))
            }
            _ => None,
        }
    }

    /// Its version, and not its content: the server reads no Secret, and a value that is changed and changed back while
    /// a runner reads it must not look untouched.
    pub(crate) fn version(self, related: &Objects) -> String {
        match related.find("v1", self.kind.name(), self.name) {
            Some(found) => format!("{}/{}", found.metadata.uid, found.metadata.resource_version),
            None => String::new(),
        }
    }

    pub(crate) fn saved(self) -> Self {
        Self { saved: true, ..self }
    }
}

/// Those that the runner's Pod takes as variables or as volumes.
pub(crate) fn of_pod(runner: &Runner) -> Vec<Reference<'_>> {
    let mut all = Vec::new();
    in_environment(runner, &mut all);
    for volume in &runner.volumes {
        in_volume(volume, &mut all);
    }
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
