//! Finds a part of a workload that names another part which is not there.
//!
//! The API server would refuse such an update, but only after the migrations. Only edits are checked: an admission
//! webhook may complete a manifest, and then the object that exists shows what it adds.

use serde_json::Value;

use super::pod_template;
use crate::{
    text::json::{FieldError, items},
    wire::id::Id,
};

pub(super) fn check(manifest: &Value) -> Result<(), FieldError> {
    let id = Id::of(manifest);
    let path = match (id.api_version, id.kind) {
        ("apps/v1", "Deployment" | "DaemonSet" | "StatefulSet") => "spec.template",
        ("batch/v1", "CronJob") => "spec.jobTemplate.spec.template",
        _ => return Ok(()),
    };
    let Some(template) = pod_template::template(manifest) else { return Ok(()) };
    let checked = check_labels(&manifest["spec"]["selector"], template);
    checked.and_then(|()| check_mounts(manifest, &template["spec"])).map_err(|error| error.within(path))
}

fn check_labels(selector: &Value, template: &Value) -> Result<(), FieldError> {
    for (key, value) in selector["matchLabels"].as_object().into_iter().flatten() {
        if template["metadata"]["labels"][key] != *value {
            let cause = format!("spec.selector needs the label {key} to be {value}");
            return Err(FieldError::new("metadata.labels", cause));
        }
    }
    Ok(())
}

fn check_mounts(manifest: &Value, pod: &Value) -> Result<(), FieldError> {
    let claims = items(&manifest["spec"]["volumeClaimTemplates"]).map(|claim| &claim["metadata"]["name"]);
    let volumes: Vec<&Value> = items(&pod["volumes"]).map(|volume| &volume["name"]).chain(claims).collect();
    for container in items(&pod["initContainers"]).chain(items(&pod["containers"])) {
        for mount in items(&container["volumeMounts"]).chain(items(&container["volumeDevices"])) {
            if !volumes.contains(&&mount["name"]) {
                let cause =
                    format!("none is named {}, which the container {} mounts", mount["name"], container["name"]);
                return Err(FieldError::new("spec.volumes", cause));
            }
        }
    }
    Ok(())
}
