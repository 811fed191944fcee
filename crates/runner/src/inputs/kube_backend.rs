//! Completes the settings of a `kubernetes` backend.
//!
//! That backend reads the same `KUBE_*` variables as the providers for Kubernetes and Helm, and the engine hands one
//! environment to both. A setting wins over a variable, so the backend is given a setting for each variable that would
//! mislead it, and the providers keep the environment as it is.

use std::{env, fs, path::Path};

use serde_json::{Map, Value, json};
use terrace_core::{
    api::{names, stack::EngineName},
    stack::run::{Attempt, Ending},
};

use crate::pod::{PRIVATE_DIR, Run};

/// The settings that lead a `kubernetes` backend to another cluster.
const ELSEWHERE: [&str; 4] = ["host", "config_path", "config_paths", "load_config_file"];
/// The names under which a Pod finds its own cluster's API server.
pub(crate) const OWN_NAMES: [&str; 3] =
    ["kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"];
const OWN_AUTHORITY: &str = "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt";
/// Each variable that gives the backend an identity, with its setting.
const IDENTITY: [(&str, &str); 5] = [
    ("KUBE_TOKEN", "token"),
    ("KUBE_USER", "username"),
    ("KUBE_PASSWORD", "password"),
    ("KUBE_CLIENT_CERT_DATA", "client_certificate"),
    ("KUBE_CLIENT_KEY_DATA", "client_key"),
];

type Settings = Map<String, Value>;

/// Whether a backend with the settings that the user has `given` keeps its state in the runner's own cluster.
pub fn is_in_cluster(given: &Settings) -> bool {
    match given.get("in_cluster_config") {
        Some(setting) if *setting == true || *setting == "true" => true,
        Some(setting) if *setting == false || *setting == "false" => false,
        _ => !ELSEWHERE.iter().any(|name| given.contains_key(*name)),
    }
}

/// The settings to add to those that the user has `given`.
pub(crate) fn complete(run: &Run, engine: EngineName, given: &Settings) -> Attempt<Settings> {
    let in_cluster = is_in_cluster(given);
    let mut added = match (in_cluster, given.contains_key("host")) {
        (true, false) => stay_here(engine, given)?,
        // The user has asked for the runner's token to go to that host, and the variables may complete the connection.
        (true, true) => Settings::new(),
        (false, _) => leave_token_here(given)?,
    };
    added.insert("in_cluster_config".into(), json!(in_cluster));
    added.insert("namespace".into(), json!(run.assignment.namespace));
    added.insert("secret_suffix".into(), json!(names::state_suffix(&run.assignment.stack)));
    added.retain(|name, _| !given.contains_key(name));
    Ok(added)
}

fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| !value.is_empty())
}

fn own_host() -> String {
    let host = env::var("KUBERNETES_SERVICE_HOST").unwrap_or_default();
    if host.contains(':') { format!("[{host}]") } else { host }
}

/// Keeps a backend in this cluster, as the runner's ServiceAccount.
fn stay_here(engine: EngineName, given: &Settings) -> Attempt<Settings> {
    let mut added = Settings::new();
    if is_set("KUBE_HOST") {
        let port = env::var("KUBERNETES_SERVICE_PORT").unwrap_or_default();
        added.insert("host".into(), json!(format!("https://{}:{port}", own_host())));
    }
    if is_set("KUBE_CLUSTER_CA_CERT_DATA") {
        added.insert("cluster_ca_certificate".into(), json!(fs::read_to_string(OWN_AUTHORITY)?));
    }
    if is_set("KUBE_INSECURE") {
        added.insert("insecure".into(), json!(false));
    }
    for (_, setting) in IDENTITY.iter().filter(|(variable, _)| is_set(variable)) {
        added.insert((*setting).into(), json!(""));
    }
    // Terraform takes an empty setting for none, and so still reads those variables. The ServiceAccount's token wins over
    // another, and the API server passes over a certificate that it does not know, but a user's name is an error.
    if engine == EngineName::Terraform && is_set("KUBE_USER") && !given.contains_key("username") {
        return Err(Ending::invalid(
            "Terraform would give KUBE_USER to the `kubernetes` backend too, which then cannot sign in to this cluster. \
             Set `username` in the provider's block instead, from a variable.",
        ));
    }
    Ok(added)
}

/// With no kubeconfig, a backend falls back on the Pod's token, and sends it to `host` in place of any that it was given.
/// A kubeconfig that has no user keeps it from that.
fn leave_token_here(given: &Settings) -> Attempt<Settings> {
    let has_kubeconfig = ["config_path", "config_paths"].iter().any(|name| given.contains_key(*name))
        || ["KUBE_CONFIG_PATH", "KUBE_CONFIG_PATHS"].into_iter().any(is_set);
    let has_identity = IDENTITY.iter().any(|(variable, setting)| is_set(variable) || given.contains_key(*setting));
    let host = match given.get("host").and_then(Value::as_str) {
        // Whoever names a host and no identity means the runner's own, as for a proxy in front of this cluster.
        Some(_) if !has_identity => return Ok(Settings::new()),
        Some(host) => host.to_string(),
        None => env::var("KUBE_HOST").unwrap_or_default(),
    };
    if has_kubeconfig || host.is_empty() || is_this_cluster(&host) {
        return Ok(Settings::new());
    }
    let kubeconfig = json!({
        "apiVersion": "v1",
        "kind": "Config",
        // The backend puts its `host` in place of this server.
        "clusters": [{"name": "backend", "cluster": {"server": "https://backend.invalid"}}],
        "contexts": [{"name": "backend", "context": {"cluster": "backend"}}],
        "current-context": "backend",
    });
    let path = Path::new(PRIVATE_DIR).join("backend-kubeconfig");
    fs::write(&path, kubeconfig.to_string())?;
    Ok(Settings::from_iter([("config_path".into(), json!(path))]))
}

fn is_this_cluster(host: &str) -> bool {
    let address = if host.contains("://") { host.to_string() } else { format!("https://{host}") };
    let Ok(url) = url::Url::parse(&address) else { return false };
    let name = url.host_str().unwrap_or_default();
    let port = url.port_or_known_default().map(|port| port.to_string());
    let is_own_address = name == own_host() && port == env::var("KUBERNETES_SERVICE_PORT").ok();
    is_own_address || OWN_NAMES.contains(&name)
}
