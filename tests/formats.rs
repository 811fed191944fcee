//! What the hook reads from others: stored formats, specs, and the objects in `waitFor`.

#![allow(clippy::unwrap_used, clippy::panic)]

mod formats {
    pub mod flux;
    pub mod health;
    pub mod specs;
    pub mod stored;
}

use jiff::Timestamp;
use serde_json::{Value, json};
use terrace::{
    hook::{self, Route},
    names,
    settings::Settings,
};

fn object(api_version: &str, kind: &str, name: &str, mut rest: Value) -> Value {
    (rest["apiVersion"], rest["kind"]) = (api_version.into(), kind.into());
    for (key, value) in [("name", json!(name)), ("namespace", json!("shop")), ("uid", json!(format!("uid-of-{name}")))]
    {
        rest["metadata"][key] = value;
    }
    rest
}

fn record(text: &str) -> Value {
    object("v1", "ConfigMap", &names::record("db"), json!({"data": {"record.json": text}}))
}

fn job_name() -> String {
    format!("{}1", names::child_prefix("Stack", "db", "uid-of-db"))
}

fn running_job() -> Value {
    object("batch/v1", "Job", &job_name(), json!({"status": {"active": 1, "ready": 1}}))
}

/// The response for a Stack `db` that has `fields` in an otherwise minimal spec.
fn sync(fields: &Value, children: &[Value], related: &[Value]) -> Value {
    let mut spec = json!({"sources": [{"files": {"main.tf": ""}}]});
    spec.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    let keyed =
        |all: &[Value]| -> Value { all.iter().enumerate().map(|(key, it)| (key.to_string(), it.clone())).collect() };
    let account = object("v1", "ServiceAccount", "terrace-runner", json!({}));
    let request = json!({
        "parent": object("terrace.dev/v1alpha1", "Stack", "db", json!({"spec": spec})),
        "children": {"all": keyed(children)},
        "related": {"all": keyed(related), "account": keyed(&[account])},
    });
    let mut settings = Settings::default();
    settings.related_kinds.push("example.com/v1/Queue=queues".parse().unwrap());
    settings.related_kinds.push("source.toolkit.fluxcd.io/v1/GitRepository=gitrepositories".parse().unwrap());
    let answer = hook::answer(Route::Sync, request.to_string().as_bytes(), &settings, Timestamp::UNIX_EPOCH);
    serde_json::from_str(&answer.unwrap().body).unwrap()
}

/// The reason and the message of `Ready`.
fn ready(response: &Value) -> (&str, &str) {
    let ready = &response["status"]["conditions"][0];
    (ready["reason"].as_str().unwrap(), ready["message"].as_str().unwrap())
}
