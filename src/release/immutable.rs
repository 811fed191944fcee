//! Changes that an update cannot make, which must be found before the migrations and not after them.

use serde_json::{Value, json};

use super::{content::Content, view::View};
use crate::{builtin, json::FieldError, manifest::Id, merge, observed::Object, quantity};

/// Checks what is about to be pinned against the children.
pub fn check(view: &View, content: &Content) -> Result<(), FieldError> {
    for (index, resource) in content.resources.iter().enumerate() {
        let id = Id::of(resource);
        let live = id.among(view.children).filter(|live| !live.is_being_deleted());
        live.and_then(|live| conflict(&as_manifest(live), resource))
            .map_or_else(|| builtin::check_types(resource), Err)
            .map_err(|error| error.within(&format!("spec.resources[{index}]")))?;
    }
    Ok(())
}

fn as_manifest(live: &Object) -> Value {
    if live.kind == "ConfigMap" {
        live.last_applied()
    } else {
        json!({"spec": live.spec::<Value>().unwrap_or_default()})
    }
}

/// Why `old` cannot be updated to `new`.
pub fn conflict(old: &Value, new: &Value) -> Option<FieldError> {
    let id = Id::of(new);
    if let Some(field) = immutable_field(old, new) {
        let cause = format!("Kubernetes cannot make this change to {id}. Undo it, rename the object, or delete it");
        return Some(FieldError::new(field, cause));
    }
    if let Some(path) = merge::retyped(&old["spec"], &plain(&new["spec"])).filter(|path| !path.is_empty()) {
        let cause =
            format!("Metacontroller cannot change its type in {id}. Remove it in one edit, and add it in the next");
        return Some(FieldError::new(format!("spec{path}"), cause));
    }
    let field = merge::misordered(old, new)?;
    let cause = format!(
        "Metacontroller would keep the order that {id} has, and add new items at the end. Rename those that must come \
         later, remove them in one edit and add them in the next, or delete the object"
    );
    Some(FieldError::new(field, cause))
}

fn immutable_field(old: &Value, new: &Value) -> Option<String> {
    let id = Id::of(new);
    let (from, to) = (&old["spec"], &new["spec"]);
    let differs = |field: &str| plain(&from[field]) != plain(&to[field]);
    // What is left out of the manifest stays as it is, or was filled in by Kubernetes.
    let set_differently = |field: &&str| !plain(&to[field]).is_null() && !from[field].is_null() && differs(field);
    let field = match (id.api_version, id.kind) {
        ("apps/v1", "Deployment" | "DaemonSet" | "ReplicaSet" | "StatefulSet") if differs("selector") => "selector",
        ("apps/v1", "StatefulSet") => {
            let policy = |spec: &Value| spec["podManagementPolicy"] == "Parallel";
            let changed = [
                ("serviceName", differs("serviceName")),
                ("podManagementPolicy", policy(from) != policy(to)),
                ("volumeClaimTemplates", claim_templates(from) != claim_templates(to)),
            ];
            changed.into_iter().find(|(_, changed)| *changed)?.0
        }
        ("v1", "Service") if from["type"] != "ExternalName" && to["type"] != "ExternalName" => {
            let is_headless = |spec: &Value| spec["clusterIP"] == "None";
            (is_headless(from) != is_headless(to) || set_differently(&"clusterIP")).then_some("clusterIP")?
        }
        ("v1", "PersistentVolumeClaim") => {
            let fixed = ["accessModes", "storageClassName", "volumeMode", "volumeName", "selector"];
            let shrinks = storage(from).zip(storage(to)).is_some_and(|(from, to)| to < from);
            fixed.into_iter().find(set_differently).or(shrinks.then_some("resources.requests.storage"))?
        }
        ("v1", "ConfigMap") if old["immutable"] == true => {
            let fields = ["data", "binaryData", "immutable"];
            return fields.into_iter().find(|field| plain(&old[field]) != plain(&new[field])).map(Into::into);
        }
        _ => return None,
    };
    Some(format!("spec.{field}"))
}

/// Without the empty values that the API server drops.
fn plain(value: &Value) -> Value {
    let value = match value {
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, field)| (key.clone(), plain(field)));
            Value::Object(fields.filter(|(_, field)| !field.is_null()).collect())
        }
        Value::Array(items) => items.iter().map(plain).collect(),
        other => other.clone(),
    };
    if value == json!({}) || value == json!([]) || value == "" { Value::Null } else { value }
}

/// Without the differences that the API server makes itself.
fn claim_templates(spec: &Value) -> Vec<Value> {
    let canonical = |template: &Value| {
        let (metadata, spec) = (&template["metadata"], &template["spec"]);
        let fields = ["accessModes", "storageClassName", "selector", "volumeName"].map(|field| plain(&spec[field]));
        let names = ["name", "labels", "annotations"].map(|field| plain(&metadata[field]));
        json!([names, fields, storage(spec), spec["volumeMode"] == "Block"])
    };
    spec["volumeClaimTemplates"].as_array().into_iter().flatten().map(canonical).collect()
}

fn storage(spec: &Value) -> Option<f64> {
    quantity::thousandths(&spec["resources"]["requests"]["storage"])
}
