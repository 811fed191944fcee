//! Takes the secret values out of a request, before it is saved or shown.

use serde_json::{Value, json};
use terrace_core::{api::names::SHARD_LABEL, hook::Route};

/// Its children and its related objects.
pub(crate) fn objects(request: &mut Value) -> impl Iterator<Item = &mut Value> {
    let sections = request.as_object_mut().into_iter().flatten();
    let sections = sections.filter(|(key, _)| *key == "children" || *key == "related").map(|(_, kinds)| kinds);
    let kinds = sections.filter_map(Value::as_object_mut).flat_map(|kinds| kinds.values_mut());
    kinds.filter_map(Value::as_object_mut).flat_map(|objects| objects.values_mut())
}

pub(crate) fn retain(value: Option<&mut Value>, keeps: impl Fn(&str) -> bool) {
    if let Some(fields) = value.and_then(Value::as_object_mut) {
        fields.retain(|key, _| keeps(key));
    }
}

/// A Release with a runner may have Secrets among its resources, and an Environment may have such a Release.
pub(crate) fn blank_written_secrets(parent: &mut Value) {
    fn blank(value: &mut Value) -> bool {
        let is_secret = value["kind"] == "Secret";
        for field in ["data", "stringData"].into_iter().filter(|_| is_secret) {
            let entries = value.get_mut(field).and_then(Value::as_object_mut).into_iter().flatten();
            entries.for_each(|(_, entry)| *entry = "".into());
        }
        let resources = value.pointer_mut("/spec/resources").and_then(Value::as_array_mut).into_iter().flatten();
        resources.fold(is_secret, |has_any, resource| blank(resource) | has_any)
    }
    if blank(parent) {
        // kubectl and Metacontroller each keep a copy of the spec in an annotation.
        retain(parent.pointer_mut("/metadata/annotations"), |key| !key.ends_with("/last-applied-configuration"));
    }
}

pub(crate) fn redacted(mut request: Value, route: Route) -> Value {
    for secret in objects(&mut request).filter(|object| object["kind"] == "Secret") {
        retain(Some(secret), |key| ["apiVersion", "kind", "metadata", "type", "data"].contains(&key));
        // Many tools copy a Secret into an annotation of their own, so only Terrace's stay.
        retain(secret.pointer_mut("/metadata/annotations"), |key| key.starts_with("terrace.dev/"));
        if let Some(data) = secret.get_mut("data") {
            *data = data.as_object().into_iter().flatten().map(|(key, _)| (key.clone(), Value::from(""))).collect();
        }
    }
    blank_written_secrets(&mut request["parent"]);
    objects(&mut request).filter(|object| object["kind"] == "Release").for_each(blank_written_secrets);
    // The URLs at which the controller calls the server may have credentials in them.
    let is_shard =
        request["controller"]["spec"]["parentResource"]["labelSelector"]["matchLabels"][SHARD_LABEL].is_string();
    retain(request.get_mut("controller"), |key| key == "spec" || (is_shard && key == "metadata"));
    retain(request.pointer_mut("/controller/metadata"), |key| key == "name");
    retain(request.pointer_mut("/controller/spec"), |key| {
        key == "childResources" || (is_shard && key == "parentResource")
    });
    // A golden file says by its shape which route it is for.
    match route {
        Route::Customize => retain(Some(&mut request), |key| key == "controller" || key == "parent"),
        _ if request["children"].is_null() => request["children"] = json!({}),
        _ => {}
    }
    if route == Route::Finalize {
        request["finalizing"] = true.into();
    }
    request
}
