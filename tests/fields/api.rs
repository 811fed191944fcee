//! The test cluster's API server, and one kind in a namespace of its own.

use std::{
    io::{BufRead, BufReader},
    process::{Command, Stdio},
    sync::LazyLock,
};

use serde_json::{Value, json};
use ureq::{Agent, http::Request};

use crate::hints::HINTS;

static SERVER: LazyLock<(Agent, String)> = LazyLock::new(|| {
    assert!(
        std::env::var_os("CLUSTER_DIR").is_some(),
        "these tests run only in the test cluster: use `tests/run fields`"
    );
    // Thousands of workloads would otherwise get Pods.
    assert!(Command::new("controller-manager").arg("--controllers=serviceaccount").status().unwrap().success());
    #[allow(clippy::zombie_processes, reason = "it ends with the cluster")]
    let proxy = Command::new("kubectl")
        .args(["proxy", "--port=0"])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let line = BufReader::new(proxy.stdout.unwrap()).lines().next().unwrap().unwrap();
    let agent = Agent::config_builder().http_status_as_error(false).build().into();
    (agent, format!("http://{}", line.rsplit(' ').next().unwrap()))
});

/// The server's answer, or the message of its refusal.
pub fn call(method: &str, path: &str, body: &Value) -> Result<Value, String> {
    let (agent, address) = &*SERVER;
    let content_type = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
    let request =
        Request::builder().method(method).uri(format!("{address}{path}")).header("Content-Type", content_type);
    let body = if body.is_null() { String::new() } else { body.to_string() };
    let mut response = agent.run(request.body(body).unwrap()).unwrap();
    let text = response.body_mut().with_config().limit(1 << 30).read_to_string().unwrap();
    let answer: Value = serde_json::from_str(&text).unwrap_or_else(|_| panic!("{method} {path}: {text}"));
    if response.status().is_success() { Ok(answer) } else { Err(answer["message"].to_string()) }
}

pub fn get(path: &str) -> Value {
    call("GET", path, &Value::Null).unwrap()
}

pub struct Kind {
    pub name: String,
    pub namespace: String,
    /// The least manifest that is valid.
    pub base: Value,
    /// Where its objects are.
    pub path: String,
    /// The schemas of its group, by their full names.
    pub schemas: Value,
}

impl Kind {
    pub fn new(name: &str, purpose: &str) -> Self {
        let hints = &HINTS.kinds[name];
        let namespace = format!("{}-{purpose}", name.to_lowercase());
        call("POST", "/api/v1/namespaces", &json!({"metadata": {"name": namespace}})).unwrap();
        let mut base = hints.base.clone();
        (base["kind"], base["metadata"]) = (name.into(), json!({"name": "new"}));
        let version = base["apiVersion"].as_str().unwrap();
        let group = if version == "v1" { "api/v1".into() } else { format!("apis/{version}") };
        Self {
            name: name.into(),
            path: format!("/{group}/namespaces/{namespace}/{}", hints.resource),
            schemas: get(&format!("/openapi/v3/{group}"))["components"]["schemas"].take(),
            namespace,
            base,
        }
    }

    /// What the API server would store for a new object.
    pub fn fresh(&self, manifest: &Value) -> Result<Value, String> {
        call("POST", &format!("{}?dryRun=All&fieldValidation=Strict", self.path), manifest)
    }
}
