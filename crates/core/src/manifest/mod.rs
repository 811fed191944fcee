//! Checks the manifests that users give as children, and builds those that keep an existing child as it is.

pub mod builtin;
pub(crate) mod edit;
pub(crate) mod indexed;
pub mod merge;
pub(crate) mod reordering;
pub(crate) mod stored_form;

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{
    api::{
        names,
        verbatim::{MOST_RESOURCES, drop_nulls},
    },
    text::{self, json::FieldError},
    wire::{
        child::Child,
        id::Id,
        kinds::Declared,
        observed::{Escaped, Object, Objects},
    },
};

/// All of an object's annotations may hold 256 KiB, and Metacontroller copies the manifest into one of them.
const MOST_BYTES: usize = 250 * 1024;
const SET_BY_OTHERS: [&str; 6] =
    ["ownerReferences", "generateName", "resourceVersion", "uid", "managedFields", "deletionTimestamp"];
pub const LAST_APPLIED: &str = "metacontroller.k8s.io/last-applied-configuration";
const RESERVED_ANNOTATIONS: [&str; 2] = [names::REVISION_ANNOTATION, LAST_APPLIED];

pub fn annotation<'a>(manifest: &'a Value, key: &str) -> Option<&'a str> {
    manifest["metadata"]["annotations"][key].as_str()
}

/// Checks `spec.resources`, with `more` on each, and returns them without what the API server would drop.
pub fn clean_all(
    mut resources: Vec<Value>,
    namespace: &str,
    kinds: &Declared,
    more: impl Fn(&Value) -> Result<(), FieldError>,
) -> Result<Vec<Value>, FieldError> {
    if resources.len() > MOST_RESOURCES {
        return Err(FieldError::new("spec.resources", format!("at most {MOST_RESOURCES} are allowed")));
    }
    let mut seen = BTreeSet::new();
    for (index, manifest) in resources.iter_mut().enumerate() {
        drop_idle_nulls(manifest);
        let checked = more(manifest).and_then(|()| clean(manifest, namespace, kinds));
        let id = Id::of(manifest);
        let repeated = || FieldError::new("metadata.name", format!("{id} is already in the list"));
        let checked = checked.and_then(|()| seen.insert(id).then_some(()).ok_or_else(repeated));
        checked.map_err(|error| error.within(&format!("spec.resources[{index}]")))?;
    }
    Ok(resources)
}

/// A `null` means something among a Stack's variables, and may in a custom kind, as in a chart's values.
pub(crate) fn drop_idle_nulls(manifest: &mut Value) {
    let group = Id::of(manifest).api_version.rsplit_once('/').map_or("", |(group, _)| group);
    let open: &[&str] = match group {
        "terrace.dev" => &["/spec/vars", "/spec/resources", "/spec/chart/values"],
        _ if group.contains('.') && !group.ends_with(".k8s.io") => &["/spec"],
        _ => &[],
    };
    let spared: Vec<_> = open.iter().filter_map(|path| Some((path, manifest.pointer(path)?.clone()))).collect();
    drop_nulls(manifest);
    for (path, whole) in spared {
        if let Some(place) = manifest.pointer_mut(path) {
            *place = whole;
        }
    }
}

/// Checks one manifest, and takes out what the API server would drop.
pub(crate) fn clean(manifest: &mut Value, namespace: &str, kinds: &Declared) -> Result<(), FieldError> {
    let id = Id::of(manifest);
    let refuse = |field: &str, cause: &str| Err(FieldError::new(field, cause));
    if id.api_version.is_empty() || id.kind.is_empty() {
        return refuse("", "expected a manifest, with an apiVersion and a kind");
    }
    if !kinds.has(id.api_version, id.kind) {
        let kind = text::shorten(&format!("{} in {}", id.kind, id.api_version), 200);
        return refuse("kind", &format!("the controller does not declare {kind}. An operator can add it"));
    }
    check_metadata(&manifest["metadata"], namespace).map_err(|error| error.within("metadata"))?;
    if id.is_core("Service") && !names::is_dns_label(id.name) {
        return refuse("metadata.name", "a Service's name has no dots, and at most 63 characters");
    }
    // The exact size takes a serialisation, which few manifests are large enough to need.
    let size = (2 * most_stored_size(manifest) > MOST_BYTES)
        .then(|| stored_size(manifest) + stored_size(&manifest["metadata"]["annotations"]));
    if let Some(size) = size.filter(|size| *size > MOST_BYTES) {
        let cause = format!("{} KiB is too large: Metacontroller can keep 250 KiB of one object", size.div_ceil(1024));
        return refuse("", &cause);
    }
    remove(manifest, &["status"]);
    remove(&mut manifest["metadata"], &["namespace", "creationTimestamp", "generation", "selfLink"]);
    merge::check_keys(manifest)
}

fn check_metadata(metadata: &Value, namespace: &str) -> Result<(), FieldError> {
    if let Some(field) = SET_BY_OTHERS.into_iter().find(|field| metadata.get(field).is_some()) {
        return Err(FieldError::new(field, "not allowed: Kubernetes or Metacontroller sets it"));
    }
    if !metadata["name"].as_str().is_some_and(names::is_object_name) {
        return Err(FieldError::new("name", "missing, or not a legal name for an object"));
    }
    if metadata.get("namespace").is_some_and(|own| own != namespace && own != "") {
        return Err(FieldError::new("namespace", format!("must be {namespace}, or left out")));
    }
    check_labels(&metadata["labels"]).map_err(|error| error.within("labels"))?;
    check_annotations(&metadata["annotations"]).map_err(|error| error.within("annotations"))
}

pub(crate) fn check_annotations(annotations: &Value) -> Result<(), FieldError> {
    check_strings(annotations, |key, _| RESERVED_ANNOTATIONS.contains(&key).then_some("not allowed: it is set for you"))
}

pub(crate) fn check_labels(labels: &Value) -> Result<(), FieldError> {
    check_strings(labels, label_fault)
}

fn label_fault(key: &str, value: &str) -> Option<&'static str> {
    let reserved = (key == "controller-uid").then_some("not allowed: Metacontroller finds its children by it");
    reserved.or((!names::is_label_value(value)).then_some("not a legal value for a label"))
}

pub(crate) fn check_strings(map: &Value, fault: impl Fn(&str, &str) -> Option<&'static str>) -> Result<(), FieldError> {
    if !map.is_null() && !map.is_object() {
        return Err(FieldError::new("", "expected a map of strings"));
    }
    for (key, value) in map.as_object().into_iter().flatten() {
        if let Some(cause) = entry_fault(key, value, &fault) {
            return Err(FieldError::new(format!("[{}]", text::shorten(key, 320)), cause));
        }
    }
    Ok(())
}

fn entry_fault(key: &str, value: &Value, fault: impl Fn(&str, &str) -> Option<&'static str>) -> Option<&'static str> {
    match value.as_str() {
        None => Some("expected a string: put the value in quotes"),
        Some(_) if !names::is_metadata_key(key) => Some("not a legal key"),
        Some(value) => fault(key, value),
    }
}

/// The length of Go's JSON, which spends six bytes on each `<`, `>` and `&`.
fn stored_size(value: &Value) -> usize {
    let text = value.to_string();
    text.len() + 5 * text.bytes().filter(|byte| b"<>&".contains(byte)).count()
}

/// At least [`stored_size`]: an escape takes six bytes, and a number at most 24.
fn most_stored_size(value: &Value) -> usize {
    match value {
        Value::Object(fields) => {
            fields.iter().fold(2, |sum, (key, field)| sum + 6 * key.len() + 4 + most_stored_size(field))
        }
        Value::Array(items) => items.iter().fold(2, |sum, item| sum + 1 + most_stored_size(item)),
        Value::String(text) => 6 * text.len() + 2,
        _ => 24,
    }
}

fn remove(object: &mut Value, fields: &[&str]) {
    if let Some(object) = object.as_object_mut() {
        object.retain(|key, _| !fields.contains(&key.as_str()));
    }
}

/// What keeps a child as it is: the manifest that was last applied to it.
///
/// That may come from an earlier parent, or from whoever can edit the child, so what could not be sent is left out.
pub fn kept(child: &Object) -> Value {
    sendable(child, child.last_applied())
}

fn sendable(child: &Object, mut manifest: Value) -> Value {
    let id = Id::observed(child);
    if Id::of(&manifest) != id {
        return stub(child);
    }
    let metadata = &mut manifest["metadata"];
    let outlives_parent = (id.is_claim() || id.kind == "Stack") && is_namespace_owner(&metadata["ownerReferences"]);
    remove(metadata, &SET_BY_OTHERS[usize::from(outlives_parent)..]);
    remove(metadata, &["namespace"]);
    if !child.metadata.namespace.is_empty() {
        metadata["namespace"] = (*child.metadata.namespace).into();
    }
    if let Some(labels) = metadata.get_mut("labels").and_then(Value::as_object_mut) {
        labels.retain(|key, value| entry_fault(key, value, label_fault).is_none());
    }
    if metadata["labels"].as_object().is_none_or(serde_json::Map::is_empty) {
        remove(metadata, &["labels"]);
    }
    manifest
}

/// What keeps a child of a kind that is never updated.
pub(crate) fn stub(child: &Object) -> Value {
    let id = Id::observed(child);
    let mut manifest = json!({"apiVersion": id.api_version, "kind": id.kind, "metadata": {"name": id.name}});
    if !child.metadata.namespace.is_empty() {
        manifest["metadata"]["namespace"] = (*child.metadata.namespace).into();
    }
    manifest
}

/// The Namespace that is the second owner of the children that outlive `parent`.
///
/// Metacontroller merges owner references by name, so it must not have the parent's. The other two cannot be deleted.
pub fn keeper_name<'a>(parent: &str, namespace: &'a str) -> &'a str {
    [namespace, "default"].into_iter().find(|name| *name != parent).unwrap_or("kube-system")
}

/// The `ownerReferences` that name that Namespace, once it is in view.
pub(crate) fn keeper(parent: &Object, related: &Objects) -> Option<Value> {
    let keeper = related.find("v1", "Namespace", keeper_name(parent.name(), &parent.metadata.namespace))?;
    Some(json!([{"apiVersion": "v1", "kind": "Namespace", "name": keeper.name(), "uid": *keeper.metadata.uid}]))
}

/// Whether `owners` is the one kind of owner reference that a child may be given: a Namespace, which keeps it alive.
pub(crate) fn is_namespace_owner(owners: &Value) -> bool {
    matches!(owners.as_array().map(Vec::as_slice), Some([owner])
        if owner["apiVersion"] == "v1" && owner["kind"] == "Namespace" && owner.get("controller").is_none())
}

/// Like [`kept`], but with the values that the child has now, so that Metacontroller puts no hand edit back.
pub(crate) fn left_alone(child: &Object) -> Value {
    let mut manifest = kept(child);
    if child.kind == "Secret" {
        return manifest;
    }
    for (field, live) in [("spec", child.spec()), ("data", child.data()), ("binaryData", child.binary_data())] {
        if let (Some(applied), Ok(live)) = (manifest.get_mut(field), live) {
            merge::follow(applied, &live);
        }
    }
    manifest
}

/// What keeps a Job as it is, whatever admission made of it when it was created.
///
/// Most of a Job's spec is immutable, so an update that put a rewritten image back would be refused, and with it the
/// change of `suspend` that starts the Job. That one field stays as Terrace last set it.
pub(crate) fn kept_job(job: &Object) -> Value {
    let mut manifest = kept(job);
    if let (Some(applied), Ok(mut live)) = (manifest.get_mut("spec"), job.spec::<serde_json::Map<_, _>>()) {
        live.extend(applied.get("suspend").map(|own| ("suspend".to_string(), own.clone())));
        merge::follow(applied, &Value::Object(live));
    }
    manifest
}

/// The same as a child. A Job that admission has left alone, as most are, is spared the building of its spec.
pub(crate) fn kept_job_child(job: &Object) -> Result<Child, FieldError> {
    let text = job.metadata.annotations.last_applied.and_then(Escaped::text).unwrap_or_default();
    match job.split_if_spec_holds(&text) {
        Some((head, spec)) if Id::of(&head) == Id::observed(job) && head["metadata"].is_object() => {
            Child::with_spec(&sendable(job, head), spec)
        }
        _ => Child::new(&kept_job(job)),
    }
}

/// Who holds the name, if it is not `parent`: a phrase such as `belongs to Release shop`.
pub(crate) fn other_holder(object: &Object, parent: &Object) -> Option<String> {
    match object.controller() {
        Some(owner) if owner.uid == parent.metadata.uid => None,
        Some(owner) => Some(format!("belongs to {} {}", owner.kind, owner.name)),
        None => Some("was made by someone else".into()),
    }
}

/// The object that has this name and is not the parent's, with whose it is.
pub fn foreign<'a>(
    id: Id,
    parent: &Object,
    children: &Objects,
    related: &'a Objects<'a>,
) -> Option<(&'a Object<'a>, String)> {
    let object = id.among(related).filter(|_| id.among(children).is_none())?;
    Some((object, other_holder(object, parent)?))
}

/// What a person can do about an object that has the name of one of `parent`'s resources.
pub(crate) fn remedy_for_name(object: &Object, parent: &Object) -> String {
    if object.controller().is_some() {
        "Remove it there, or rename it in spec.resources".into()
    } else {
        format!("Label it controller-uid={} to hand it over, or delete it", parent.metadata.uid)
    }
}

/// A service account, and the binding that gives it the cluster role `role` in its namespace.
pub(crate) fn identity(name: &str, role: &str, namespace: &str) -> [Value; 2] {
    [
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}}),
        json!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "RoleBinding",
            "metadata": {"name": name},
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": namespace}],
        }),
    ]
}
