//! Finds the changes that an update cannot make to an object. They must be found before the migrations, not after them.

use serde_json::{Map, Value, json};

use super::{
    content::Content,
    holdings,
    observe::View,
    pod_template, references,
    transition::{order, outcome},
};
use crate::{
    manifest::{builtin, merge},
    text::{json::FieldError, quantity},
    wire::{id::Id, observed::Object},
};

/// Checks what is about to be pinned against the children.
pub(super) fn check(view: &View, content: &Content) -> Result<(), FieldError> {
    for (index, resource) in content.resources.iter().enumerate() {
        check_resource(view, content, resource).map_err(|error| error.within(&format!("spec.resources[{index}]")))?;
    }
    Ok(())
}

fn check_resource(view: &View, content: &Content, resource: &Value) -> Result<(), FieldError> {
    let id = Id::of(resource);
    // The server is never shown a Secret's values, so it cannot tell what an update would make of one.
    let live = id.among(view.children).filter(|live| !live.is_being_deleted() && live.kind != "Secret");
    let update = live.map(|live| (live, outcome::of_update(live, resource)));
    if let Some((live, outcome)) = &update
        && let Some(conflict) = update_conflict(live, resource, outcome)
    {
        return Err(conflict);
    }
    builtin::check_types(resource)?;
    if let Some((_, outcome)) = &update
        && pod_template::template(resource).is_some()
    {
        references::check(outcome)?;
    }
    if id.is_core("Service") {
        holdings::check_node_ports(view, content, resource)?;
    }
    Ok(())
}

/// Why a child cannot be updated to `new`.
pub(crate) fn live_conflict(child: &Object, new: &Value) -> Option<FieldError> {
    if child.kind == "Secret" {
        return None;
    }
    update_conflict(child, new, &outcome::of_update(child, new))
}

/// `outcome` is what the update would make of the child.
fn update_conflict(child: &Object, new: &Value, outcome: &Value) -> Option<FieldError> {
    let (id, mut live) = (Id::of(new), child.content());
    // The API server drops parts of these without a word, and will do the same to a manifest that has not changed.
    let applied = child.last_applied();
    for field in ["volumeClaimTemplates", "dataSource", "dataSourceRef"] {
        if let Some(spec) = live.get_mut("spec").and_then(Value::as_object_mut)
            && applied["spec"].get(field).is_some_and(|old| *old == new["spec"][field])
        {
            spec.insert(field.into(), outcome["spec"][field].clone());
        }
    }
    if let Some(field) = immutable_field(&live, new, outcome) {
        return Some(refused_by_kubernetes(id, field));
    }
    if id.is_claim() && child.status::<Value>().is_ok_and(|status| status["phase"] == "Pending") {
        let class = "volumeAttributesClassName";
        let changed =
            [("resources.requests.storage", grows(child, new)), (class, live["spec"][class] != outcome["spec"][class])];
        let (field, _) = changed.into_iter().find(|(_, changed)| *changed)?;
        let cause = format!("Kubernetes makes this change only once {id} is bound. Wait for that, or delete it");
        return Some(FieldError::new(format!("spec.{field}"), cause));
    }
    if let Some(path) =
        merge::collapsed(&live["spec"], &outcome["spec"]).into_iter().find(|path| path.ends_with("ports"))
    {
        let cause =
            format!("{id} has two with one number, which Metacontroller would merge. Remove one from it by hand");
        return Some(FieldError::new(format!("spec.{path}"), cause));
    }
    ignored_change(&live, new)
}

/// Why an object that was made from `old` cannot be updated to `new`.
pub(super) fn conflict(old: &Value, new: &Value) -> Option<FieldError> {
    let refused = immutable_field(old, new, new).map(|field| refused_by_kubernetes(Id::of(new), field));
    refused.or_else(|| ignored_change(old, new))
}

/// A change that the update would not make, although it would succeed.
pub(crate) fn ignored_change(old: &Value, new: &Value) -> Option<FieldError> {
    let id = Id::of(new);
    let (from, to) = (&old["spec"], &new["spec"]);
    let is_headless = |spec: &Value| spec["clusterIP"] == "None";
    if id.is_core("Service") && has_address(from) && has_address(to) && is_headless(from) != is_headless(to) {
        return Some(refused_by_kubernetes(id, "spec.clusterIP".into()));
    }
    if let Some(path) = merge::retyped(from, &plain(to)).filter(|path| !path.is_empty()) {
        let cause =
            format!("Metacontroller cannot change its type in {id}. Remove it in one edit, and add it in the next");
        return Some(FieldError::new(format!("spec{path}"), cause));
    }
    let field = merge::misordered(old, new).filter(|_| !order::can_reorder(new))?;
    let cause = format!(
        "Metacontroller would keep the order that {id} has, and add new items at the end. Rename those that must come \
         later, remove them in one edit and add them in the next, or delete the object"
    );
    Some(FieldError::new(field, cause))
}

/// Whether the manifest of a claim asks for more than the claim does. Only the API server knows if its class allows it.
pub(crate) fn grows(claim: &Object, new: &Value) -> bool {
    let size = claim.spec().ok().and_then(|spec| storage(&spec));
    size.zip(storage(&new["spec"])).is_some_and(|(from, to)| to > from)
}

fn refused_by_kubernetes(id: Id, field: String) -> FieldError {
    FieldError::new(
        field,
        format!("Kubernetes cannot make this change to {id}. Undo it, rename the object, or delete it"),
    )
}

/// `outcome` is `new` with the fields that others have set, and that stay.
fn immutable_field(old: &Value, new: &Value, outcome: &Value) -> Option<String> {
    let id = Id::of(new);
    let (from, to) = (&old["spec"], &new["spec"]);
    let differs = |field: &str| plain(&from[field]) != plain(&to[field]);
    let field = match (id.api_version, id.kind) {
        ("apps/v1", "Deployment" | "DaemonSet" | "ReplicaSet" | "StatefulSet") if differs("selector") => "selector",
        ("apps/v1", "StatefulSet") => {
            let policy = |spec: &Value| spec["podManagementPolicy"] == "Parallel";
            let changed = [
                ("serviceName", differs("serviceName")),
                ("podManagementPolicy", policy(from) != policy(to)),
                ("volumeClaimTemplates", claim_templates(from) != claim_templates(to)),
            ];
            changed.into_iter().find(|(_, changed)| *changed)?.0
        }
        ("v1", "Service") if has_address(from) && has_address(to) => service_field(from, to, &outcome["spec"])?,
        ("v1", "PersistentVolumeClaim") => claim_field(from, &outcome["spec"])?,
        ("v1", "ConfigMap") if old["immutable"] == true => {
            let fields = ["data", "binaryData", "immutable"];
            return fields.into_iter().find(|field| plain(&old[field]) != plain(&outcome[field])).map(Into::into);
        }
        _ => return None,
    };
    Some(format!("spec.{field}"))
}

fn has_address(service: &Value) -> bool {
    service["type"] != "ExternalName"
}

fn service_field(from: &Value, to: &Value, outcome: &Value) -> Option<&'static str> {
    // The API server keeps what it has allocated when a manifest leaves that out.
    let moves = |from: &Value, to: &Value| !plain(from).is_null() && !plain(to).is_null() && from != to;
    let stays_balanced = from["type"] == "LoadBalancer" && to["type"] == "LoadBalancer";
    let is_local = from["externalTrafficPolicy"] == "Local" && to["externalTrafficPolicy"] == "Local";
    let has_own_address = from["clusterIP"] != "None";
    let changed = [
        ("clusterIP", moves(&from["clusterIP"], &to["clusterIP"])),
        ("clusterIPs", moves(&from["clusterIPs"][0], &to["clusterIPs"][0])),
        ("ipFamilies", has_own_address && moves(&from["ipFamilies"][0], &to["ipFamilies"][0])),
        ("loadBalancerClass", stays_balanced && from["loadBalancerClass"] != outcome["loadBalancerClass"]),
        (
            "healthCheckNodePort",
            stays_balanced && is_local && moves(&from["healthCheckNodePort"], &to["healthCheckNodePort"]),
        ),
    ];
    changed.into_iter().find(|(_, changed)| *changed).map(|(field, _)| field)
}

fn claim_field(from: &Value, to: &Value) -> Option<&'static str> {
    let (old, new) = (canonical_claim(from), canonical_claim(to));
    // These two can be given a value if they have none.
    let is_fixed = |field: &&str| !["storageClassName", "volumeName"].contains(field) || !old[field].is_null();
    let fields =
        ["accessModes", "storageClassName", "volumeMode", "volumeName", "selector", "dataSource", "dataSourceRef"];
    let changed = fields.into_iter().filter(is_fixed).find(|field| old[field] != new[field]);
    let shrinks = storage(from).zip(storage(to)).is_some_and(|(from, to)| to < from);
    let has_other_limits = old["resources"]["limits"] != new["resources"]["limits"];
    changed.or(shrinks.then_some("resources.requests.storage")).or(has_other_limits.then_some("resources.limits"))
}

/// Without the empty values that the API server drops.
fn plain(value: &Value) -> Value {
    let value = match value {
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, field)| (key.clone(), plain(field)));
            Value::Object(fields.filter(|(_, field)| !field.is_null()).collect())
        }
        Value::Array(items) => items.iter().map(plain).collect(),
        other => other.clone(),
    };
    if value == json!({}) || value == json!([]) || value == "" { Value::Null } else { value }
}

/// A claim's spec without the differences that the API server makes itself.
fn canonical_claim(spec: &Value) -> Value {
    let names = ["accessModes", "dataSource", "dataSourceRef", "selector", "volumeAttributesClassName", "volumeName"];
    let mut fields: Map<_, _> = names.into_iter().map(|name| (name.into(), plain(&spec[name]))).collect();
    // An empty class asks for none, where a missing one asks for the default.
    fields.insert("storageClassName".into(), spec["storageClassName"].clone());
    fields.insert("volumeMode".into(), (spec["volumeMode"] == "Block").into());
    let size = |bound: &str| quantity::thousandths(&spec["resources"][bound]["storage"]);
    fields.insert("resources".into(), json!({"requests": size("requests"), "limits": size("limits")}));
    fields.into()
}

fn claim_templates(spec: &Value) -> Vec<Value> {
    let canonical = |template: &Value| {
        let names = ["name", "labels", "annotations"].map(|field| plain(&template["metadata"][field]));
        json!([names, canonical_claim(&template["spec"])])
    };
    spec["volumeClaimTemplates"].as_array().into_iter().flatten().map(canonical).collect()
}

fn storage(spec: &Value) -> Option<f64> {
    quantity::thousandths(&spec["resources"]["requests"]["storage"])
}
