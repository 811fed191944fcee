//! Resources and hooks for the tests' Releases. A workload's Pods have its name in the label `app`.

use super::{Space, Value, json, with};

pub const V1: &str = "localhost/busybox:1.0.0";
pub const V1_1: &str = "localhost/busybox:1.1.0";
pub const V2: &str = "localhost/busybox:2.0.0";

pub fn parent(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "terrace.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// The spec of a Pod whose container is laid over one that does nothing.
pub fn pod(container: Value) -> Value {
    let idle = json!({"name": "main", "image": "localhost/busybox", "command": ["sleep", "3600"]});
    json!({"containers": [with(idle, container)], "terminationGracePeriodSeconds": 1})
}

pub fn idle() -> Value {
    pod(json!({}))
}

/// A Pod that is ready while `/world/FILE` exists.
pub fn ready_with(space: &Space, file: &str) -> Value {
    let container = json!({
        "readinessProbe": {"exec": {"command": ["test", "-e", format!("/world/{file}")]}, "periodSeconds": 1, "timeoutSeconds": 20},
        "volumeMounts": [{"name": "world", "mountPath": "/world"}],
    });
    with(pod(container), json!({"volumes": space.volumes()}))
}

pub fn workload(kind: &str, name: &str, pod: Value) -> Value {
    let labels = json!({"app": name});
    json!({
        "apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}},
    })
}

pub fn deployment(name: &str, pod: Value) -> Value {
    workload("Deployment", name, pod)
}

pub fn config_map(name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data})
}

pub fn service(name: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Service", "metadata": {"name": name},
        "spec": {"selector": {"app": name}, "ports": [{"port": 80}]},
    })
}

/// Makes a volume of the folder `/world/NAME`, and returns a claim that only it can satisfy.
pub fn claim(space: &Space, name: &str) -> Value {
    let class = format!("{}-{name}", space.name);
    let (size, common) =
        (json!({"storage": "1Gi"}), json!({"storageClassName": class, "accessModes": ["ReadWriteOnce"]}));
    let folder = json!({"capacity": size, "hostPath": {"path": space.world(name), "type": "DirectoryOrCreate"}});
    space.apply(json!({
        "apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": class}, "spec": with(common.clone(), folder),
    }));
    json!({
        "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name},
        "spec": with(common, json!({"resources": {"requests": size}})),
    })
}

/// Logs `NAME DIRECTION FROM>TO`, and then runs `script`.
pub fn hook_that(space: &Space, name: &str, script: &str) -> Value {
    let log = format!(r#"echo "{name} $TERRACE_DIRECTION $TERRACE_FROM_VERSION>$TERRACE_TO_VERSION" >> /world/log"#);
    space.hook(name, &format!("{log}; {script}"))
}

pub fn logging_hook(space: &Space, name: &str) -> Value {
    hook_that(space, name, "true")
}

/// Logs, makes `/world/paused`, and waits for `/world/go`.
pub fn pausing_hook(space: &Space, name: &str) -> Value {
    hook_that(space, name, "touch /world/paused; until [ -e /world/go ]; do sleep 0.2; done")
}

#[track_caller]
pub fn image_of(space: &Space, deployment: &str) -> Value {
    space.get("deployments", deployment).unwrap()["spec"]["template"]["spec"]["containers"][0]["image"].take()
}
