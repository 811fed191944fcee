//! Defines the part of a Release's spec that names a Helm chart and its values.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::api::{stack::Source, verbatim::open_object};

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Chart {
    /// A Helm repository (`https://…`), or the folder of an OCI registry that holds the chart (`oci://…`).
    pub repository: String,
    /// The chart's name in the repository.
    pub name: String,
    /// A version, or a range such as `^2.1`. The default is the latest. A range is looked up again at each `interval`.
    pub version: String,
    /// Talks to OCI registries without TLS.
    pub plain_http: bool,
    /// The chart's files, in place of `repository`. Later entries are laid over earlier ones.
    #[schemars(length(max = 100))]
    pub sources: Vec<Source>,
    /// The chart's folder, or its archive, among the sources. The default is the top.
    pub path: String,
    /// The chart's `.Release.Name`. The default is the Release's name. It cannot be changed later.
    pub release_name: String,
    /// Values. They win over `valuesFrom`.
    #[schemars(schema_with = "open_object")]
    pub values: Map<String, Value>,
    /// More values. Later entries win.
    #[schemars(length(max = 100))]
    pub values_from: Vec<ValuesFrom>,
    /// As Helm's `--wait`: the post hooks wait until the objects are healthy. The Release is Ready only then, either way.
    pub wait: bool,
    /// Whether to Create the missing CRDs of the chart's `crds` folder (the default), to Update them too, or to Skip them.
    pub crds: Crds,
    /// As Helm's `--skip-schema-validation`.
    pub skip_schema_validation: bool,
    /// Annotations for objects of the chart, such as `terrace.dev/ready-when`, where its values offer no place for them.
    #[schemars(length(max = 100))]
    pub annotate: Vec<Annotate>,
}

/// Annotations for the chart's objects and hooks of one kind. It is part of a pin's stored format too.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Annotate {
    /// The objects' kind, such as `Service`.
    pub kind: String,
    /// The object's name. The default is every object of the kind.
    #[serde(default)]
    pub name: String,
    /// They win over the chart's own.
    pub annotations: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum Crds {
    #[default]
    Create,
    Update,
    Skip,
}

/// One layer of values.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "[has(self.file), has(self.secret), has(self.configMap), has(self.stack)].exists_one(given, given)",
    "message": "give exactly one of file, secret, configMap and stack",
}]))]
pub struct ValuesFrom {
    /// A file of values, relative to the top of `sources`.
    pub file: Option<String>,
    /// A key of a Secret.
    pub secret: Option<ValuesKey>,
    /// A key of a ConfigMap.
    pub config_map: Option<ValuesKey>,
    /// A Stack's outputs, with their types. The Release also needs that Stack.
    pub stack: Option<ValuesOfStack>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ValuesKey {
    /// The object's name.
    pub name: String,
    /// The key. The default is `values.yaml`.
    #[serde(default = "values_yaml")]
    pub key: String,
    /// A place among the values, such as `db.password`, that gets the key's text. Without it, the key holds a file of values.
    #[serde(default)]
    pub path: String,
}

fn values_yaml() -> String {
    "values.yaml".into()
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ValuesOfStack {
    /// The Stack's name, in this namespace.
    pub name: String,
    /// Each output with its place among the values, such as `db.host`. Empty means every output, under its own name.
    #[serde(default)]
    pub outputs: BTreeMap<String, String>,
}

impl Chart {
    /// The Stacks whose outputs are among the values.
    pub fn stacks(&self) -> impl Iterator<Item = &ValuesOfStack> {
        self.values_from.iter().filter_map(|entry| entry.stack.as_ref())
    }

    /// Whether it says where the chart is. One that was adopted from Helm need not, until it is to change.
    pub fn has_origin(&self) -> bool {
        !self.repository.is_empty() || !self.sources.is_empty()
    }

    pub fn follows_repository(&self) -> bool {
        self.sources.iter().any(|source| source.repository.is_some())
    }

    /// Whether the same spec may give another chart tomorrow, as a branch or a range of versions does.
    pub fn can_move(&self) -> bool {
        let is_commit = |reference: &str| reference.len() >= 40 && reference.chars().all(|c| c.is_ascii_hexdigit());
        let moves = |source: &Source| {
            source.module.is_some() || source.git.as_ref().is_some_and(|git| !is_commit(&git.reference))
        };
        self.sources.iter().any(moves) || (!self.repository.is_empty() && !is_exact(&self.version))
    }
}

/// Whether it is one whole version, such as `v1.2.3-rc.1`.
fn is_exact(version: &str) -> bool {
    let numbers = version.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
    // This is not `semver`, which refuses the leading zeros of a chart that is versioned by date.
    let parts: Vec<&str> = numbers.split('.').collect();
    parts.len() == 3 && parts.iter().all(|part| part.parse::<u64>().is_ok()) && !version.contains([' ', ',', '|'])
}

/// The keys of a place among the values. A backslash keeps the next character, so `a\.b.c` has the keys `a.b` and `c`.
pub fn keys_of(path: &str) -> Vec<String> {
    let (mut keys, mut key) = (Vec::new(), String::new());
    let mut characters = path.chars();
    while let Some(character) = characters.next() {
        match character {
            '.' => keys.push(std::mem::take(&mut key)),
            '\\' => key.extend(characters.next()),
            other => key.push(other),
        }
    }
    keys.push(key);
    keys
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_version_stands_still() {
        for version in ["1.2.3", "v1.2.3", "1.2.3-rc.1", "1.2.3+build", "2026.01.05"] {
            assert!(is_exact(version), "{version}");
        }
        for version in ["", "1.2", "^1.2.3", "1.2.x", ">=1.2.3", "1.2.3 - 2.0.0", "1.2.3-0 || 2.0.0", "*"] {
            assert!(!is_exact(version), "{version}");
        }
    }

    #[test]
    fn a_backslash_keeps_a_dot_in_a_key() {
        assert_eq!(keys_of(r"annotations.example\.com/host"), ["annotations", "example.com/host"]);
    }
}
