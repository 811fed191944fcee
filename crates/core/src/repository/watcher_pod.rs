//! Builds a Repository's watcher: a Deployment of one Pod, its identity, and the Service for webhooks.
//!
//! The Pod is told only the Repository's name. It reads the rest live, so an edit or a new token needs no restart.

use serde_json::{Value, json};

use super::observe::View;
use crate::{
    api::{names, repository::RepositorySpec, verbatim::drop_nulls},
    job::runner_pod::{BINARY, RunnerPod},
    manifest,
};

pub const WEBHOOK_PORT: u16 = 8080;
/// The cluster role in `manifests/watcher-role.yaml`.
const ROLE: &str = "terrace-watcher";

pub(super) fn render(view: &View, spec: &RepositorySpec) -> Vec<Value> {
    let name = names::watcher(view.name());
    let selector = json!({names::REPOSITORY_LABEL: view.name(), names::ROLE_LABEL: "watcher"});
    let mut all = Vec::from(manifest::identity(&name, ROLE, view.namespace()));
    all.push(json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name},
        "spec": {
            "replicas": 1,
            "strategy": {"type": "Recreate"},
            "revisionHistoryLimit": 1,
            "selector": {"matchLabels": selector},
            "template": template(view, spec, &selector),
        },
    }));
    if spec.webhook.is_some() {
        let ports = json!([{"name": "http", "port": 80, "targetPort": WEBHOOK_PORT}]);
        all.push(json!({
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {"name": name},
            "spec": {"selector": selector, "ports": ports},
        }));
    }
    for manifest in &mut all {
        manifest["metadata"]["namespace"] = view.namespace().into();
        manifest["metadata"]["labels"] =
            json!({names::REPOSITORY_LABEL: view.name(), names::NO_BACKUP_LABEL.0: names::NO_BACKUP_LABEL.1});
        drop_nulls(manifest);
    }
    all
}

fn template(view: &View, spec: &RepositorySpec, selector: &Value) -> Value {
    let (runner, settings) = (&spec.watcher.as_runner(names::watcher(view.name())), view.settings);
    let usual = json!({"requests": {"cpu": "10m", "memory": "64Mi"}});
    let pod = RunnerPod {
        runner,
        settings,
        labels: serde_json::from_value(selector.clone()).unwrap_or_default(),
        resources: runner.resources.as_ref().map_or(usual, |own| json!(own)),
    };
    let image = if spec.watcher.image.is_empty() { &settings.opentofu_image } else { &spec.watcher.image };
    let mut container = pod.container(image, &[("TERRACE_REPOSITORY", view.name())], true);
    (container["name"], container["command"]) = (json!("watch"), json!([BINARY, "watch-repository"]));
    container["terminationMessagePolicy"] = "FallbackToLogsOnError".into();
    let own = json!({"restartPolicy": "Always", "initContainers": [pod.installer()], "containers": [container]});
    // Its clone is only a cache, so nothing need keep its node from being drained.
    pod.template(json!({"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}), &own)
}
