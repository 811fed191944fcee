//! Finds the Secrets and ConfigMaps without which a Pod cannot start.

use std::collections::BTreeSet;

use serde_json::Value;

pub(super) fn secrets<'a>(manifests: impl Iterator<Item = &'a Value>) -> BTreeSet<&'a str> {
    required(manifests, &["secret", "secretRef", "secretKeyRef"])
}

pub(super) fn config_maps<'a>(manifests: impl Iterator<Item = &'a Value>) -> BTreeSet<&'a str> {
    required(manifests, &["configMap", "configMapRef", "configMapKeyRef"])
}

/// The names in each of `fields`, wherever it is, unless it is optional.
fn required<'a>(manifests: impl Iterator<Item = &'a Value>, fields: &[&str]) -> BTreeSet<&'a str> {
    let (mut names, mut unvisited) = (BTreeSet::new(), manifests.collect::<Vec<_>>());
    while let Some(value) = unvisited.pop() {
        unvisited.extend(value.as_array().into_iter().flatten());
        for (key, field) in value.as_object().into_iter().flatten() {
            if fields.contains(&key.as_str()) && field["optional"] != true {
                names.extend(field["name"].as_str().or(field["secretName"].as_str()));
            }
            unvisited.push(field);
        }
    }
    names
}
