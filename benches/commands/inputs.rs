//! Inputs of any size.

use serde_json::{Value, json};

fn object(api_version: &str, kind: &str, name: &str, namespace: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}})
}

/// One label is the workload's own, and the other is on everything.
fn labels(name: &str) -> Value {
    json!({"app": name, "part-of": "shop"})
}

fn template(name: &str) -> Value {
    let container = json!({"name": "main", "image": "shop:1", "envFrom": [{"secretRef": {"name": name}}]});
    json!({"metadata": {"labels": labels(name)}, "spec": {"containers": [container]}})
}

fn deployment(name: &str, namespace: &str) -> Value {
    let mut deployment = object("apps/v1", "Deployment", name, namespace);
    deployment["spec"] = json!({"replicas": 5, "selector": {"matchLabels": labels(name)}, "template": template(name)});
    deployment
}

fn names(count: usize) -> impl Iterator<Item = String> {
    (0..count).map(|number| format!("n{number}"))
}

/// A Deployment with five Pods that are pending.
fn unready(name: &str, namespace: &str) -> Vec<Value> {
    let mut deployment = deployment(name, namespace);
    deployment["status"] = json!({"replicas": 5, "updatedReplicas": 5});
    let pod = |suffix: String| {
        let mut pod = object("v1", "Pod", &format!("{name}-{suffix}"), namespace);
        (pod["metadata"]["labels"], pod["status"]) = (labels(name), json!({"phase": "Pending"}));
        pod
    };
    names(5).map(pod).chain([deployment]).collect()
}

pub fn unready_workloads(count: usize) -> Value {
    names(count).flat_map(|name| unready(&name, "a")).collect()
}

pub fn unready_namespaces(count: usize) -> Value {
    names(count).flat_map(|namespace| unready("web", &namespace)).collect()
}

/// Workloads, their Secrets, ConfigMaps, and hooks that all have one name, in equal parts.
pub fn chart(count: usize) -> Value {
    let part = |name: String| {
        let mut job = object("batch/v1", "Job", "migrate", "a");
        job["metadata"]["annotations"] = json!({"helm.sh/hook": "pre-upgrade"});
        job["spec"] = json!({"template": template(&name)});
        [deployment(&name, "a"), object("v1", "Secret", &name, "a"), object("v1", "ConfigMap", &name, "a"), job]
    };
    names(count / 4).flat_map(part).collect()
}

pub fn release(count: usize) -> Value {
    let mut release = object("terrace.dev/v1alpha1", "Release", "shop", "a");
    let resources: Value = names(count).map(|name| deployment(&name, "a")).collect();
    release["spec"] = json!({"image": "shop:1", "resources": resources});
    release
}

pub fn misspelt_release(count: usize) -> Value {
    let mut release = release(count);
    for resource in release["spec"]["resources"].as_array_mut().into_iter().flatten() {
        resource["spec"]["replica"] = 1.into();
    }
    release
}
