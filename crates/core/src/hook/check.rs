//! Checks a request's parent, and the children and related rules that a reconciler answers with.
//!
//! Metacontroller writes whatever it is given, with its own rights. So every response passes through here first.

use std::collections::BTreeSet;

use crate::{
    api::{API_VERSION, names, settings::Settings},
    manifest,
    text::json::FieldError,
    wire::{
        child::{Child, Header},
        kinds::Declared,
        observed::Object,
        related::Rules,
    },
};

/// The kinds that Terrace itself relies on, beside the operator's.
const OWN_RELATED: [(&str, &str); 9] = [
    ("batch/v1", "jobs"),
    ("apps/v1", "controllerrevisions"),
    ("v1", "configmaps"),
    ("v1", "secrets"),
    ("v1", "serviceaccounts"),
    ("v1", "namespaces"),
    ("v1", "resourcequotas"),
    (API_VERSION, "stacks"),
    (API_VERSION, "releases"),
];

/// The kinds that may have their Namespace as a second owner: a Release's claims and journal, and a Repository's Stacks.
const MAY_OUTLIVE_PARENT: [&str; 3] = ["PersistentVolumeClaim", "ControllerRevision", "Stack"];

/// Names are made from these, and a rule without a namespace would search the whole cluster.
pub(super) fn parent(parent: &Object, is_namespaced: bool) -> Result<(), FieldError> {
    let metadata = &parent.metadata;
    let (field, cause) = if !names::is_object_name(&metadata.name) {
        ("name", "not a legal name for an object")
    } else if !is_namespaced && !metadata.namespace.is_empty() {
        ("namespace", "this kind has none")
    } else if is_namespaced && !names::is_dns_label(&metadata.namespace) {
        ("namespace", "missing, or not a legal name for a namespace")
    } else if metadata.uid.is_empty() {
        ("uid", "missing")
    } else {
        return Ok(());
    };
    Err(FieldError::new(format!("parent.metadata.{field}"), cause))
}

pub(super) fn children(children: &[Child], parent: &Object, namespace: &str, kinds: &Declared) -> Result<(), String> {
    let mut seen = BTreeSet::new();
    for (index, child) in children.iter().enumerate() {
        let Header { api_version, kind, metadata } = &child.header;
        let fault =
            if !kinds.has(api_version, kind) {
                "is of a kind that the controller does not declare"
            } else if namespace != place_of(&child.header, parent) {
                "is not in its parent's namespace"
            } else if !names::is_object_name(&metadata.name) || !seen.insert((api_version, kind, &metadata.name)) {
                "has an illegal or repeated name"
            } else if !metadata
                .labels
                .iter()
                .all(|(key, value)| names::is_metadata_key(key) && names::is_label_value(value))
            {
                "has an illegal label"
            } else if metadata.labels.get("controller-uid").is_some_and(|uid| parent.metadata.uid != **uid) {
                "has another parent's controller-uid"
            } else if metadata.owner_references.as_ref().is_some_and(|owners| {
                !MAY_OUTLIVE_PARENT.contains(&kind.as_str()) || !manifest::is_namespace_owner(owners)
            }) || metadata.generate_name.is_some()
                || metadata.resource_version.is_some()
            {
                "has metadata that only Kubernetes or Metacontroller may set"
            } else {
                continue;
            };
        return Err(format!("children[{index}] {fault}"));
    }
    Ok(())
}

/// A cluster-scoped parent may also make the Namespace itself.
fn place_of<'a>(Header { api_version, kind, metadata }: &'a Header, parent: &Object) -> &'a str {
    let is_namespace = api_version == "v1" && kind == "Namespace" && parent.metadata.namespace.is_empty();
    if is_namespace { &metadata.name } else { &metadata.namespace }
}

pub(super) fn rules(rules: &Rules, namespace: &str, kinds: &Declared, settings: &Settings) -> Result<(), String> {
    for (index, rule) in rules.iter().enumerate() {
        let listed = OWN_RELATED.contains(&(&rule.api_version, &rule.resource))
            || kinds.has_resource(&rule.api_version, &rule.resource)
            || settings
                .related_kinds
                .iter()
                .any(|kind| kind.api_version == rule.api_version && kind.resource == rule.resource);
        if !listed || (namespace != rule.namespace && rule.resource != "namespaces") {
            return Err(format!("relatedResources[{index}] names an unlisted kind or another namespace"));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn fault(edit: impl Fn(&mut Value)) -> Result<(), String> {
        let parent = r#"{"apiVersion": "x/v1", "kind": "X", "metadata": {"name": "p", "namespace": "ns", "uid": "u"}}"#;
        let mut job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "a", "namespace": "ns"}});
        let first = Child::new(&job).unwrap();
        job["metadata"]["name"] = "b".into();
        edit(&mut job);
        let request = format!(r#"{{"parent": {parent}}}"#);
        let request: crate::wire::observed::Request = serde_json::from_str(&request).unwrap();
        children(
            &[first, Child::new(&job).unwrap()],
            &request.parent,
            "ns",
            &Declared::of(&request, &[crate::wire::kinds::JOB]),
        )
    }

    #[test]
    fn a_child_that_could_reach_beyond_its_parent_is_refused() {
        assert_eq!(fault(|_| {}), Ok(()));
        for (pointer, value, cause) in [
            ("/kind", json!("ClusterRoleBinding"), "does not declare"),
            ("/apiVersion", json!("batch/v2"), "does not declare"),
            ("/metadata/namespace", json!("kube-system"), "namespace"),
            ("/metadata/name", json!("a"), "repeated name"),
            ("/metadata", json!({"name": "b", "namespace": "ns", "labels": {"a": "b c"}}), "illegal label"),
            ("/metadata", json!({"name": "b", "namespace": "ns", "labels": {"controller-uid": "v"}}), "controller-uid"),
            ("/metadata", json!({"name": "b", "namespace": "ns", "ownerReferences": []}), "only Kubernetes"),
        ] {
            let message = fault(|job| *job.pointer_mut(pointer).unwrap() = value.clone()).unwrap_err();
            assert!(message.starts_with("children[1] ") && message.contains(cause), "{message}");
        }
    }
}
