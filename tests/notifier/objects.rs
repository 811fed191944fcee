//! Builds objects as a cluster shows them.

use jiff::Timestamp;
use serde_json::{Value, json};
use terrace_notifier::decide::{
    config::Config,
    notice::Notice,
    notices::{self, Sighting},
};

pub fn noon() -> Timestamp {
    "2026-01-01T12:00:00Z".parse().unwrap()
}

/// An object in `shop`, of whose conditions only `holds` is true.
pub fn object(kind: &str, name: &str, holds: &str, reason: &str, message: &str) -> Value {
    let conditions = ["Ready", "Reconciling", "Stalled"].map(|kind| {
        let status = if kind == holds { "True" } else { "False" };
        json!({"type": kind, "status": status, "reason": reason, "message": message, "observedGeneration": 1})
    });
    let created = "2026-01-01T00:00:00Z";
    json!({
        "kind": kind,
        "metadata": {"name": name, "namespace": "shop", "uid": format!("uid-{name}"), "creationTimestamp": created},
        "status": {"conditions": conditions, "history": []},
    })
}

pub fn held(name: &str, plan: &str, message: &str) -> Value {
    let mut stack = object("Stack", name, "Stalled", "AwaitingApproval", message);
    stack["status"]["plan"] = json!({"id": plan});
    stack
}

pub fn add_drift(object: &mut Value, message: &str) {
    let drifted = json!({"type": "Drifted", "status": "True", "reason": "DriftFound", "message": message});
    object["status"]["conditions"].as_array_mut().unwrap().push(drifted);
}

/// An entry of a Stack's history.
pub fn run(number: u64, result: &str, plan: Option<&str>) -> Value {
    json!({"run": number, "job": format!("job-{number}"), "result": result, "plan": plan, "finishedAt": noon()})
}

/// An entry of a Release's history.
pub fn ending(revision: u64, direction: &str, result: &str, message: &str) -> Value {
    json!({
        "revision": revision, "image": format!("shop:{revision}"), "direction": direction, "result": result,
        "message": message, "startedAt": noon(), "finishedAt": noon(),
    })
}

pub fn sighting(object: &Value) -> Sighting {
    notices::read(serde_json::from_value(object["kind"].clone()).unwrap(), object).unwrap()
}

#[track_caller]
pub fn only_notice(object: &Value) -> Notice {
    let [only] = sighting(object).notices.try_into().unwrap();
    only
}

pub fn config(yaml: &str) -> Config {
    Config::read(&serde_saphyr::from_str(yaml).unwrap()).unwrap()
}
