//! Sets or removes one field of a user's manifest, in which any place may be missing or hold something unexpected.

use serde_json::{Map, Value};

/// Makes the objects on `path` that are missing. Where something else is in their place, nothing changes.
pub(crate) fn set(manifest: &mut Value, path: &[&str], key: &str, value: impl Into<Value>) {
    if let Some(fields) = object_at(manifest, path) {
        fields.insert(key.into(), value.into());
    }
}

pub(crate) fn remove(manifest: &mut Value, path: &[&str], key: &str) {
    if let Some(fields) = object_at(manifest, path) {
        fields.remove(key);
    }
}

fn object_at<'a>(value: &'a mut Value, path: &[&str]) -> Option<&'a mut Map<String, Value>> {
    if value.is_null() {
        *value = Value::Object(Map::new());
    }
    let fields = value.as_object_mut()?;
    match path {
        [] => Some(fields),
        [first, rest @ ..] => object_at(fields.entry(*first).or_insert(Value::Null), rest),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn edits_make_what_is_missing_and_leave_what_is_no_object() {
        let mut manifest = json!({"kept": {"a": 1, "b": [2]}, "empty": null, "text": "t"});
        remove(&mut manifest, &["kept"], "a");
        for outer in ["kept", "empty", "missing", "text"] {
            set(&mut manifest, &[outer, "in"], "key", 3);
        }
        let made = json!({"in": {"key": 3}});
        assert_eq!(
            manifest,
            json!({"kept": {"b": [2], "in": {"key": 3}}, "empty": made, "missing": made, "text": "t"})
        );
    }
}
