//! Spells a manifest as the API server has stored it, wherever the two mean the same.
//!
//! Metacontroller updates a child whenever its manifest differs from the live object. The API server rewrites quantities,
//! drops empty values and fills in defaults, so a loosely written manifest would be sent again at every sync. A value that
//! means something else in the live object is left as the manifest has it, and so a hand edit is still put back.

use std::borrow::Borrow;

use serde_json::{Value, json};

use super::merge;
use crate::{text::quantity::thousandths, wire::id::Id};

/// Their keys are the user's own, and an empty text in one is kept.
const TEXT_MAPS: [&str; 8] =
    ["annotations", "binaryData", "data", "labels", "matchLabels", "nodeSelector", "options", "volumeAttributes"];
const QUANTITY_MAPS: [&str; 9] =
    ["default", "defaultRequest", "hard", "limits", "max", "maxLimitRequestRatio", "min", "overhead", "requests"];
const QUANTITIES: [&str; 3] = ["averageValue", "divisor", "sizeLimit"];
/// In other fields `false` and `0` differ from having no value, and the API server keeps them.
const DROPPED_WHEN_ZERO: [&str; 12] = [
    "hostIPC",
    "hostNetwork",
    "hostPID",
    "hostPort",
    "initialDelaySeconds",
    "minReadySeconds",
    "paused",
    "publishNotReadyAddresses",
    "readOnly",
    "stdin",
    "stdinOnce",
    "tty",
];
/// In these an empty text differs from having no value.
const KEPT_WHEN_EMPTY: [&str; 5] =
    ["apiGroup", "ingressClassName", "runtimeClassName", "storageClassName", "volumeAttributesClassName"];
/// The API server fills these in when they are empty, with a value that is the cluster's to choose.
const FILLED_WHEN_EMPTY: [&str; 4] = ["clusterIP", "healthCheckNodePort", "nodePort", "volumeName"];

/// Rewrites `manifest` for its child. `live` gives that child's content, or null if it does not exist yet.
pub(crate) fn respell<Content: Borrow<Value>>(manifest: &mut Value, live: impl FnOnce() -> Content) {
    let Id { api_version, kind, .. } = Id::of(manifest);
    let is_built_in = !api_version.contains('.') || api_version.starts_with("networking.k8s.io/");
    // Most manifests are stored as they are, and reading the live object would take longer than finding that out.
    // A Secret's values are never read.
    if !is_built_in || kind == "Secret" || !may_differ(manifest, Place::TOP) {
        return;
    }
    follow(manifest, live().borrow(), Place::TOP);
}

/// The name of a field, and of the field that holds it.
#[derive(Clone, Copy)]
struct Place<'a> {
    outer: &'a str,
    name: &'a str,
}

impl<'a> Place<'a> {
    const TOP: Self = Self { outer: "", name: "" };

    fn inner(self, name: &'a str) -> Self {
        Self { outer: self.name, name }
    }

    fn is_text_map(self) -> bool {
        TEXT_MAPS.contains(&self.name) || (self.outer, self.name) == ("spec", "selector")
    }

    fn is_quantity(self) -> bool {
        QUANTITY_MAPS.contains(&self.outer)
            || QUANTITIES.contains(&self.name)
            || (self.outer, self.name) == ("target", "value")
    }

    /// Whether the API server takes `value` here for no value.
    fn is_nothing(self, value: &Value) -> bool {
        match value {
            Value::Array(items) => items.is_empty(),
            Value::Object(fields) => {
                fields.is_empty() && (TEXT_MAPS.contains(&self.name) || QUANTITY_MAPS.contains(&self.name))
            }
            Value::String(text) => text.is_empty() && !KEPT_WHEN_EMPTY.contains(&self.name),
            _ => {
                (*value == false || *value == 0)
                    && (DROPPED_WHEN_ZERO.contains(&self.name) || FILLED_WHEN_EMPTY.contains(&self.name))
            }
        }
    }
}

/// What the API server adds inside the lists that Metacontroller replaces whole, and in place of an empty text.
fn is_default(name: &str, value: &Value) -> bool {
    match name {
        "apiVersion" => value == "v1",
        "creationTimestamp" => value.is_null(),
        "divisor" => value == "0",
        "expirationSeconds" => value == 3600,
        "kind" => value == "PersistentVolumeClaim",
        "metadata" | "resources" => value.as_object().is_some_and(|fields| fields.values().all(Value::is_null)),
        "protocol" => value == "TCP",
        "status" => *value == json!({"phase": "Pending"}),
        "volumeMode" => value == "Filesystem",
        _ => false,
    }
}

fn may_differ(value: &Value, place: Place) -> bool {
    match value {
        Value::String(_) | Value::Number(_) if place.is_quantity() => !value.as_str().is_some_and(is_canonical),
        _ if place.is_nothing(value) => true,
        Value::Object(_) if place.is_text_map() => false,
        Value::Object(fields) => fields.iter().any(|(name, field)| may_differ(field, place.inner(name))),
        Value::Array(items) => {
            let is_replaced = items[0].is_object() && merge::key_of_all(&[items]).is_none();
            is_replaced || items.iter().any(|item| item.is_object() && may_differ(item, place))
        }
        _ => false,
    }
}

/// Whether a quantity is surely stored as it is written, such as `250m` or `512Mi`.
fn is_canonical(quantity: &str) -> bool {
    let (digits, unit) = quantity.split_at(quantity.find(|it: char| !it.is_ascii_digit()).unwrap_or(quantity.len()));
    (1..=3).contains(&digits.len())
        && !digits.starts_with('0')
        && ["", "m", "k", "M", "G", "Ki", "Mi", "Gi", "Ti"].contains(&unit)
}

fn follow(wanted: &mut Value, live: &Value, place: Place) {
    match wanted {
        Value::String(_) | Value::Number(_) if place.is_quantity() => {
            let is_same_amount = thousandths(wanted).is_some_and(|amount| Some(amount) == thousandths(live));
            if is_same_amount {
                wanted.clone_from(live);
            }
        }
        Value::Object(_) if place.is_text_map() => {}
        Value::Object(fields) => fields.retain(|name, field| {
            let live = live.get(name);
            follow(field, live.unwrap_or(&Value::Null), place.inner(name));
            let is_unset = || live.is_none_or(|it| is_default(name, it)) || FILLED_WHEN_EMPTY.contains(&&**name);
            !(place.inner(name).is_nothing(field) && is_unset())
        }),
        Value::Array(items) => follow_list(items, live.as_array().map_or(&[], Vec::as_slice), place),
        _ => {}
    }
}

fn follow_list(items: &mut [Value], live: &[Value], place: Place) {
    let key = merge::key_of_all(&[items, live]);
    for (index, item) in items.iter_mut().enumerate() {
        let counterpart = match key {
            Some(key) => live.iter().find(|other| other[key] == item[key]),
            None => live.get(index),
        };
        follow(item, counterpart.unwrap_or(&Value::Null), place);
    }
    if key.is_none()
        && items.len() == live.len()
        && items.iter().zip(live).all(|(item, live)| only_lacks_defaults(item, live))
    {
        items.clone_from_slice(live);
    }
}

fn only_lacks_defaults(wanted: &Value, live: &Value) -> bool {
    match (wanted, live) {
        (Value::Object(wanted), Value::Object(live)) => {
            let fits = |(name, field): (&String, &Value)| match wanted.get(name) {
                Some(wanted) => only_lacks_defaults(wanted, field),
                None => is_default(name, field),
            };
            wanted.keys().all(|name| live.contains_key(name)) && live.iter().all(fits)
        }
        (Value::Array(wanted), Value::Array(live)) => {
            wanted.len() == live.len()
                && wanted.iter().zip(live).all(|(wanted, live)| only_lacks_defaults(wanted, live))
        }
        _ => wanted == live,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn respelt(api_version: &str, wanted: &Value, live: Option<&Value>) -> Value {
        let object =
            |spec: &Value| json!({"apiVersion": api_version, "kind": "A", "metadata": {"name": "a"}, "spec": spec});
        let mut manifest = object(wanted);
        respell(&mut manifest, || live.map(object).unwrap_or_default());
        manifest["spec"].take()
    }

    #[test]
    fn what_the_api_server_has_only_respelt_is_sent_as_it_has_it() {
        let container = |more: Value| json!({"containers": [merge::merged(&json!({"name": "main"}), &more)]});
        let requests =
            |cpu: Value, memory: &str| container(json!({"resources": {"requests": {"cpu": cpu, "memory": memory}}}));
        let claim = json!({"metadata": {"name": "data"}, "spec": {"resources": {"requests": {"storage": "1024Mi"}}}});
        let stored_claim = json!({
            "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "status": {"phase": "Pending"},
            "spec": {"resources": {"requests": {"storage": "1Gi"}}, "volumeMode": "Filesystem"},
        });
        for (wanted, live) in [
            (requests(json!(0.01), "1024Ki"), requests(json!("10m"), "1Mi")),
            (requests(json!(2), "1.5Gi"), requests(json!("2"), "1536Mi")),
            (json!({"hard": {"limits.cpu": "2000m"}}), json!({"hard": {"limits.cpu": "2"}})),
            (
                container(json!({"args": [], "tty": false, "env": [{"name": "A", "value": ""}]})),
                container(json!({"env": [{"name": "A"}]})),
            ),
            (
                json!({"ingress": [{"ports": [{"port": 80}]}]}),
                json!({"ingress": [{"ports": [{"port": 80, "protocol": "TCP"}]}]}),
            ),
            (json!({"volumeClaimTemplates": [claim]}), json!({"volumeClaimTemplates": [stored_claim]})),
        ] {
            assert_eq!(respelt("v1", &wanted, Some(&live)), live);
            assert_eq!(respelt("example.com/v1", &wanted, Some(&live)), wanted);
        }
        assert_eq!(respelt("v1", &json!({"clusterIP": ""}), Some(&json!({"clusterIP": "10.0.0.9"}))), json!({}));
        assert_eq!(respelt("v1", &json!({"hostNetwork": false, "nodeSelector": {}}), None), json!({}));
    }

    #[test]
    fn a_secret_keeps_an_empty_value() {
        let secret =
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "stringData": {"password": ""}});
        let mut sent = secret.clone();
        respell(&mut sent, || Value::Null);
        assert_eq!(sent, secret);
    }

    #[test]
    fn a_hand_edit_is_still_put_back() {
        let ports = |port: Value| json!({"ingress": [{"ports": [port]}]});
        for (wanted, live) in [
            (json!({"limits": {"cpu": 0.01}}), json!({"limits": {"cpu": "11m"}})),
            (
                json!({"hostNetwork": false, "tolerations": []}),
                json!({"hostNetwork": true, "tolerations": [{"operator": "Exists"}]}),
            ),
            (
                json!({"automountServiceAccountToken": false, "replicas": 0, "storageClassName": "", "emptyDir": {}, "tty": false}),
                json!({"tty": true}),
            ),
            (ports(json!({"port": 80})), ports(json!({"port": 80, "protocol": "UDP"}))),
            (ports(json!({"port": 80})), ports(json!({"port": 80, "protocol": "TCP", "endPort": 9000}))),
            (
                json!({"labels": {"a": "", "sizeLimit": "1000m"}, "tty": false}),
                json!({"labels": {"sizeLimit": "1"}, "tty": true}),
            ),
        ] {
            assert_eq!(respelt("v1", &wanted, Some(&live)), wanted);
        }
    }
}
