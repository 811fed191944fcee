//! Checks the API server's limits on Terrace's kinds: those in their schemas, and that on any object's size.

use std::sync::LazyLock;

use serde_json::Value;

use crate::{
    api::crd,
    text::json::{self, FieldError},
};

/// What etcd takes in one request, unless its operator has raised that.
const MOST_BYTES: usize = 1536 * 1024;

pub(super) fn check(manifest: &Value) -> Vec<FieldError> {
    static CRDS: LazyLock<Vec<(&str, Value)>> = LazyLock::new(crd::all);
    let mut faults = Vec::new();
    let size = manifest.to_string().len();
    if size > MOST_BYTES {
        let cause = format!(
            "{} KiB of JSON is too large: Kubernetes stores at most 1536 KiB of one object. Split it, or move data out \
             of it",
            size.div_ceil(1024)
        );
        faults.push(FieldError::new("spec", cause));
    }
    for (_, crd) in CRDS.iter().filter(|(_, crd)| crd["spec"]["names"]["kind"] == manifest["kind"]) {
        let schema = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        walk(&manifest["spec"], &schema["properties"]["spec"], "spec", &mut faults);
    }
    faults
}

fn walk(value: &Value, schema: &Value, path: &str, faults: &mut Vec<FieldError>) {
    if schema.is_null() {
        return;
    }
    faults.extend(broken_bound(value, schema).map(|cause| FieldError::new(path, cause)));
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        walk(item, &schema["items"], &format!("{path}[{index}]"), faults);
    }
    for (name, field) in value.as_object().into_iter().flatten() {
        walk(field, &schema["properties"][name], &json::join(path, name), faults);
    }
}

fn broken_bound(value: &Value, schema: &Value) -> Option<String> {
    let (count, [least, most], unit) = match value {
        Value::Array(items) => (items.len(), ["minItems", "maxItems"], "entries"),
        Value::String(text) => (text.chars().count(), ["minLength", "maxLength"], "characters"),
        _ => {
            let least = schema["minimum"].as_f64()?;
            return (value.as_f64()? < least).then(|| format!("expected at least {least}"));
        }
    };
    if count == 0 && schema[least].as_u64() > Some(0) {
        return Some("it may not be empty".into());
    }
    let most = schema[most].as_u64()?;
    (count as u64 > most).then(|| format!("at most {most} {unit} are allowed"))
}
