//! Builds the Job of one run.
//!
//! The Job carries only the order. The runner reads the rest live, so no source, variable or secret is in a Job's spec.

use serde_json::{Value, json};

use super::{observe::View, quota};
use crate::{
    api::{
        names,
        settings::{RunnerUser, Storage},
        stack::{EngineName, Runner, StackSpec, record::Order},
        verbatim::drop_nulls,
    },
    job::template::literal,
    text::json::FieldError,
    wire::child::Child,
};

pub const CONTAINER: &str = "run";
/// Where the sources go. A fixed path keeps `abspath()` the same from run to run.
pub const WORK_DIR: &str = "/terrace/work";
const STORAGE: &str = "ephemeral-storage";
/// The runner keeps `timeout` itself. The Pod's deadline only backs it up, and includes pulling the images.
const DEADLINE_MARGIN_SECONDS: i64 = 600;

pub(super) fn render(view: &View, spec: &StackSpec, number: u64, order: &Order) -> Result<Child, FieldError> {
    let runner = &spec.runner;
    let order = json!(order).to_string();
    let mut labels = runner.pod_metadata.labels.clone();
    labels.extend(view.labels());
    let mut annotations = json!({
        "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
        "karpenter.sh/do-not-disrupt": "true",
        "kubectl.kubernetes.io/default-container": CONTAINER,
    });
    merge(&mut annotations, &json!(runner.pod_metadata.annotations));
    let mut job = json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {
            "name": view.job_name(number),
            "namespace": *view.parent.metadata.namespace,
            "labels": view.labels(),
            "annotations": {names::ORDER_ANNOTATION: order},
        },
        "spec": {
            "backoffLimit": 0,
            // This puts the exit code in the Job's condition, and has the Job wait for a Pod that is stopping.
            "podFailurePolicy": {"rules": [{"action": "FailJob", "onExitCodes": {"operator": "NotIn", "values": [0]}}]},
            "template": {
                "metadata": {"labels": labels, "annotations": annotations},
                "spec": pod(view, spec, number, &order),
            },
        },
    });
    drop_nulls(&mut job);
    Child::new(&job)
}

fn pod(view: &View, spec: &StackSpec, number: u64, order: &str) -> Value {
    let (runner, settings) = (&spec.runner, view.settings);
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
    let confined =
        json!({"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}});
    let resources = resources(view, runner);
    let image = match (&spec.engine.image, spec.engine.name) {
        (own, _) if !own.is_empty() => own,
        (_, EngineName::OpenTofu) => &settings.opentofu_image,
        (_, EngineName::Terraform) => &settings.terraform_image,
    };
    let mut volumes = vec![json!({"name": "terrace", "emptyDir": {}}), json!({"name": "terrace-tmp", "emptyDir": {}})];
    volumes.extend(runner.volumes.iter().map(|volume| json!(volume)));
    json!({
        "restartPolicy": "Never",
        "serviceAccountName": runner.service_account_name,
        "automountServiceAccountToken": true,
        "enableServiceLinks": false,
        "activeDeadlineSeconds": spec.timeout.0.as_secs() + DEADLINE_MARGIN_SECONDS,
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
        "initContainers": [{
            "name": "install",
            "image": settings.image,
            "args": ["install-runner", "/terrace"],
            "resources": resources,
            "securityContext": confined,
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "volumeMounts": [{"name": "terrace", "mountPath": "/terrace"}],
        }],
        "containers": [{
            "name": CONTAINER,
            "image": image,
            "imagePullPolicy": spec.engine.image_pull_policy,
            "command": ["/terrace/bin/terrace", "run"],
            "env": environment(view, runner, number, order),
            "envFrom": unless_empty(&runner.env_from),
            "resources": resources,
            "securityContext": confined,
            "volumeMounts": mounts(spec),
        }],
    })
}

/// What each container of a run asks for. The init container ends before the other starts, so the Pod asks for it once.
///
/// A node that is short of memory first evicts the Pods that use more than they requested, in mid-apply too. So the
/// default covers the peak of an engine with the AWS provider, which `docs/testing.md` gives. A run that is short of
/// processor time is only slower.
///
/// Under a quota that could never admit that, a run asks for as little as small modules need, and so still starts.
pub(super) fn resources(view: &View, runner: &Runner) -> Value {
    let requesting = |memory: &str| json!({"requests": {"cpu": "50m", "memory": memory}});
    let mut resources = match &runner.resources {
        Some(own) => json!(own),
        None if quota::allows_memory("1Gi", view.related) => requesting("1Gi"),
        None => requesting("128Mi"),
    };
    // A Stack that sets only its memory still needs room for its providers. A limit counts as a request too.
    let names_storage = ["requests", "limits"].iter().any(|side| !resources[side][STORAGE].is_null());
    if let Some(Storage(amount)) = &view.settings.runner_storage
        && !names_storage
    {
        resources["requests"][STORAGE] = json!(amount);
    }
    resources
}

fn environment(view: &View, runner: &Runner, number: u64, order: &str) -> Vec<Value> {
    let value = |name: &str, value: &str| json!({"name": name, "value": literal(value)});
    let field = |name: &str, path: &str| json!({"name": name, "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": path}}});
    let mut env = vec![
        value("TERRACE_STACK", view.parent.name()),
        value("TERRACE_STACK_UID", &view.parent.metadata.uid),
        value("TERRACE_RUN", &number.to_string()),
        value("TERRACE_ORDER", order),
        field("TERRACE_NAMESPACE", "metadata.namespace"),
        field("TERRACE_POD", "metadata.name"),
        field("TERRACE_POD_UID", "metadata.uid"),
    ];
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

fn mounts(spec: &StackSpec) -> Vec<Value> {
    let own = &spec.runner.volume_mounts;
    let is_free = |path: &str| own.iter().all(|mount| mount.mount_path.trim_end_matches('/') != path);
    let mut mounts = vec![json!({"name": "terrace", "mountPath": "/terrace"})];
    if is_free("/tmp") {
        mounts.push(json!({"name": "terrace-tmp", "mountPath": "/tmp"}));
    }
    // SSH refuses to run as a user whom the image does not know.
    if !spec.credentials.is_empty() && is_free("/etc/passwd") {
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
