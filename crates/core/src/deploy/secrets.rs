//! Reads the entries of Secrets, to hide them and to compare them.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use super::world::Host;
use crate::api::release::tasks::Address;

/// Does nothing for an object that is no Secret.
pub(super) fn hide_secret(host: &impl Host, object: &Value) {
    for (key, value) in secret_data(object) {
        host.hide(&key, &String::from_utf8_lossy(&value).into());
    }
}

/// The keys and texts under one field of a Secret or a ConfigMap.
pub(super) fn entries<'a>(object: &'a Value, field: &str) -> impl Iterator<Item = (String, &'a str)> {
    object[field]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| (key.clone(), value.as_str().unwrap_or_default()))
}

/// The entries of a Secret, as the API server would store them. Any other object has none.
pub(super) fn secret_data(object: &Value) -> BTreeMap<String, Vec<u8>> {
    if object["kind"] != "Secret" || object["apiVersion"] != "v1" {
        return BTreeMap::new();
    }
    // Go's decoder passes over line ends.
    let decoded = entries(object, "data").map(|(key, text)| {
        (key, BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")).unwrap_or_else(|_| text.into()))
    });
    decoded.chain(entries(object, "stringData").map(|(key, text)| (key, text.into()))).collect()
}

/// The keys of `live` to which `manifest` gives another value, each as `secret/key`.
pub(super) fn changed_secrets(live: &Value, manifest: &Value) -> Vec<String> {
    let (before, name) = (secret_data(live), Address::of(manifest).name);
    let changed =
        secret_data(manifest).into_iter().filter(|(key, value)| before.get(key).is_some_and(|old| old != value));
    changed.map(|(key, _)| format!("{name}/{key}")).collect()
}
