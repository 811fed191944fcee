//! Gives a Pod the volume on which a namespace's runs share providers.
//!
//! The runner's ServiceAccount names the claim, so one annotation serves all of a namespace's Stacks.

use serde_json::{Value, json};

use crate::{
    api::{names, stack::Runner},
    wire::observed::Objects,
};

/// Where the engine finds the providers.
pub const READ_ONLY_DIR: &str = "/terrace-providers";
/// Where the runner adds one. A Proposal has no such mount.
pub const WRITABLE_DIR: &str = "/terrace-providers-writable";
const VOLUME: &str = "terrace-providers";

pub(crate) struct Claim<'a>(pub &'a str);

impl<'a> Claim<'a> {
    /// The claim that this runner's account names. The error says why that cannot be one.
    pub(crate) fn of(runner: &Runner, related: &'a Objects) -> Result<Option<Self>, String> {
        let account = &runner.service_account_name;
        let found = related.find("v1", "ServiceAccount", account);
        match found.and_then(|it| it.metadata.annotations.provider_cache.as_deref()).map(str::trim) {
            None | Some("") => Ok(None),
            Some(name) if names::is_object_name(name) => Ok(Some(Self(name))),
            Some(_) => Err(format!(
                "The annotation {} of ServiceAccount {account} must be the name of a PersistentVolumeClaim in this \
                 namespace. Correct it, or remove it.",
                names::PROVIDER_CACHE_ANNOTATION
            )),
        }
    }

    /// Mounts it in each of the Job's containers that has one of these names.
    pub(crate) fn mount(&self, job: &mut Value, containers: &[&str], is_writable: bool) {
        let pod = &mut job["spec"]["template"]["spec"];
        push(&mut pod["volumes"], json!({"name": VOLUME, "persistentVolumeClaim": {"claimName": self.0}}));
        for list in ["initContainers", "containers"] {
            let all = pod[list].as_array_mut().into_iter().flatten();
            for container in all.filter(|container| containers.iter().any(|name| container["name"] == *name)) {
                let mounts = &mut container["volumeMounts"];
                push(mounts, json!({"name": VOLUME, "mountPath": READ_ONLY_DIR, "readOnly": true}));
                if is_writable {
                    push(mounts, json!({"name": VOLUME, "mountPath": WRITABLE_DIR}));
                }
            }
        }
    }
}

fn push(list: &mut Value, item: Value) {
    if let Some(items) = list.as_array_mut() {
        items.push(item);
    }
}
