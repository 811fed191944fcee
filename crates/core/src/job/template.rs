//! Builds the manifest of a hook's Job, and checks what a user has written for it.

use std::collections::BTreeMap;

use k8s_openapi::api::batch::v1::JobSpec;
use serde_json::{Value, json};

use crate::{
    api::{names, verbatim::Verbatim},
    manifest::merge,
    text::json::FieldError,
};

/// Metacontroller copies a child into an annotation, and all annotations together may hold 256 KiB.
pub(crate) const MANIFEST_BYTES: usize = 100 * 1024;

/// What the Job is told, and how its Pods are found.
pub struct Context<'a> {
    pub labels: &'a BTreeMap<String, String>,
    pub env: &'a [(&'a str, String)],
}

/// The Job for the hook called `hook`, from the user's `spec`. It is [started](super::once) by a later update.
pub(crate) fn suspended_job(name: &str, namespace: &str, hook: &str, mut spec: Value, context: &Context) -> Value {
    spec["suspend"] = true.into();
    default(&mut spec["backoffLimit"], 0);
    let template = &mut spec["template"];
    default(&mut template["spec"]["restartPolicy"], "Never");
    for (key, value) in context.labels {
        template["metadata"]["labels"][key] = value.as_str().into();
    }
    for list in ["initContainers", "containers"] {
        for container in template["spec"].get_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
            // Ours come first, so that the user's own values can refer to them.
            let own = container["env"].as_array().cloned().unwrap_or_default();
            let told = context.env.iter().filter(|(name, _)| own.iter().all(|entry| entry["name"] != *name));
            let told: Vec<Value> = told.map(|(name, value)| variable(name, value)).collect();
            container["env"] = told.into_iter().chain(own).collect();
        }
    }
    json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {
            "name": name,
            "namespace": namespace,
            "labels": context.labels,
            "annotations": {names::HOOK_ANNOTATION: hook},
        },
        "spec": spec,
    })
}

/// The API server drops an empty value, so Metacontroller would find a difference to write on every sync.
fn variable(name: &str, value: &str) -> Value {
    if value.is_empty() { json!({"name": name}) } else { json!({"name": name, "value": literal(value)}) }
}

fn default(field: &mut Value, value: impl Into<Value>) {
    if field.is_null() {
        *field = value.into();
    }
}

/// Keeps the kubelet from expanding `$(NAME)` in an environment value.
pub fn literal(value: &str) -> String {
    value.replace('$', "$$")
}

/// Checks a list of hooks at `path`, each given as its name and its Job.
pub fn validate<'a>(
    path: &str,
    hooks: impl Iterator<Item = (&'a String, &'a Verbatim<JobSpec>)>,
) -> Result<(), FieldError> {
    let hooks: Vec<_> = hooks.collect();
    if hooks.len() > 50 {
        return Err(FieldError::new(path, "at most 50 hooks are allowed"));
    }
    for (index, &(name, job)) in hooks.iter().enumerate() {
        let refuse = |field: &str, cause: &str| Err(FieldError::new(format!("{path}[{index}].{field}"), cause));
        if !names::is_label_value(name) || name.is_empty() {
            return refuse("name", "expected up to 63 letters, digits, dashes, dots and underscores");
        }
        if hooks[..index].iter().any(|(earlier, _)| *earlier == name) {
            return refuse("name", "an earlier hook has the same name");
        }
        if job.ttl_seconds_after_finished.is_some() {
            return refuse(
                "job.ttlSecondsAfterFinished",
                "not allowed: the Job could vanish before its result is read",
            );
        }
        if job.selector.is_some() {
            return refuse("job.selector", "not allowed: Kubernetes makes one for each Job");
        }
        let Some(pod) = job.template.spec.as_ref().filter(|pod| !pod.containers.is_empty()) else {
            return refuse("job.template.spec.containers", "at least one container is required");
        };
        if !matches!(pod.restart_policy.as_deref(), None | Some("Never" | "OnFailure")) {
            return refuse("job.template.spec.restartPolicy", "expected Never or OnFailure");
        }
        for (at, container) in pod.containers.iter().enumerate() {
            if !names::is_dns_label(&container.name) || container.image.as_deref().is_none_or(str::is_empty) {
                return refuse(&format!("job.template.spec.containers[{at}]"), "needs a legal name and an image");
            }
        }
        if job.json().to_string().len() > MANIFEST_BYTES {
            return refuse("job", "larger than 100 KiB: move scripts and data into a ConfigMap");
        }
        // Starting a Job is an update, which Kubernetes refuses if it changes the template.
        merge::check_keys(job.json()).map_err(|error| error.within(&format!("{path}[{index}].job")))?;
    }
    Ok(())
}
