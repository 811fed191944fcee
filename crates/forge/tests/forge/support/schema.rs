//! Checks a value against a schema in a forge's description.
//!
//! A validator of JSON Schema would pass a misspelt field, since these schemas allow any that they do not name. Here
//! that is the main thing to find, so an unnamed field is an error.

use serde_json::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Rigour {
    /// Names, types and values, and nothing that is required may be missing.
    Whole,
    /// The same, but fields may be left out.
    Part,
    /// GitLab's description calls most of an answer's fields strings, and describes many lists as one of their items.
    Names,
}

/// What a `$ref` stands for, or else the node itself.
pub fn resolve<'a>(document: &'a Value, node: &'a Value) -> &'a Value {
    match node["$ref"].as_str() {
        Some(reference) => resolve(document, document.pointer(&reference[1..]).unwrap()),
        None => node,
    }
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn check(document: &Value, schema: &Value, value: &Value, rigour: Rigour) -> Result<(), String> {
    let schema = resolve(document, schema);
    let within = |schema, value| check(document, schema, value, rigour);
    if value.is_null() && (schema["nullable"] == true || rigour == Rigour::Names) {
        return Ok(());
    }
    assert!(schema.get("allOf").is_none(), "allOf cannot be checked");
    if let Some(choices) = schema.get("oneOf").or(schema.get("anyOf")) {
        let results: Vec<_> = items(choices).iter().map(|choice| within(choice, value)).collect();
        return results.into_iter().reduce(Result::or).unwrap();
    }
    if rigour != Rigour::Names {
        check_itself(schema, value, rigour)?;
    }
    match value {
        Value::Array(list) => list.iter().try_for_each(|item| within(schema.get("items").unwrap_or(schema), item)),
        Value::Object(fields) => fields.iter().try_for_each(|(name, field)| match schema["properties"].get(name) {
            Some(schema) => within(schema, field).map_err(|cause| format!("{name}: {cause}")),
            None => Err(format!("the field {name} is not described")),
        }),
        _ => Ok(()),
    }
}

fn check_itself(schema: &Value, value: &Value, rigour: Rigour) -> Result<(), String> {
    let has_its_type = match (schema["type"].as_str(), value) {
        (Some("integer"), Value::Number(number)) => !number.is_f64(),
        (None, _)
        | (Some("number"), Value::Number(_))
        | (Some("string"), Value::String(_))
        | (Some("boolean"), Value::Bool(_))
        | (Some("array"), Value::Array(_))
        | (Some("object"), Value::Object(_)) => true,
        _ => false,
    };
    if !has_its_type {
        return Err(format!("{value} is no {}", schema["type"]));
    }
    if schema.get("enum").is_some_and(|allowed| !items(allowed).contains(value)) {
        return Err(format!("{value} is none of {}", schema["enum"]));
    }
    match items(&schema["required"]).iter().find(|name| value.get(name.as_str().unwrap()).is_none()) {
        Some(name) if rigour == Rigour::Whole => Err(format!("the field {name} is missing")),
        _ => Ok(()),
    }
}
