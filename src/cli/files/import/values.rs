//! Rewrites what a Release would understand otherwise than the API server does, so that it keeps its meaning.

use std::collections::HashMap;

use serde_json::Value;
use terrace_core::wire::id::Id;

use super::warnings::Warnings;

/// The fields of Kubernetes' own kinds that are maps of strings.
const TEXT_MAPS: [&str; 9] = [
    "annotations",
    "binaryData",
    "data",
    "labels",
    "matchLabels",
    "nodeSelector",
    "options",
    "stringData",
    "volumeAttributes",
];
const QUANTITY_MAPS: [&str; 4] = ["hard", "limits", "overhead", "requests"];

/// A template often leaves a key without a value. In a map of strings or of quantities, the API server then stores
/// the key with an empty value, whereas a Release would drop it.
pub(crate) fn fill_empty_entries(object: &mut Value) {
    let id = Id::of(object);
    let is_service = id.is_core("Service");
    let is_built_in = !id.api_version.contains('.') || id.api_version.starts_with("networking.k8s.io/");
    if let Some(selector) = object.pointer_mut("/spec/selector").filter(|_| is_service) {
        fill(selector, "");
    }
    fill_maps_under(if is_built_in { object } else { &mut object["metadata"] });
}

fn fill_maps_under(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            for (name, field) in fields {
                if TEXT_MAPS.contains(&name.as_str()) {
                    fill(field, "");
                } else if QUANTITY_MAPS.contains(&name.as_str()) {
                    fill(field, "0");
                } else {
                    fill_maps_under(field);
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(fill_maps_under),
        _ => {}
    }
}

fn fill(map: &mut Value, empty: &str) {
    let values = map.as_object_mut().into_iter().flat_map(|map| map.values_mut());
    values.filter(|value| value.is_null()).for_each(|value| *value = empty.into());
}

/// Kubernetes takes the last of two variables with one name, and Metacontroller cannot keep both.
pub(crate) fn drop_overridden_variables(id: Id, value: &mut Value, warnings: &mut Warnings) {
    if let Some(env) = value.get_mut("env").and_then(Value::as_array_mut) {
        *env = without_overridden(id, env, warnings);
    }
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|it| drop_overridden_variables(id, it, warnings)),
        Value::Array(items) => items.iter_mut().for_each(|it| drop_overridden_variables(id, it, warnings)),
        _ => {}
    }
}

fn without_overridden(id: Id, env: &[Value], warnings: &mut Warnings) -> Vec<Value> {
    let mut positions: HashMap<&str, Vec<usize>> = HashMap::new();
    for (position, name) in env.iter().enumerate().filter_map(|(at, entry)| Some((at, entry["name"].as_str()?))) {
        positions.entry(name).or_default().push(position);
    }
    // Entries that are all the same can stay.
    positions.retain(|_, namesakes| namesakes.iter().any(|at| env[*at] != env[namesakes[0]]));

    let mut kept = Vec::new();
    for (position, entry) in env.iter().enumerate() {
        let name = entry["name"].as_str().unwrap_or_default();
        let Some(&[.., last]) = positions.get(name).map(Vec::as_slice).filter(|it| it.last() != Some(&position)) else {
            kept.push(entry.clone());
            continue;
        };
        let refers = |it: &Value| it["value"].as_str().is_some_and(|text| text.contains(&format!("$({name})")));
        let is_used = env[position + 1..=last].iter().any(refers);
        let more = if is_used { " Another variable refers to it, and its value will change: mend that." } else { "" };
        warnings.about(id, format!("sets {name} twice, and the last is kept.{more}"));
    }
    kept
}
