//! What the schema does not say: which values are valid, and beside what. `hints.yaml` has it.

use std::{collections::BTreeMap, fs, sync::LazyLock};

use serde::Deserialize;
use serde_json::Value;

pub static HINTS: LazyLock<Hints> = LazyLock::new(|| {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fields/hints.yaml");
    serde_saphyr::from_str(&fs::read_to_string(file).unwrap()).unwrap()
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hints {
    pub kinds: BTreeMap<String, KindHints>,
    /// By `Type.field`, or by the type of the field's value.
    pub fields: BTreeMap<String, FieldHints>,
    /// The fields that no manifest sets, as `Type.field` or as a JSON pointer.
    pub skipped: Vec<String>,
    /// Like a kind's `families`, for the Pod of each kind that has one.
    pub pods: Vec<Vec<Value>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KindHints {
    pub resource: String,
    pub base: Value,
    /// Patches of the spec. Each in a family is changed to each other one.
    #[serde(default)]
    pub families: Vec<Vec<Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FieldHints {
    pub values: Vec<Value>,
    /// A patch of the object that has the field.
    pub beside: Value,
    /// A patch of the Pod's spec, or else of the manifest's.
    pub spec: Value,
}

/// Applies a JSON merge patch. `null` as a whole changes nothing.
pub fn patch(target: &mut Value, fields: &Value) {
    for (name, value) in fields.as_object().into_iter().flatten() {
        match value {
            Value::Null => drop(target.as_object_mut().unwrap().remove(name)),
            Value::Object(_) if target[name].is_object() => patch(&mut target[name], value),
            _ => target[name] = value.clone(),
        }
    }
}

/// The pointer to the spec of the manifest's Pod.
pub fn pod_of(manifest: &Value) -> Option<&'static str> {
    let places = ["/spec/template/spec", "/spec/jobTemplate/spec/template/spec"];
    places.into_iter().find(|place| manifest.pointer(place).is_some())
}
