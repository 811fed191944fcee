//! A manifest with a few edits, which shares the rest with the original instead of copying it.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Draft<'a> {
    Shared(&'a Value),
    Set(Value),
    Fields(BTreeMap<&'a str, Draft<'a>>),
}

impl<'a> Draft<'a> {
    /// Makes the objects on `path` that are missing. Where something else is in their place, nothing changes.
    pub(crate) fn set(&mut self, path: &[&'a str], key: &'a str, value: impl Into<Value>) {
        self.open(path).map(|fields| fields.insert(key, Self::Set(value.into())));
    }

    pub(crate) fn remove(&mut self, path: &[&'a str], key: &str) {
        self.open(path).map(|fields| fields.remove(key));
    }

    fn open(&mut self, path: &[&'a str]) -> Option<&mut BTreeMap<&'a str, Self>> {
        if let Self::Shared(shared @ (Value::Object(_) | Value::Null)) = *self {
            let fields = shared.as_object().into_iter().flatten();
            *self = Self::Fields(fields.map(|(key, field)| (key.as_str(), Self::Shared(field))).collect());
        }
        let Self::Fields(fields) = self else { return None };
        match path {
            [] => Some(fields),
            [first, rest @ ..] => fields.entry(first).or_insert(Self::Shared(&Value::Null)).open(rest),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn edits_make_what_is_missing_and_leave_what_is_no_object() {
        let original = json!({"kept": {"a": 1, "b": [2]}, "empty": null, "text": "t"});
        let mut draft = Draft::Shared(&original);
        draft.remove(&["kept"], "a");
        for outer in ["kept", "empty", "missing", "text"] {
            draft.set(&[outer, "in"], "key", 3);
        }
        let made = json!({"in": {"key": 3}});
        let expected = json!({"kept": {"b": [2], "in": {"key": 3}}, "empty": made, "missing": made, "text": "t"});
        assert_eq!(serde_json::to_string(&draft).unwrap(), expected.to_string());
    }
}
