//! Removes the fields that others have set on an object, as its `managedFields` tell them.

use serde_json::{Map, Value};

use crate::wire::id::Id;

/// The managers that write whole manifests. `kubectl` alone is its server-side apply.
pub(crate) const DEPLOYERS: [&str; 9] = [
    "argocd-application-controller",
    "argocd-controller",
    "helm",
    "helm-controller",
    "kubectl",
    "kubectl-client-side-apply",
    "kubectl-create",
    "kubectl-replace",
    "kustomize-controller",
];

/// What is owned under one place in the object, by the managers whose fields go and by the others.
#[derive(Default)]
struct Owned<'a> {
    by_chosen: Vec<&'a Map<String, Value>>,
    by_others: Vec<&'a Map<String, Value>>,
}

impl<'a> Owned<'a> {
    fn under(&self, is_step: impl Fn(&str) -> bool) -> Self {
        // An atomic map or list, such as a `nodeSelector`, is owned whole, and so names none of its parts.
        if self.by_others.is_empty() && self.by_chosen.iter().all(|set| set.is_empty()) {
            return Self { by_chosen: self.by_chosen.clone(), by_others: Vec::new() };
        }
        let descend = |sets: &[&'a Map<String, Value>]| {
            let steps = sets.iter().flat_map(|set| set.iter()).filter(|(step, _)| is_step(step));
            steps.filter_map(|(_, inner)| inner.as_object()).collect()
        };
        Self { by_chosen: descend(&self.by_chosen), by_others: descend(&self.by_others) }
    }

    /// An empty block, such as `resources: {}`, does not make a manager the owner of what another has put into it.
    fn is_chosen(&self) -> bool {
        let has_content = self.by_chosen.iter().any(|set| set.keys().any(|step| step != "."));
        has_content || (!self.by_chosen.is_empty() && self.by_others.is_empty())
    }
}

/// Removes from `merged` what the tool that deployed the object before has set, and `wanted` lacks.
///
/// Had that tool made the next upgrade, it would have done the same. Hand edits and the work of controllers stay.
pub(crate) fn remove_deployers_fields(merged: &mut Value, wanted: &Value, writers: &[Value]) {
    remove_fields_of(merged, wanted, writers, |manager| DEPLOYERS.iter().any(|name| manager == name));
}

/// Removes from `merged` what anyone but Metacontroller has set, and `wanted` lacks.
pub(crate) fn remove_others_fields(merged: &mut Value, wanted: &Value, writers: &[Value]) {
    remove_fields_of(merged, wanted, writers, |_| true);
}

fn remove_fields_of(merged: &mut Value, wanted: &Value, writers: &[Value], is_chosen: fn(&Value) -> bool) {
    // Hardly any field of a claim can be removed.
    if Id::of(wanted).is_claim() {
        return;
    }
    // The labels and annotations let the tool take the object back. A count that is left out is an autoscaler's.
    let spared = ["/metadata", "/spec/replicas"].map(|place| (place, merged.pointer(place).cloned()));
    let others: Vec<&Value> = writers.iter().filter(|writer| writer["manager"] != "metacontroller").collect();
    remove_owned_fields(merged, wanted, &others, |writer| {
        is_chosen(&writer["manager"]) && writer["subresource"].is_null()
    });
    for (place, value) in spared {
        let (outer, name) = place.rsplit_once('/').unwrap_or_default();
        if let Some(fields) = merged.pointer_mut(outer).and_then(Value::as_object_mut) {
            fields.extend(value.map(|value| (name.into(), value)));
        }
    }
}

/// Removes from `merged` what the chosen entries of `managedFields` own, and `wanted` lacks.
pub(crate) fn remove_owned_fields(
    merged: &mut Value,
    wanted: &Value,
    writers: &[&Value],
    is_chosen: impl Fn(&Value) -> bool,
) {
    let mut owned = Owned::default();
    for writer in writers {
        let sets = if is_chosen(writer) { &mut owned.by_chosen } else { &mut owned.by_others };
        sets.extend(writer["fieldsV1"].as_object());
    }
    remove(merged, wanted, &owned);
}

fn remove(merged: &mut Value, wanted: &Value, owned: &Owned) {
    let stays = |part: &mut Value, wanted: Option<&Value>, owned: Owned| match wanted {
        Some(wanted) => {
            remove(part, wanted, &owned);
            true
        }
        None => !owned.is_chosen(),
    };
    match (merged, wanted) {
        _ if owned.by_chosen.is_empty() => {}
        (Value::Object(fields), Value::Object(wanted)) => fields.retain(|name, field| {
            stays(field, wanted.get(name), owned.under(|step| step.strip_prefix("f:") == Some(name)))
        }),
        (Value::Array(items), Value::Array(wanted)) => {
            // Other lists are replaced whole.
            let Some(key) = crate::manifest::merge::key_of_all(&[items, wanted]) else { return };
            items.retain_mut(|item| {
                let owned = owned.under(|step| names_item(step, key, item));
                let wanted = wanted.iter().find(|own| own[key] == item[key]);
                stays(item, wanted, owned)
            });
        }
        _ => {}
    }
}

/// Whether a step such as `k:{"name":"main"}` leads to `item`, which Metacontroller tells from others by `key`.
fn names_item(step: &str, key: &str, item: &Value) -> bool {
    let Some(Ok(keys)) = step.strip_prefix("k:").map(serde_json::from_str::<Map<String, Value>>) else { return false };
    match keys.get(key) {
        Some(value) => *value == item[key],
        // The API server has another key for some lists, such as `devicePath` for `volumeDevices`.
        None => keys.iter().all(|(name, value)| item[name] == *value),
    }
}
