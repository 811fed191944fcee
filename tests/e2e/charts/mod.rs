//! Releases whose objects a runner applies: charts, and plain manifests of any kind.

mod commands;
mod deletion;
mod drift;
mod following;
mod hooks;
mod incidents;
mod kinds;
mod life;
mod moves;
mod origins;
mod plain_jobs;
mod proposals;
mod refusals;
mod shapes;
mod values;
mod windows;

use std::{collections::BTreeMap, fs, process::Command};

use walkdir::WalkDir;

use crate::support::*;

pub const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/charts/shop");

/// A namespace with a world, and with the identity that applies charts.
pub fn space(name: &str) -> Space {
    let space = Space::with_world(name);
    space.kubectl(&["apply", "--kustomize", &format!("{PROJECT}/manifests/deployer")]);
    space
}

fn files() -> BTreeMap<String, String> {
    let found = WalkDir::new(CHART).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    found
        .map(|it| {
            (it.path().strip_prefix(CHART).unwrap().display().to_string(), fs::read_to_string(it.path()).unwrap())
        })
        .collect()
}

/// The spec of a Release of the chart, with `values`.
pub fn shop(space: &Space, values: Value) -> Value {
    json!({"chart": {"sources": [{"files": files()}], "values": with(json!({"world": space.world("")}), values)}})
}

/// The spec of a Release of a chart that has only these files.
fn chart_of(files: Value) -> Value {
    let metadata = json!({"Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}"});
    json!({"chart": {"sources": [{"files": with(metadata, files)}]}})
}

/// The spec of a Release of a chart whose objects are the value `all`.
fn chart_with(objects: Value) -> Value {
    let files = json!({"templates/all.yaml": "{{ range .Values.all }}\n---\n{{ toYaml . }}{{ end }}"});
    with(chart_of(files), values(json!({"all": objects})))
}

fn job(space: &Space, name: &str, script: &str) -> Value {
    let mut spec = space.hook(name, script)["job"].take();
    (spec["backoffLimit"], spec["template"]["spec"]["restartPolicy"]) = (json!(0), json!("Never"));
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec})
}

fn as_hook(object: Value, events: &str) -> Value {
    with(object, json!({"metadata": {"annotations": {"helm.sh/hook": events}}}))
}

/// An edit of the values.
fn values(values: Value) -> Value {
    json!({"chart": {"values": values}})
}

#[track_caller]
fn deployed_as(release: &Release, revision: u64) -> Status {
    release.until(&format!("revision {revision} to be Deployed"), |status| {
        status.reason() == "Deployed" && status["current"]["revision"] == revision
    })
}

fn settings(space: &Space) -> Value {
    serde_json::from_str(space.get("configmaps", "settings").unwrap()["data"]["settings"].as_str().unwrap()).unwrap()
}

fn config_map(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"key": "value"}})
}

fn make_cluster_admin(space: &Space) {
    let account = format!("{}:terrace-deployer", space.name);
    kubectl(&[
        "create",
        "clusterrolebinding",
        &space.name,
        "--clusterrole",
        "cluster-admin",
        "--serviceaccount",
        &account,
    ]);
}

#[track_caller]
fn helm(space: &Space, arguments: &[&str]) -> String {
    run("helm", &[arguments, &["--namespace", &space.name]].concat())
}

/// Runs a command that reads `input`, and returns whether it succeeded and all that it printed.
fn terrace_with(space: &Space, arguments: &str, input: &str) -> (bool, String) {
    let script = format!("terrace --namespace {} {arguments} 2>&1; echo $?", space.name);
    let printed = try_run(Command::new("sh").args(["-c", &script]), input).unwrap();
    let (said, code) = printed.trim_end().rsplit_once('\n').unwrap_or(("", printed.trim_end()));
    (code == "0", said.into())
}

/// Fails if the value is in anything that the server or a runner has written, other than a Secret or a chart's own Job.
#[track_caller]
fn assert_hidden(space: &Space, secret: &str) {
    let objects = space.kubectl(&["get", "releases,controllerrevisions,configmaps,events", "--output", "yaml"]);
    let runners = space.kubectl(&["get", "jobs", "--selector", "terrace.dev/runner", "--output", "yaml"]);
    let logs = space.kubectl(&["logs", "--selector", "terrace.dev/release", "--tail", "-1", "--ignore-errors"]);
    assert!(!logs.is_empty());
    for text in [objects, runners, logs] {
        assert!(!text.contains(secret), "{text}");
    }
}
