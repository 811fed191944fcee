//! Turns objects into a Release's `resources`.

use std::collections::HashMap;

use serde_json::Value;
use terrace_core::{
    api::verbatim::drop_nulls,
    manifest::{self, builtin},
    release,
    text::json::FieldError,
    wire::{id::Id, kinds::Declared},
};

use super::{
    timing::{self, Timing},
    values,
    warnings::Warnings,
};

pub(super) struct Resources<'a> {
    namespace: &'a str,
    kinds: &'a Declared<'a>,
    has_runner: bool,
    list: Vec<Entry>,
    /// By API version, kind, namespace and name.
    positions: HashMap<[String; 4], usize>,
}

struct Entry {
    manifest: Value,
    is_hook: bool,
    is_early: bool,
}

impl<'a> Resources<'a> {
    pub(super) fn new(namespace: &'a str, kinds: &'a Declared<'a>, has_runner: bool) -> Self {
        Self { namespace, kinds, has_runner, list: Vec::new(), positions: HashMap::new() }
    }

    /// `is_early` makes it a prerequisite of the pre Jobs. The error says why a Release cannot hold it.
    pub(super) fn add(
        &mut self,
        object: &Value,
        timing: Option<&Timing>,
        is_early: bool,
        warnings: &mut Warnings,
    ) -> Result<(), String> {
        let (id, is_hook) = (Id::of(object), timing.is_some());
        let entry = Entry { manifest: self.clean(object, is_hook, warnings)?, is_hook, is_early };
        warn_of_new_meaning(object, timing, is_early, warnings);
        if !self.has_runner {
            warn_of_deletion(object, warnings);
        }
        let namespace = entry.manifest["metadata"]["namespace"].as_str().unwrap_or_default();
        let key = [id.api_version, id.kind, namespace, id.name].map(String::from);
        let position = *self.positions.entry(key).or_insert(self.list.len());
        let Some(twin) = self.list.get_mut(position) else {
            self.list.push(entry);
            return Ok(());
        };
        // A chart may have one object twice: as a hook, so that it exists early, and as itself.
        let which = if is_hook == twin.is_hook { "the last" } else { "the one that is no hook" };
        warnings.about(id, format!("comes twice, and {which} is kept."));
        twin.is_early |= is_early;
        if twin.is_hook || !is_hook {
            *twin = Entry { is_early: twin.is_early, ..entry };
        }
        Ok(())
    }

    fn clean(&self, object: &Value, is_hook: bool, warnings: &mut Warnings) -> Result<Value, String> {
        let (id, mut meant) = (Id::of(object), object.clone());
        if is_hook {
            timing::strip_annotations(&mut meant);
        }
        values::fill_empty_entries(&mut meant);
        values::drop_overridden_variables(id, &mut meant, warnings);
        // The Release says where its resources are.
        if meant["metadata"]["namespace"].as_str().is_none_or(|own| own.is_empty() || own == self.namespace) {
            meant["metadata"].as_object_mut().map(|metadata| metadata.remove("namespace"));
        }
        if self.has_runner {
            return Ok(for_runner(&meant));
        }

        let cleaned =
            manifest::clean_all(vec![without_cluster_fields(&meant)], self.namespace, self.kinds, builtin::check_types);
        let explain = |error: FieldError| {
            let within_object = error.path.trim_start_matches("spec.resources[0]").trim_start_matches('.');
            FieldError::new(within_object, error.cause).to_string()
        };
        let cleaned = cleaned.map_err(explain)?.remove(0);
        warnings.about_losses(id, &meant, &cleaned, "that is for the cluster to set");
        Ok(cleaned)
    }

    pub(crate) fn into_manifests(self) -> Vec<Value> {
        let finish = |Entry { mut manifest, is_early, .. }| {
            if is_early {
                manifest["metadata"]["annotations"][release::PHASE] = "BeforeHooks".into();
            }
            manifest
        };
        self.list.into_iter().map(finish).collect()
    }
}

/// An object that was read from a cluster has these.
fn without_cluster_fields(object: &Value) -> Value {
    let mut object = object.clone();
    if let Some(metadata) = object["metadata"].as_object_mut() {
        metadata.retain(|key, _| !["uid", "resourceVersion", "managedFields"].contains(&key.as_str()));
    }
    if let Some(annotations) = object.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut) {
        annotations.retain(|key, _| {
            !key.ends_with("/last-applied-configuration") && key != "deployment.kubernetes.io/revision"
        });
    }
    object
}

/// Says where a Release treats the object otherwise than Helm or Argo CD would.
fn warn_of_new_meaning(object: &Value, timing: Option<&Timing>, is_early: bool, warnings: &mut Warnings) {
    let id = Id::of(object);
    let mut warn = |predicate: &str| warnings.about(id, predicate);
    match timing {
        Some(_) if is_early => warn(
            "is a hook but no Job, and becomes a prerequisite: it is applied before the pre Jobs of every change, and \
             is not deleted after them.",
        ),
        Some(_) => warn(
            "is a hook but no Job, and becomes an ordinary resource: it is applied with the rollout of every change, \
             before any post Job runs.",
        ),
        None if is_early => warn("has an earlier wave than a Sync hook, and becomes a prerequisite of the pre Jobs."),
        None if timing::weight(object) != 0 => {
            warn("has a sync wave, which a Release does not follow: it is applied together with the other resources.");
        }
        None => {}
    }
}

/// Says where only a runner would keep the object.
fn warn_of_deletion(object: &Value, warnings: &mut Warnings) {
    let id = Id::of(object);
    let mut warn = |predicate: &str| warnings.about(id, predicate);
    if id.is_claim() {
        return;
    }
    if manifest::annotation(object, "helm.sh/resource-policy") == Some("keep") {
        warn("is one that Helm would keep. A Release keeps only claims, so it goes with it.");
    }
    if is_kept_by_argo(object) {
        warn("is one that Argo CD would keep. A Release keeps only claims, so it goes with it.");
    }
}

fn is_kept_by_argo(object: &Value) -> bool {
    let options = manifest::annotation(object, "argocd.argoproj.io/sync-options").unwrap_or_default();
    options.split(',').any(|it| ["Prune=false", "Prune=confirm", "Delete=false", "Delete=confirm"].contains(&it.trim()))
}

/// A runner takes any manifest as it is, and the API server judges it.
fn for_runner(object: &Value) -> Value {
    let mut manifest = without_cluster_fields(object);
    manifest.as_object_mut().map(|fields| fields.remove("status"));
    drop_nulls(&mut manifest["metadata"]);
    if is_kept_by_argo(object) {
        manifest["metadata"]["annotations"]["terrace.dev/keep"] = "true".into();
    }
    // It would never finish, and the Release would wait for that.
    if object["kind"] == "Job" && object["spec"]["suspend"] == true {
        manifest["metadata"]["annotations"]["terrace.dev/ready-when"] = "Exists".into();
    }
    manifest
}
