//! Reads what Helm's and Argo CD's annotations say about when an object runs.

use serde_json::Value;
use terrace_core::{api::names::HELM_HOOK_ANNOTATION as HELM, manifest::annotation};

const ARGO: &str = "argocd.argoproj.io/hook";
const WEIGHT: &str = "helm.sh/hook-weight";
const WAVE: &str = "argocd.argoproj.io/sync-wave";
const PRE: [&str; 2] = ["preInstall", "preUpgrade"];
pub(super) const POST: [&str; 2] = ["postInstall", "postUpgrade"];

#[derive(Default)]
pub(super) struct Timing {
    /// The lists of `spec.hooks` that it belongs in.
    pub lists: Vec<&'static str>,
    /// Argo CD's Sync, which runs among the resources by its wave.
    pub is_amid: bool,
    /// The events that a Release does not have.
    pub others: Vec<String>,
    pub is_helms: bool,
}

impl Timing {
    /// None for an object that is no hook. Helm's annotation wins, since only it tells an upgrade from an install.
    pub(super) fn of(object: &Value) -> Option<Self> {
        let mut timing = Self { is_helms: annotation(object, HELM).is_some(), ..Self::default() };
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
    pub(super) fn settle(&mut self, is_before: bool) {
        self.add(if is_before { &PRE } else { &POST });
    }

    pub(crate) fn is_usable(&self) -> bool {
        self.is_amid || !self.lists.is_empty()
    }

    pub(super) fn is_early(&self) -> bool {
        self.lists.iter().any(|list| list.starts_with("pre"))
    }

    /// Whether it runs after the rollout of an install or an upgrade.
    pub(super) fn is_late(&self) -> bool {
        self.lists.iter().any(|list| POST.contains(list))
    }

    pub(crate) fn is_for_rollbacks(&self) -> bool {
        self.lists.iter().any(|list| list.ends_with("Downgrade"))
    }

    pub(crate) fn is_only_for_deletion(&self) -> bool {
        self.is_helms && !self.is_usable() && self.others.iter().any(|event| event.ends_with("-delete"))
    }

    pub(crate) fn is_test(&self) -> bool {
        self.others.iter().all(|event| event.starts_with("test"))
    }
}

/// The annotation that orders the object among its neighbours, with its value.
fn order(object: &Value) -> Option<(&'static str, &Value)> {
    let keys = annotation(object, HELM).map(|_| WEIGHT).into_iter().chain([WAVE]);
    keys.map(|key| (key, &object["metadata"]["annotations"][key])).find(|(_, value)| !value.is_null())
}

fn number(value: &Value) -> Option<i64> {
    value.as_str().map_or(value.as_i64(), |text| text.parse().ok())
}

/// Both tools take a weight that is no number as 0.
pub(super) fn weight(object: &Value) -> i64 {
    order(object).and_then(|(_, value)| number(value)).unwrap_or(0)
}

/// The key of an annotation that was meant to give a weight, and does not.
pub(crate) fn unreadable_weight(object: &Value) -> Option<&'static str> {
    order(object).filter(|(_, value)| number(value).is_none()).map(|(key, _)| key)
}

pub(crate) fn strip_annotations(object: &mut Value) {
    let Some(annotations) = object.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut) else { return };
    annotations.retain(|key, _| !key.starts_with(HELM) && !key.starts_with(ARGO));
    if annotations.is_empty() {
        object["metadata"].as_object_mut().map(|metadata| metadata.remove("annotations"));
    }
}
