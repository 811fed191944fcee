//! Calls to the API server, which are held back while it is away, so that none is left with an unknown outcome.

use std::{
    process::Command,
    sync::RwLock,
    time::{Duration, Instant},
};

use crate::support::{Value, json, proxy, run, try_run, until};

/// When the API server last came back. An outage holds the lock for writing.
static UP_SINCE: RwLock<Option<Instant>> = RwLock::new(None);

pub fn while_up<T>(work: impl FnOnce() -> T) -> T {
    let _up = UP_SINCE.read().unwrap();
    work()
}

pub fn take_away(duration: Duration) {
    let mut up_since = UP_SINCE.write().unwrap();
    run("api-server", &["stop"]);
    std::thread::sleep(duration);
    run("api-server", &["start"]);
    *up_since = Some(Instant::now());
}

/// Does `work` only if the admission policies have had the time to learn of Terrace's kinds since the last outage.
pub fn while_guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    let up_since = UP_SINCE.read().unwrap();
    up_since.is_none_or(|since| since.elapsed() > Duration::from_secs(45)).then(work)
}

pub fn command(program: &str, arguments: &[&str]) -> Result<String, String> {
    while_up(|| try_run(Command::new(program).args(arguments), ""))
}

/// The answer, or the `Status` of a refusal. The caller holds back outages.
pub fn send(method: &str, path: &str, body: &Value) -> Result<Value, Value> {
    let kind = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
    let agent = ureq::Agent::config_builder().http_status_as_error(false).build().new_agent();
    until(&format!("an answer to {method} {path}"), || {
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", proxy()));
        let request = request.header("content-type", kind);
        let sent = match body {
            Value::Null => agent.run(request.body(()).unwrap()),
            body => agent.run(request.body(body.to_string()).unwrap()),
        };
        let mut response = sent.map_err(|error| error.to_string())?;
        let text = response.body_mut().read_to_string().map_err(|error| error.to_string())?;
        match (response.status().as_u16(), serde_json::from_str(&text)) {
            (..300, Ok(answer)) => Ok(Ok(answer)),
            (400..429, Ok(refusal)) => Ok(Err(refusal)),
            _ => Err(text),
        }
    })
}

pub fn get(path: &str) -> Option<Value> {
    while_up(|| send("GET", path, &Value::Null)).ok()
}

pub fn list(path: &str) -> Vec<Value> {
    get(path).and_then(|list| list["items"].as_array().cloned()).unwrap_or_default()
}

/// Like the two below, it returns whether that was done.
pub fn post(path: &str, object: &Value) -> bool {
    while_up(|| send("POST", path, object)).is_ok()
}

pub fn patch(path: &str, change: &Value) -> bool {
    while_up(|| send("PATCH", path, change)).is_ok()
}

pub fn delete(path: &str, propagation: &str) -> bool {
    while_up(|| send("DELETE", path, &json!({"propagationPolicy": propagation}))).is_ok()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

pub fn is_deleted(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_string()
}
