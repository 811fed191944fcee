//! Adjusts a manifest that makes Pods, and notices a hand edit that has stopped the workload or changed its version.
//!
//! A Release may add its label and a digest of its Stacks' outputs to the Pod template. It leaves the replicas alone
//! where something else scales them.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;

use super::{
    annotations::REPLICAS,
    observe::View,
    planned::Planned,
    pod_template::{template, template_path, under},
};
use crate::{
    api::{
        health::{Container, Rollout},
        names,
    },
    manifest::{self, edit},
    version::Image,
    wire::{
        id::Id,
        observed::{Object, Objects, Text},
    },
};

pub(crate) const STAMP: &str = "terrace.dev/outputs-digest";

pub(super) fn adjust(view: &View, draft: &mut Value, planned: &Planned, stamp: Option<&str>) {
    let manifest = planned.manifest;
    if manifest["spec"].is_object() && is_autoscaled(view, planned) {
        leave_replicas(draft, planned.child);
    }
    let Some(path) = template_path(manifest) else { return };
    let template = under(&manifest["spec"], path);
    // A template of a custom kind may have anything in these places, and is then left as it is.
    let place_of = |map| [&["spec"], path, &["metadata", map]].concat();
    if let Some(stamp) = stamp {
        edit::set(draft, &place_of("annotations"), STAMP, stamp);
    }
    // The label finds the Pods. It is not worth restarting those of a workload that was handed over.
    let is_untouched = |live: &Value| {
        !live.is_null()
            && live["metadata"]["labels"][names::RELEASE_LABEL].is_null()
            && manifest::annotation(live, STAMP) == stamp
            && images(live) == images(template)
    };
    if !is_untouched(under(&planned.live()["spec"], path)) {
        edit::set(draft, &place_of("labels"), names::RELEASE_LABEL, names::label_value(view.parent.name()));
    }
}

/// Whether a hand edit has stopped the workload or given it another version, so that its health is not the manifest's.
///
/// Nothing else is compared, since admission may rewrite a field for good: an image's registry or digest, for one.
pub(super) fn is_displaced(view: &View, planned: &Planned, containers: &[Container], rollout: Option<Rollout>) -> bool {
    #[derive(Deserialize)]
    struct Scale {
        replicas: i64,
    }
    let Some((template, live)) = template(planned.manifest).zip(planned.child) else { return false };
    let tag = |image: &str| Image::parse(image).ok().map(|it| it.version().to_string()).filter(|it| !it.contains(':'));
    let has_other_tag = containers.iter().any(|found| {
        let list = template["spec"][if found.init { "initContainers" } else { "containers" }].as_array();
        let wanted = list.into_iter().flatten().find(|wanted| wanted["name"] == found.name);
        let other = wanted.and_then(|wanted| wanted["image"].as_str()).filter(|wanted| *wanted != found.image);
        other.and_then(|other| Some(tag(other)? != tag(&found.image)?)) == Some(true)
    });
    let is_stopped = planned.manifest["spec"]["replicas"].as_i64() > Some(0)
        && rollout.is_none_or(|rollout| rollout.desired == 0)
        && live.spec().is_ok_and(|it: Scale| it.replicas == 0);
    has_other_tag || (is_stopped && !is_autoscaled(view, planned))
}

fn images(template: &Value) -> Vec<&Value> {
    let lists = ["containers", "initContainers"].into_iter().filter_map(|list| template["spec"][list].as_array());
    lists.flatten().map(|container| &container["image"]).collect()
}

fn is_autoscaler(kind: &str) -> bool {
    ["HorizontalPodAutoscaler", "ScaledObject"].contains(&kind)
}

fn scale_target(autoscaler_spec: &Value) -> Option<(&str, &str)> {
    let target = &autoscaler_spec["scaleTargetRef"];
    target["kind"].as_str().zip(target["name"].as_str())
}

/// The kind and name of each workload that an autoscaler among `resources` targets.
pub(crate) fn scale_targets<'a>(resources: impl Iterator<Item = &'a Value>) -> BTreeSet<(&'a str, &'a str)> {
    let autoscalers = resources.filter(|resource| resource["kind"].as_str().is_some_and(is_autoscaler));
    autoscalers.filter_map(|autoscaler| scale_target(&autoscaler["spec"])).collect()
}

fn is_autoscaled(view: &View, planned: &Planned) -> bool {
    is_scaled_by_others(planned.manifest, planned.child, planned.has_autoscaler, view.children)
}

pub(crate) fn is_scaled_by_others(
    manifest: &Value,
    live: Option<&Object>,
    has_autoscaler: bool,
    children: &Objects,
) -> bool {
    if let Some(choice) = manifest::annotation(manifest, REPLICAS) {
        return choice == "External";
    }
    if has_autoscaler {
        return true;
    }
    let id = Id::of(manifest);
    let targets = |spec: &Value| scale_target(spec) == Some((id.kind, id.name));
    // An entry for `scale` lasts only while its manager was the last to set the count.
    let by_autoscaler = |manager: Text| manager == "kube-controller-manager" || manager.starts_with("keda");
    let mut removed = children.iter().filter(|child| is_autoscaler(&child.kind));
    live.is_some_and(|live| live.managers_through("scale").any(by_autoscaler))
        && !removed.any(|child| child.spec().is_ok_and(|spec| targets(&spec)))
}

fn leave_replicas(draft: &mut Value, live: Option<&Object>) {
    // Metacontroller removes a field that it applied before and is no longer given, which would mean one replica.
    let was_applied = live.filter(|live| !live.last_applied()["spec"]["replicas"].is_null());
    match was_applied.and_then(|live| live.spec::<Value>().ok()?.get("replicas").cloned()) {
        Some(count) => edit::set(draft, &["spec"], "replicas", count),
        None => edit::remove(draft, &["spec"], "replicas"),
    }
}
