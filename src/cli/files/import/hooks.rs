//! What Helm's and Argo CD's annotations say about when an object runs.

use serde_json::{Value, json};

use crate::manifest::{Id, annotation};

const HELM: &str = "helm.sh/hook";
const ARGO: &str = "argocd.argoproj.io/hook";
const PRE: [&str; 2] = ["preInstall", "preUpgrade"];
pub const POST: [&str; 2] = ["postInstall", "postUpgrade"];

#[derive(Default)]
pub struct Timing {
    /// The lists of `spec.hooks` that it belongs in.
    pub lists: Vec<&'static str>,
    /// Argo CD's Sync, which runs among the resources by its wave.
    pub is_amid: bool,
    /// The events that a Release does not have.
    pub others: Vec<String>,
}

impl Timing {
    /// None for an object that is no hook. Helm's annotation wins, since only it tells an upgrade from an install.
    pub fn of(object: &Value) -> Option<Self> {
        let mut timing = Self::default();
        for event in annotation(object, HELM).or_else(|| annotation(object, ARGO))?.split(',').map(str::trim) {
            match &*event.to_lowercase() {
                "pre-install" => timing.add(&PRE[..1]),
                "pre-upgrade" => timing.add(&PRE[1..]),
                "post-install" => timing.add(&POST[..1]),
                "post-upgrade" => timing.add(&POST[1..]),
                "pre-rollback" => timing.add(&["preDowngrade"]),
                "post-rollback" => timing.add(&["postDowngrade"]),
                "presync" => timing.add(&PRE),
                "postsync" => timing.add(&POST),
                "sync" => timing.is_amid = true,
                "" => {}
                _ => timing.others.push(event.into()),
            }
        }
        (timing.is_usable() || !timing.others.is_empty()).then_some(timing)
    }

    fn add(&mut self, lists: &[&'static str]) {
        self.lists.extend(lists);
        self.lists.sort_unstable();
        self.lists.dedup();
    }

    /// Places a Sync hook before the rollout or after it.
    pub fn settle(&mut self, is_before: bool) {
        self.add(if is_before { &PRE } else { &POST });
    }

    pub fn is_usable(&self) -> bool {
        self.is_amid || !self.lists.is_empty()
    }

    pub fn is_early(&self) -> bool {
        self.lists.iter().any(|list| list.starts_with("pre"))
    }

    pub fn is_test(&self) -> bool {
        self.others.iter().all(|event| event.starts_with("test"))
    }
}

/// Both tools take a weight that is no number as 0.
pub fn weight(object: &Value) -> i64 {
    let weight = annotation(object, HELM).and(annotation(object, "helm.sh/hook-weight"));
    let text = weight.or_else(|| annotation(object, "argocd.argoproj.io/sync-wave"));
    text.and_then(|text| text.trim().parse().ok()).unwrap_or(0)
}

pub fn is_job(object: &Value) -> bool {
    Id::of(object).kind == "Job" && Id::of(object).api_version.starts_with("batch/")
}

pub fn strip_annotations(object: &mut Value) {
    let Some(annotations) = object.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut) else { return };
    annotations.retain(|key, _| !key.starts_with(HELM) && !key.starts_with(ARGO));
    if annotations.is_empty() {
        object["metadata"].as_object_mut().map(|metadata| metadata.remove("annotations"));
    }
}

/// A Job's spec as a hook takes it. A Pod becomes a Job's template.
pub fn job_spec(object: &Value) -> Value {
    let mut spec = object["spec"].clone();
    if !is_job(object) {
        spec = json!({"template": {"metadata": {"labels": object["metadata"]["labels"], "annotations": object["metadata"]["annotations"]}, "spec": spec}});
        if spec["template"]["spec"]["restartPolicy"] == "Always" {
            spec["template"]["spec"]["restartPolicy"] = "OnFailure".into();
        }
    }
    crate::api::verbatim::drop_nulls(&mut spec);
    if let Some(fields) = spec.as_object_mut() {
        fields.retain(|key, _| {
            !["ttlSecondsAfterFinished", "selector", "manualSelector", "suspend"].contains(&key.as_str())
        });
    }
    if let Some(template) = spec.get_mut("template") {
        strip_annotations(template);
        // A Job that was read from a cluster has the labels of its own selector.
        if let Some(labels) = template.pointer_mut("/metadata/labels").and_then(Value::as_object_mut) {
            labels.retain(|key, _| {
                !["controller-uid", "job-name"].contains(&key.trim_start_matches("batch.kubernetes.io/"))
            });
        }
    }
    spec
}

/// Applying what was left out must not run a test, or a hook that was meant for an uninstall.
pub fn disarmed(object: &Value) -> Value {
    let mut object = object.clone();
    if is_job(&object) && object["spec"].is_object() {
        object["spec"]["suspend"] = true.into();
    } else if Id::of(&object).is_core("Pod") && object["spec"].is_object() && Timing::of(&object).is_some() {
        object["spec"]["schedulingGates"] = json!([{"name": "terrace.dev/not-imported"}]);
    }
    object
}
