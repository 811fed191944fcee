//! Tests that take away something that every parent needs. They run last, one at a time.

mod console;
mod flux;
mod inspecting;
mod large;
mod old_status;
mod openshift;
mod outages;
mod secured;
mod selector;
mod shards;

use crate::support::{PROJECT, kubectl, read, until_true};

/// Applies a kustomization under `tests`, and waits until only its hook answers.
fn install(folder: &str) {
    kubectl(&["apply", "--kustomize", &format!("{PROJECT}/tests/{folder}")]);
    kubectl(&["rollout", "status", "deployment/terrace", "--namespace=terrace-system", "--timeout=180s"]);
    // They go on answering for a while.
    until_true("the hook's old Pods to go", || {
        let pods = read("/api/v1/namespaces/terrace-system/pods").unwrap();
        pods["items"].as_array().unwrap().iter().all(|pod| pod["metadata"]["deletionTimestamp"].is_null())
    });
}
