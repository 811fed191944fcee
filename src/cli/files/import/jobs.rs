//! Turns Jobs, and Pods that are hooks, into a Release's `hooks`.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};
use terrace_core::{
    api::{common::Hook, names, verbatim::drop_nulls},
    job::template,
    text::json,
    wire::id::Id,
};

use super::{
    timing::{self, Timing},
    values,
    warnings::Warnings,
};

#[derive(Default)]
pub(super) struct Hooks {
    /// By the name of the list, such as `preUpgrade`.
    pub lists: BTreeMap<&'static str, Vec<Value>>,
    /// The names that are taken, each with the last number that was put after it to make another.
    taken: HashMap<String, u64>,
}

pub(crate) fn is_job(object: &Value) -> bool {
    Id::of(object).kind == "Job" && Id::of(object).api_version.starts_with("batch/")
}

/// Names an object that may have only a `generateName`.
pub(crate) fn id_of(object: &Value) -> Id<'_> {
    let metadata = &object["metadata"];
    let name = metadata["name"].as_str().or(metadata["generateName"].as_str());
    let name = name.unwrap_or(if is_job(object) || Id::of(object).is_core("Pod") { "job" } else { "without a name" });
    Id { name: name.trim_end_matches(['-', '.']), ..Id::of(object) }
}

impl Hooks {
    /// The error says why it can be no hook.
    pub(super) fn add(
        &mut self,
        object: &Value,
        timing: Option<&Timing>,
        warnings: &mut Warnings,
    ) -> Result<(), String> {
        let id = id_of(object);
        let mut meant = as_job(object);
        values::fill_empty_entries(&mut meant);
        values::drop_overridden_variables(id, &mut meant, warnings);
        let job = without_own_fields(&meant);
        let name = self.free_name(id.name);
        let hook = json!({"name": name, "job": job["spec"]});
        let checked = json::from_value::<Hook>(&hook)
            .and_then(|hook| template::validate("", [(&hook.name, &hook.job)].into_iter()));
        checked
            .map_err(|error| json::FieldError::new(error.path.trim_start_matches("[0]."), error.cause).to_string())?;

        warn_of_timing(id, timing, warnings);
        warn_of_form(object, warnings);
        warnings.about_losses(id, &meant, &job, "Kubernetes sets that for each Job");
        if name != id.name {
            warnings.about(id, format!("becomes the hook {name}, since its own name is taken or does not fit."));
        }
        for list in timing.map_or(&timing::POST[..], |timing| &timing.lists) {
            let mut hook = hook.clone();
            // Both tools run a hook at every upgrade, so one that has changed must not wait for the next version.
            if list.ends_with("Upgrade") {
                hook["when"] = "Changed".into();
            }
            // Only Argo CD's PostSync waits for health.
            if list.starts_with("post") && timing.is_none_or(|timing| timing.is_helms || timing.is_amid) {
                hook["after"] = "Applied".into();
            }
            self.lists.entry(list).or_default().push(hook);
        }
        Ok(())
    }

    fn free_name(&mut self, wanted: &str) -> String {
        let first = names::label_value(wanted);
        let mut name = first.clone();
        while self.taken.contains_key(&name) {
            let number = self.taken.entry(first.clone()).or_default();
            *number += 1;
            name = names::label_value(&format!("{wanted}-{number}"));
        }
        self.taken.insert(name.clone(), 1);
        name
    }
}

/// A Job with only a spec, less what [`warn_of_form`] speaks of. A Pod becomes its template.
fn as_job(object: &Value) -> Value {
    let mut spec = object["spec"].clone();
    if !is_job(object) {
        if spec["restartPolicy"] == "Always" {
            spec["restartPolicy"] = "OnFailure".into();
        }
        let [labels, annotations] = ["labels", "annotations"].map(|map| &object["metadata"][map]);
        spec = json!({"template": {"metadata": {"labels": labels, "annotations": annotations}, "spec": spec}});
        timing::strip_annotations(&mut spec["template"]);
    }
    if let Some(fields) = spec.as_object_mut() {
        // It is not suspended, or it would have been left out.
        fields.retain(|key, _| !["ttlSecondsAfterFinished", "suspend"].contains(&key.as_str()));
    }
    json!({"apiVersion": "batch/v1", "spec": spec})
}

/// A Job that was read from a cluster has a selector, and the labels for it.
fn without_own_fields(job: &Value) -> Value {
    let mut job = job.clone();
    drop_nulls(&mut job);
    if let Some(fields) = job.get_mut("spec").and_then(Value::as_object_mut) {
        fields.retain(|key, _| !["selector", "manualSelector"].contains(&key.as_str()));
    }
    if let Some(labels) = job.pointer_mut("/spec/template/metadata/labels").and_then(Value::as_object_mut) {
        labels
            .retain(|key, _| !["controller-uid", "job-name"].contains(&key.trim_start_matches("batch.kubernetes.io/")));
    }
    job
}

/// Says where it will run at another moment, or with another image, than it did.
fn warn_of_timing(id: Id, timing: Option<&Timing>, warnings: &mut Warnings) {
    let mut warn = |predicate: &str| warnings.about(id, predicate);
    let Some(timing) = timing else {
        return warn("is no hook, and becomes a post Job, which runs at each change of version or of itself.");
    };
    if !timing.others.is_empty() {
        warn(&format!("will not run for {}.", timing.others.join(" or ")));
    }
    if timing.is_amid && timing.is_early() {
        warn("is a Sync hook, and by its wave becomes a pre Job.");
    } else if timing.is_amid {
        warn("is a Sync hook, and by its wave becomes a post Job.");
    }
    if timing.is_helms && timing.is_late() {
        warn(
            "will not wait until the workloads are healthy, as in Helm without --wait. If it must, remove its `after`.",
        );
    }
    if timing.is_for_rollbacks() {
        warn(
            "will run when the version is lowered, as the revision that is left has it and with that one's image. Helm \
             runs it on `helm rollback`, as the revision that it returns to has it.",
        );
    }
    if timing.lists.iter().any(|list| list.ends_with("Upgrade")) {
        warn(
            "will run for a new version and when its own Job changes, not at every upgrade or sync, and not for a lower version.",
        );
    }
}

/// Says how the Job that the Release makes differs from the object.
fn warn_of_form(object: &Value, warnings: &mut Warnings) {
    let mut warn = |predicate: &str| warnings.about(id_of(object), predicate);
    if !is_job(object) {
        return warn("becomes a Job that the Release names and keeps, and is not restarted if it fails.");
    }
    warn("will be named and kept by the Release, and loses its own labels and annotations. Its Pods keep theirs.");
    if object["spec"]["backoffLimit"].is_null() {
        warn("sets no backoffLimit, and so will be tried once, where Kubernetes tries seven times.");
    }
    if !object["spec"]["ttlSecondsAfterFinished"].is_null() {
        warn("loses its ttlSecondsAfterFinished: a Release keeps its last Jobs.");
    }
}
