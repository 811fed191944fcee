//! Stands in for an API server on loopback, from which the stored objects can only be read.

use std::{collections::BTreeMap, net::TcpListener, thread};

use axum::{
    Router,
    extract::{Path, Query},
    http::StatusCode,
    routing::get,
};
use serde_json::{Value, json};

use crate::samples;

/// Starts it, and returns a kubeconfig for it.
pub fn start() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = listener.local_addr().unwrap();
    let routes = Router::new().route("/{*path}", get(async |Path(path), Query(query)| read(path, &query)));
    let serve = async { axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), routes).await };
    thread::spawn(|| tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(serve));
    let kubeconfig = json!({
        "current-context": "samples",
        "contexts": [{"name": "samples", "context": {"cluster": "samples", "namespace": "default"}}],
        "clusters": [{"name": "samples", "cluster": {"server": format!("http://{address}")}}],
    });
    kubeconfig.to_string()
}

#[allow(clippy::needless_pass_by_value, reason = "axum learns the type to extract from it")]
fn read(path: String, query: &BTreeMap<String, String>) -> (StatusCode, String) {
    let within = path.split_once("namespaces/default/").map_or("", |(_, within)| within);
    let (resource, name) = within.split_once('/').unwrap_or((within, ""));
    let mut objects = samples::objects();
    objects.retain(|object| format!("{}s", object["kind"].as_str().unwrap().to_lowercase()) == resource);

    if !resource.is_empty() && name.is_empty() {
        objects.retain(|object| query.get("labelSelector").is_none_or(|selector| is_selected(object, selector)));
        return (StatusCode::OK, json!({"metadata": {}, "items": objects}).to_string());
    }
    if let Some(object) = objects.iter().find(|object| object["metadata"]["name"] == name) {
        return (StatusCode::OK, object.to_string());
    }
    let status = json!({"status": "Failure", "reason": "NotFound", "code": 404, "message": format!("no {path}")});
    (StatusCode::NOT_FOUND, status.to_string())
}

fn is_selected(object: &Value, selector: &str) -> bool {
    let labels = &object["metadata"]["labels"];
    selector.split(',').all(|term| match term.split_once('=') {
        Some((label, value)) => labels[label] == value,
        None => labels.get(term).is_some(),
    })
}
