//! Compares a live object with a new one, apart from what must differ between any two objects.

use serde_json::{Value, json};

use crate::{hints::patch, trial::Origin};

/// The API server picks these where the manifest does not.
const ALLOCATED: [&str; 4] = ["clusterIP", "clusterIPs", "nodePort", "healthCheckNodePort"];
/// Metacontroller keeps the live order of these, which means nothing to Kubernetes.
const UNORDERED: [&str; 6] = ["env", "imagePullSecrets", "ports", "secrets", "volumeMounts", "volumes"];

/// The first place where they differ.
pub fn difference(live: &Value, fresh: &Value, manifest: &Value, origin: Origin) -> Option<String> {
    // An adopted claim keeps what its manifest leaves out: a refusal could only be answered by deleting the data.
    let mut kept = live.clone();
    let keeps_all = origin == Origin::Adopted && manifest["kind"] == "PersistentVolumeClaim";
    patch(&mut kept, manifest);
    // An adopted workload keeps a count that its manifest leaves out, since an autoscaler may have set it.
    let mut expected = if keeps_all { kept } else { fresh.clone() };
    if origin == Origin::Adopted && manifest["spec"]["replicas"].is_null() && live["spec"]["replicas"].is_number() {
        expected["spec"]["replicas"] = live["spec"]["replicas"].clone();
    }
    let [live, fresh] = [live, &expected].map(|object| {
        let mut object = object.clone();
        let metadata = object["metadata"].take();
        // The labels and annotations of an adopted object are those by which another tool can take it back.
        if origin == Origin::Applied {
            object["metadata"] = json!({"labels": metadata["labels"], "annotations": metadata["annotations"]});
        }
        for field in ["apiVersion", "kind", "status"] {
            object[field] = Value::Null;
        }
        normalise(&mut object, &manifest.to_string());
        object
    });
    first_difference("", &live, &fresh)
}

fn is_bookkeeping(key: &str) -> bool {
    ["terrace.dev/release", "terrace.dev/revision", "terrace.dev/migrated-to", "controller-uid"].contains(&key)
        || key.starts_with("metacontroller.k8s.io/")
        || key == "deprecated.daemonset.template.generation"
}

fn normalise(value: &mut Value, manifest: &str) {
    match value {
        Value::Object(fields) => fields.retain(|name, field| {
            normalise(field, manifest);
            let is_named = |text: &str| manifest.contains(text.trim_matches(['[', ']']));
            let is_headless = field.to_string().contains("None");
            if ALLOCATED.contains(&&**name) && !is_headless && !is_named(&format!("\"{}", name.trim_end_matches('s'))) {
                *field = "allocated".into();
            }
            // One variable can refer to another only if that comes first.
            let has_reference = field.to_string().contains("$(");
            if let Some(items) = field.as_array_mut().filter(|_| UNORDERED.contains(&&**name) && !has_reference) {
                items.sort_by_key(Value::to_string);
            }
            let is_empty = ["metadata", "labels", "annotations"].contains(&&**name) && *field == json!({});
            !field.is_null() && !is_empty && !is_bookkeeping(name)
        }),
        Value::Array(items) => items.iter_mut().for_each(|item| normalise(item, manifest)),
        _ => {}
    }
}

fn first_difference(place: &str, live: &Value, fresh: &Value) -> Option<String> {
    match (live, fresh) {
        _ if live == fresh => None,
        (Value::Object(one), Value::Object(other)) => {
            let mut names = one.keys().chain(other.keys());
            names.find_map(|name| first_difference(&format!("{place}/{name}"), &live[name], &fresh[name]))
        }
        (Value::Array(one), Value::Array(other)) if one.len() == other.len() => {
            (0..one.len()).find_map(|index| first_difference(&format!("{place}/{index}"), &one[index], &other[index]))
        }
        _ => Some(format!("{place} is {live}, and in a new object {fresh}")),
    }
}
