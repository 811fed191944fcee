//! Puts the containers and variables of a Pod template in order, by taking items out and adding them again.
//!
//! No Pod may be made from the template in between, so the workload's rollout is held until it is whole again.

use serde_json::{Value, json};

use crate::{
    manifest::merge,
    release::{
        content::CONTAINER_LISTS,
        pod_template::{pod_mut, template},
    },
    text::json::items,
    wire::id::Id,
};

/// Whether the workload's rollout can be held.
pub(crate) fn can_reorder(manifest: &Value) -> bool {
    let (id, spec) = (Id::of(manifest), &manifest["spec"]);
    match (id.api_version, id.kind) {
        ("apps/v1", "Deployment" | "StatefulSet") | ("batch/v1", "CronJob") => true,
        // Nothing would replace a Pod that was made in between, or keep it from starting.
        ("apps/v1", "DaemonSet") => {
            spec["updateStrategy"]["type"] != "OnDelete" && spec["template"]["spec"]["nodeName"].is_null()
        }
        _ => false,
    }
}

/// `wanted` with its rollout held, and without the items that `merged` has too early. None if there are none.
pub(crate) fn first_half(merged: &Value, wanted: &Value) -> Option<Value> {
    let live = &template(merged).filter(|_| can_reorder(wanted))?["spec"];
    let mut half = wanted.clone();
    let pod = pod_mut(&mut half)?;
    for list in CONTAINER_LISTS {
        cut(pod, live, list);
        for container in pod.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
            if let Some(live) = namesake(&live[list], container)
                && merge::misordered(&json!({"env": live["env"]}), &json!({"env": container["env"]})).is_some()
            {
                cut(container, live, "env");
            }
        }
    }
    (half != *wanted).then(|| held(half))
}

/// Ends the list before the first item that `live` has ahead of an earlier one.
fn cut(holder: &mut Value, live: &Value, list: &str) {
    let Some((items, live)) = holder.get_mut(list).and_then(Value::as_array_mut).zip(live[list].as_array()) else {
        return;
    };
    let places: Vec<_> = items.iter().map(|item| live.iter().position(|it| it["name"] == item["name"])).collect();
    if let Some(last) = places.windows(2).position(|pair| pair[1] < pair[0]) {
        items.truncate(last + 1);
    }
}

fn held(mut manifest: Value) -> Value {
    let kind = Id::of(&manifest).kind.to_string();
    let spec = &mut manifest["spec"];
    match &*kind {
        "Deployment" => spec["paused"] = true.into(),
        "CronJob" => spec["suspend"] = true.into(),
        // A Pod below the partition is made from the template that was last rolled out.
        "StatefulSet" => {
            spec["updateStrategy"] = json!({"type": "RollingUpdate", "rollingUpdate": {"partition": i32::MAX}});
        }
        // A DaemonSet gives a new node its latest template in any case. The gate keeps that Pod from starting.
        _ => {
            spec["updateStrategy"] = json!({"type": "OnDelete"});
            let gates = &mut spec["template"]["spec"]["schedulingGates"];
            let own = gates.as_array().cloned().unwrap_or_default();
            *gates = own.into_iter().chain([json!({"name": super::REORDERING})]).collect();
        }
    }
    manifest
}

/// Whether `merged` still has an item of `wanted` that `half` leaves out.
pub(crate) fn postponed_in(merged: &Value, half: &Value, wanted: &Value) -> bool {
    let pods = [merged, half, wanted].map(|manifest| template(manifest).map_or(&Value::Null, |it| &it["spec"]));
    let has_postponed = |[merged, half, wanted]: [&Value; 3], list: &str| {
        items(&wanted[list])
            .any(|item| namesake(&half[list], item).is_none() && namesake(&merged[list], item).is_some())
    };
    CONTAINER_LISTS.into_iter().any(|list| {
        let versions = |container| pods.map(|pod| namesake(&pod[list], container).unwrap_or(&Value::Null));
        has_postponed(pods, list) || items(&pods[1][list]).any(|container| has_postponed(versions(container), "env"))
    })
}

/// Gives `merged` the order that it has after both halves.
pub(crate) fn arrange(merged: &mut Value, wanted: &Value) {
    if let Some(half) = first_half(merged, wanted) {
        let template = |manifest: &Value| json!({"spec": template(manifest).map(|it| &it["spec"])});
        let (mut half, wanted) = (template(&half), template(wanted));
        half["spec"].as_object_mut().map(|pod| pod.remove("schedulingGates"));
        if let Some(pod) = pod_mut(merged) {
            let emptied = merge::update(pod, &wanted["spec"], &half["spec"]);
            *pod = merge::merged(&emptied, &wanted["spec"]);
        }
    }
}

fn namesake<'a>(list: &'a Value, item: &Value) -> Option<&'a Value> {
    items(list).find(|other| other["name"] == item["name"])
}
