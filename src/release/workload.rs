//! What a Release adds to, or leaves out of, a manifest that makes Pods.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{resources::Planned, view::View};
use crate::{
    health,
    manifest::{self, Id},
    names,
    observed::{Object, Objects, Text},
    version::Image,
};

pub const REPLICAS: &str = "terrace.dev/replicas";
const STAMP: &str = "terrace.dev/outputs-digest";
const TEMPLATES: [&str; 2] = ["/spec/template", "/spec/jobTemplate/spec/template"];

fn template_path(manifest: &Value) -> Option<&'static str> {
    TEMPLATES.into_iter().find(|path| manifest.pointer(path).is_some_and(|it| it["spec"]["containers"].is_array()))
}

pub fn template(manifest: &Value) -> Option<&Value> {
    manifest.pointer(template_path(manifest)?)
}

/// The claims of a StatefulSet's first replica, which has the oldest data.
pub fn claim_names(manifest: &Value) -> Vec<String> {
    let (id, spec) = (Id::of(manifest), &manifest["spec"]);
    let first = spec["ordinals"]["start"].as_u64().unwrap_or(0);
    let name = |template: &Value| Some(format!("{}-{}-{first}", template["metadata"]["name"].as_str()?, id.name));
    spec["volumeClaimTemplates"].as_array().into_iter().flatten().filter_map(name).collect()
}

pub fn adjust(view: &View, manifest: &mut Value, live: Option<&Object>, stamp: Option<&str>, plan: &[Planned]) {
    if manifest["spec"].is_object() && is_autoscaled(view, manifest, live, plan) {
        leave_replicas(&mut manifest["spec"], live);
    }
    let Some(path) = template_path(manifest) else { return };
    let live = live.and_then(|live| live.spec::<Value>().ok()).map(|spec| json!({"spec": spec}));
    let Some(template) = manifest.pointer_mut(path) else { return };
    if let Some(stamp) = stamp {
        set(template, "annotations", STAMP, stamp);
    }
    // The label finds the Pods. It is not worth restarting those of a workload that was handed over.
    let is_untouched = |live: &Value| {
        live["metadata"]["labels"][names::RELEASE_LABEL].is_null()
            && manifest::annotation(live, STAMP) == stamp
            && images(live) == images(template)
    };
    if !live.as_ref().and_then(|live| live.pointer(path)).is_some_and(is_untouched) {
        set(template, "labels", names::RELEASE_LABEL, &names::label_value(view.parent.name()));
    }
}

/// Whether a hand edit has stopped the workload or given it another version, so that its health is not the manifest's.
///
/// Nothing else is compared, since admission may rewrite a field for good: an image's registry or digest, for one.
pub fn is_displaced(view: &View, manifest: &Value, live: &Object, plan: &[Planned]) -> bool {
    #[derive(Deserialize)]
    struct Scale {
        replicas: i64,
    }
    let Some(template) = template(manifest) else { return false };
    let tag = |image: &str| Image::parse(image).ok().map(|it| it.version().to_string()).filter(|it| !it.contains(':'));
    let has_other_tag = health::containers(live).iter().any(|found| {
        let list = template["spec"][if found.init { "initContainers" } else { "containers" }].as_array();
        let wanted = list.into_iter().flatten().find(|wanted| wanted["name"] == found.name);
        let tags = wanted.and_then(|wanted| tag(wanted["image"].as_str()?)).zip(tag(&found.image));
        tags.is_some_and(|(wanted, found)| wanted != found)
    });
    let is_stopped =
        manifest["spec"]["replicas"].as_i64() > Some(0) && live.spec().is_ok_and(|it: Scale| it.replicas == 0);
    has_other_tag || (is_stopped && !is_autoscaled(view, manifest, Some(live), plan))
}

/// A template of a custom kind may have anything in these places, and is then left as it is.
fn set(template: &mut Value, map: &str, key: &str, value: &str) {
    let is_open = |value: &Value| value.is_null() || value.is_object();
    if is_open(&template["metadata"]) && is_open(&template["metadata"][map]) {
        template["metadata"][map][key] = value.into();
    }
}

fn images(template: &Value) -> Vec<&Value> {
    let lists = ["containers", "initContainers"].into_iter().filter_map(|list| template["spec"][list].as_array());
    lists.flatten().map(|container| &container["image"]).collect()
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manager<'a> {
    #[serde(borrow)]
    manager: Text<'a>,
    #[serde(borrow)]
    subresource: Text<'a>,
}

fn is_autoscaled(view: &View, manifest: &Value, live: Option<&Object>, plan: &[Planned]) -> bool {
    is_scaled_by_others(manifest, live, plan.iter().map(|planned| planned.manifest), view.children)
}

pub fn is_scaled_by_others<'a>(
    manifest: &Value,
    live: Option<&Object>,
    mut resources: impl Iterator<Item = &'a Value>,
    children: &Objects,
) -> bool {
    if let Some(choice) = manifest::annotation(manifest, REPLICAS) {
        return choice == "External";
    }
    let id = Id::of(manifest);
    let targets = |spec: &Value| spec["scaleTargetRef"]["kind"] == id.kind && spec["scaleTargetRef"]["name"] == id.name;
    let is_autoscaler = |kind: &str| ["HorizontalPodAutoscaler", "ScaledObject"].contains(&kind);
    if resources.any(|other| is_autoscaler(Id::of(other).kind) && targets(&other["spec"])) {
        return true;
    }
    // An entry for `scale` lasts only while its manager was the last to set the count.
    let by_autoscaler = |entry: &Manager| {
        entry.subresource == "scale"
            && (entry.manager == "kube-controller-manager" || entry.manager.starts_with("keda"))
    };
    let mut removed = children.iter().filter(|child| is_autoscaler(&child.kind));
    live.is_some_and(|live| live.managed_fields().iter().any(by_autoscaler))
        && !removed.any(|child| child.spec().is_ok_and(|spec| targets(&spec)))
}

fn leave_replicas(spec: &mut Value, live: Option<&Object>) {
    // Metacontroller removes a field that it applied before and is no longer given, which would mean one replica.
    let was_applied = live.filter(|live| !live.last_applied()["spec"]["replicas"].is_null());
    match was_applied.and_then(|live| live.spec::<Value>().ok()?.get("replicas").cloned()) {
        Some(count) => spec["replicas"] = count,
        None => drop(spec.as_object_mut().and_then(|spec| spec.remove("replicas"))),
    }
}
