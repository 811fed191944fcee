//! Reads the blocks of a configuration file that is in the form of JSON.

use serde_json::{Map, Value};

/// A block's bodies: in JSON, a repeated block is an array.
pub(crate) fn bodies(value: Option<&Value>) -> Vec<&Map<String, Value>> {
    match value {
        Some(Value::Object(body)) => vec![body],
        Some(Value::Array(items)) => items.iter().filter_map(Value::as_object).collect(),
        _ => Vec::new(),
    }
}
