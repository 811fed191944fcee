//! Removes the fields of Kubernetes' own kinds that would outlast the manifest which led to them.
//!
//! The API server fills in a default only where a field is empty, so one that was derived from another field stays when
//! that field changes. `tests/fields` finds these by trying every field of every declared kind.

use serde_json::{Value, json};

use crate::{
    release::{
        content::CONTAINER_LISTS,
        pod_template::{pod_mut, template},
    },
    wire::id::Id,
};

const HANDLERS: &[&str] = &["exec", "grpc", "httpGet", "sleep", "tcpSocket"];
const VALUE_SOURCES: &[&str] = &["configMapKeyRef", "fieldRef", "fileKeyRef", "resourceFieldRef", "secretKeyRef"];

/// Removes what the API server would refuse beside the fields of `wanted`.
pub(crate) fn remove_clashes(merged: &mut Value, wanted: &Value) {
    let id = Id::of(wanted);
    let Some(spec) = merged.get_mut("spec") else { return };
    match (id.api_version, id.kind) {
        ("apps/v1", "Deployment") if wanted["spec"]["strategy"]["type"] == "Recreate" => {
            remove_unless_wanted(spec, &wanted["spec"], &["strategy"], "rollingUpdate");
        }
        ("policy/v1", "PodDisruptionBudget") => choose(spec, &wanted["spec"], &[], &["minAvailable", "maxUnavailable"]),
        ("networking.k8s.io/v1", "Ingress") => {
            choose(spec, &wanted["spec"], &["defaultBackend"], &["service", "resource"]);
            choose(spec, &wanted["spec"], &["defaultBackend", "service", "port"], &["name", "number"]);
        }
        _ => {}
    }
    let Some((pod, wanted)) = pods(merged, wanted) else { return };
    for (volume, wanted) in by_name(pod, wanted, "volumes") {
        // Each of a volume's other fields is a source, and one without any is given an `emptyDir`.
        if let Some(fields) = volume.as_object_mut().filter(|_| wanted.as_object().is_some_and(|it| it.len() > 1)) {
            fields.retain(|name, _| wanted.get(name).is_some());
        }
    }
    for list in CONTAINER_LISTS {
        for (container, wanted) in by_name(pod, wanted, list) {
            for probe in ["livenessProbe", "readinessProbe", "startupProbe"] {
                choose(container, wanted, &[probe], HANDLERS);
            }
            for moment in ["postStart", "preStop"] {
                choose(container, wanted, &["lifecycle", moment], HANDLERS);
            }
            for (variable, wanted) in by_name(container, wanted, "env") {
                choose(variable, wanted, &[], &["value", "valueFrom"]);
                choose(variable, wanted, &["valueFrom"], VALUE_SOURCES);
            }
        }
    }
}

/// Removes the defaults that the API server would not give a new object.
pub(crate) fn remove_stale_defaults(merged: &mut Value, wanted: &Value) {
    let id = Id::of(wanted);
    let (Some(spec), wanted_spec) = (merged.get_mut("spec"), &wanted["spec"]) else { return };
    let strategy = &wanted_spec["updateStrategy"]["type"];
    match (id.api_version, id.kind) {
        ("apps/v1", "DaemonSet") if strategy == "OnDelete" => {
            remove_unless_wanted(spec, wanted_spec, &["updateStrategy"], "rollingUpdate");
        }
        ("apps/v1", "StatefulSet") if strategy.is_string() => {
            remove_unless_wanted(spec, wanted_spec, &["updateStrategy"], "rollingUpdate");
        }
        // The API server fills in `rollingUpdate` only while it fills in the type.
        ("apps/v1", "StatefulSet") if spec["updateStrategy"] == json!({"type": "RollingUpdate"}) => {
            remove_unless_wanted(spec, wanted_spec, &["updateStrategy"], "type");
        }
        ("networking.k8s.io/v1", "NetworkPolicy") => network_policy(spec, wanted_spec),
        ("v1", "Service") => node_ports(spec, wanted_spec),
        _ => {}
    }
    let Some((pod, wanted)) = pods(merged, wanted) else { return };
    // Each of the two is filled in from the other.
    let aliases = ["serviceAccountName", "serviceAccount"];
    let account = aliases.into_iter().map(|alias| &wanted[alias]).find(|name| is_set(name)).unwrap_or(&Value::Null);
    for alias in aliases {
        if pod[alias] != *account {
            remove_unless_wanted(pod, wanted, &[], alias);
        }
    }
    for list in CONTAINER_LISTS {
        for (container, wanted) in by_name(pod, wanted, list) {
            remove_stale_pull_policy(container, wanted, "image", "imagePullPolicy");
        }
    }
    for (volume, wanted) in by_name(pod, wanted, "volumes") {
        if let Some(image) = volume.get_mut("image") {
            remove_stale_pull_policy(image, &wanted["image"], "reference", "pullPolicy");
        }
    }
}

fn remove_stale_pull_policy(holder: &mut Value, wanted: &Value, image: &str, policy: &str) {
    let reference = wanted[image].as_str().unwrap_or_default();
    let (name, digest) = reference.split_once('@').unwrap_or((reference, ""));
    let tag = name.rsplit('/').next().and_then(|last| last.split_once(':')).map(|(_, tag)| tag);
    let is_latest = tag.map_or(digest.is_empty(), |tag| tag == "latest");
    if holder[policy] != if is_latest { "Always" } else { "IfNotPresent" } {
        remove_unless_wanted(holder, wanted, &[], policy);
    }
}

/// Without `Egress` among its types, a policy's egress rules restrict nothing. With it and no rules, all is denied.
fn network_policy(spec: &mut Value, wanted: &Value) {
    let has_egress = spec["egress"].as_array().is_some_and(|rules| !rules.is_empty());
    let derived = &["Ingress", "Egress"][..=usize::from(has_egress)];
    if spec["policyTypes"].as_array().is_some_and(|types| types != derived) {
        remove_unless_wanted(spec, wanted, &[], "policyTypes");
    }
}

fn node_ports(spec: &mut Value, wanted: &Value) {
    if wanted["type"] == "LoadBalancer" && wanted["allocateLoadBalancerNodePorts"] == false {
        for port in spec.get_mut("ports").and_then(Value::as_array_mut).into_iter().flatten() {
            let own = wanted["ports"].as_array().into_iter().flatten().find(|own| own["port"] == port["port"]);
            own.inspect(|own| remove_unless_wanted(port, own, &[], "nodePort"));
        }
    }
}

/// The two versions of the Pod's spec, in one of Kubernetes' own kinds.
fn pods<'m, 'w>(merged: &'m mut Value, wanted: &'w Value) -> Option<(&'m mut Value, &'w Value)> {
    let is_built_in = ["apps/v1", "batch/v1"].contains(&Id::of(wanted).api_version);
    pod_mut(merged).zip(template(wanted).map(|template| &template["spec"])).filter(|_| is_built_in)
}

/// The items of a list that `wanted` has too, each with its version there.
fn by_name<'m, 'w>(merged: &'m mut Value, wanted: &'w Value, list: &str) -> Vec<(&'m mut Value, &'w Value)> {
    let own = |name: &Value| wanted[list].as_array()?.iter().find(|item| item["name"] == *name);
    let items = merged.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
    items.filter_map(|item| own(&item["name"]).map(|wanted| (item, wanted))).collect()
}

/// Of fields that exclude one another, leaves the one that `wanted` has, if it has any.
fn choose(merged: &mut Value, wanted: &Value, path: &[&str], choices: &[&str]) {
    let place = path.iter().fold(wanted, |outer, name| &outer[name]);
    if choices.iter().any(|choice| is_set(&place[choice])) {
        for choice in choices {
            remove_unless_wanted(merged, wanted, path, choice);
        }
    }
}

fn remove_unless_wanted(merged: &mut Value, wanted: &Value, path: &[&str], field: &str) {
    let is_wanted = path.iter().fold(wanted, |outer, name| &outer[name]).get(field).is_some();
    let place = path.iter().try_fold(merged, |outer, name| outer.get_mut(name));
    if let Some(fields) = place.and_then(Value::as_object_mut).filter(|_| !is_wanted) {
        fields.remove(field);
    }
}

fn is_set(value: &Value) -> bool {
    !value.is_null() && value != ""
}
