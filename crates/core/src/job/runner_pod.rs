//! Builds the Job of a runner, for a Stack or for a Release: a confined Pod in which Terrace's own binary runs.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::template::literal;
use crate::api::{
    settings::{RunnerUser, Settings},
    stack::Runner,
    verbatim::drop_nulls,
};

pub const CONTAINER: &str = "run";
/// Where the sources go. A fixed path keeps `abspath()` the same from run to run.
pub const WORK_DIR: &str = "/terrace/work";
/// Where [`RunnerPod::installer`] puts Terrace's binary.
pub(crate) const BINARY: &str = "/terrace/bin/terrace";

pub(crate) struct RunnerPod<'a> {
    pub runner: &'a Runner,
    pub settings: &'a Settings,
    /// Of the Job and its Pod.
    pub labels: BTreeMap<String, String>,
    /// What each container asks for. They run one after another, so the Pod asks for it once.
    pub resources: Value,
}

impl RunnerPod<'_> {
    /// `metadata` gains the labels. `own` has the fields of the Pod's spec that differ by kind, the containers among them.
    pub(crate) fn job(&self, mut metadata: Value, own: &Value) -> Value {
        metadata["labels"] = json!(self.labels);
        let annotations = json!({
            "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
            "karpenter.sh/do-not-disrupt": "true",
            "kubectl.kubernetes.io/default-container": CONTAINER,
        });
        let mut job = json!({
            "apiVersion": "batch/v1",
            "kind": "Job",
            "metadata": metadata,
            "spec": {
                "backoffLimit": 0,
                // This puts the exit code in the Job's condition, and has the Job wait for a Pod that is stopping.
                "podFailurePolicy": {"rules": [{"action": "FailJob", "onExitCodes": {"operator": "NotIn", "values": [0]}}]},
                "template": self.template(annotations, own),
            },
        });
        drop_nulls(&mut job);
        job
    }

    /// The Pod's template, in which the user's annotations win over these.
    pub(crate) fn template(&self, mut annotations: Value, own: &Value) -> Value {
        let mut labels = self.runner.pod_metadata.labels.clone();
        labels.extend(self.labels.clone());
        merge(&mut annotations, &json!(self.runner.pod_metadata.annotations));
        let mut spec = self.spec();
        merge(&mut spec, own);
        json!({"metadata": {"labels": labels, "annotations": annotations}, "spec": spec})
    }

    fn spec(&self) -> Value {
        let Self { runner, settings, .. } = self;
        let scheduling = &runner.scheduling;
        let user = match settings.runner_user {
            RunnerUser::Id(id) => Some(id),
            RunnerUser::Assigned => None,
        };
        let mut security = json!({
            "runAsNonRoot": true,
            "runAsUser": user,
            "runAsGroup": user,
            "fsGroup": user,
            "fsGroupChangePolicy": "OnRootMismatch",
            "seccompProfile": {"type": "RuntimeDefault"},
        });
        merge(&mut security, &json!(runner.security_context));
        let mut volumes =
            vec![json!({"name": "terrace", "emptyDir": {}}), json!({"name": "terrace-tmp", "emptyDir": {}})];
        volumes.extend(runner.volumes.iter().map(|volume| json!(volume)));
        json!({
            "restartPolicy": "Never",
            "serviceAccountName": runner.service_account_name,
            "automountServiceAccountToken": true,
            "enableServiceLinks": false,
            "terminationGracePeriodSeconds": runner.termination_grace_period_seconds,
            "securityContext": security,
            "imagePullSecrets": unless_empty(&runner.image_pull_secrets),
            "nodeSelector": scheduling.node_selector.as_ref().filter(|selector| !selector.is_empty()),
            "affinity": scheduling.affinity,
            "tolerations": unless_empty(&scheduling.tolerations),
            "topologySpreadConstraints": unless_empty(&scheduling.topology_spread_constraints),
            "priorityClassName": scheduling.priority_class_name,
            "runtimeClassName": scheduling.runtime_class_name,
            "volumes": volumes,
        })
    }

    /// The init container that copies Terrace's binary into the Pod.
    pub(crate) fn installer(&self) -> Value {
        json!({
            "name": "install",
            "image": self.settings.image,
            "args": ["install-runner", "/terrace"],
            "resources": self.resources,
            "securityContext": confined(),
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "volumeMounts": [{"name": "terrace", "mountPath": "/terrace"}],
        })
    }

    /// The one after it, which copies `helm` for a container of another image.
    pub(crate) fn helm_installer(&self) -> Value {
        let mut copier = self.installer();
        (copier["name"], copier["image"]) = (json!("install-helm"), json!(self.settings.helm_image));
        (copier["command"], copier["args"]) = (json!([BINARY, "install-helm", "/terrace"]), Value::Null);
        copier
    }

    /// The runner's container, without its command. `told` are the variables that say what it is to do.
    pub(crate) fn container(&self, image: &str, told: &[(&str, &str)], has_credentials: bool) -> Value {
        json!({
            "name": CONTAINER,
            "image": image,
            "env": environment(self.runner, told),
            "envFrom": unless_empty(&self.runner.env_from),
            "resources": self.resources,
            "securityContext": confined(),
            "volumeMounts": mounts(self.runner, has_credentials),
        })
    }
}

/// What the containers of a Release's runner ask for.
pub(crate) fn resources_for_helm(runner: &Runner) -> Value {
    runner.resources.as_ref().map_or_else(|| json!({"requests": {"cpu": "50m", "memory": "128Mi"}}), |own| json!(own))
}

fn confined() -> Value {
    json!({"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}})
}

fn environment(runner: &Runner, told: &[(&str, &str)]) -> Vec<Value> {
    let value = |name: &str, value: &str| json!({"name": name, "value": literal(value)});
    let field = |name: &str, path: &str| json!({"name": name, "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": path}}});
    let mut env: Vec<Value> = told.iter().map(|(name, text)| value(name, text)).collect();
    env.extend([
        field("TERRACE_NAMESPACE", "metadata.namespace"),
        field("TERRACE_POD", "metadata.name"),
        field("TERRACE_POD_UID", "metadata.uid"),
    ]);
    if runner.env.iter().all(|entry| entry.name != "HOME") {
        env.push(value("HOME", "/terrace/home"));
    }
    env.extend(runner.env.iter().map(|entry| match entry.value.as_deref() {
        // The API server drops an empty value, and Metacontroller would try to put it back on every sync.
        Some("") => json!({"name": entry.name}),
        Some(text) => value(&entry.name, text),
        None => json!(entry),
    }));
    env
}

fn mounts(runner: &Runner, has_credentials: bool) -> Vec<Value> {
    let own = &runner.volume_mounts;
    let is_free = |path: &str| own.iter().all(|mount| mount.mount_path.trim_end_matches('/') != path);
    let mut mounts = vec![json!({"name": "terrace", "mountPath": "/terrace"})];
    if is_free("/tmp") {
        mounts.push(json!({"name": "terrace-tmp", "mountPath": "/tmp"}));
    }
    // SSH refuses to run as a user whom the image does not know.
    if has_credentials && is_free("/etc/passwd") {
        mounts.push(json!({"name": "terrace", "mountPath": "/etc/passwd", "subPath": "passwd", "readOnly": true}));
    }
    mounts.extend(own.iter().map(|mount| json!(mount)));
    mounts
}

fn unless_empty<T>(items: &[T]) -> Option<&[T]> {
    Some(items).filter(|items| !items.is_empty())
}

fn merge(base: &mut Value, over: &Value) {
    for (key, value) in over.as_object().into_iter().flatten() {
        base[key] = value.clone();
    }
}
