//! Says what today's JSON has lost of the release's. It may have gained anything.

use serde_json::Value;

/// One line for each value of `released` that `today` lacks or has changed. Each line begins with the value's path.
pub fn losses(path: &str, released: &Value, today: &Value) -> Vec<String> {
    match (released, today) {
        (Value::Object(released), Value::Object(today)) => {
            let of_field = |(name, value)| match today.get(name) {
                Some(kept) => losses(&format!("{path}.{name}"), value, kept),
                None => vec![format!("{path}.{name} is gone")],
            };
            released.iter().flat_map(of_field).collect()
        }
        (Value::Array(released), Value::Array(today)) => losses_of_list(path, released, today),
        // A message is for people, and may be worded anew.
        (Value::String(_), Value::String(_)) if path.ends_with(".message") => Vec::new(),
        _ if released == today => Vec::new(),
        _ => match (embedded(released), embedded(today)) {
            (Some(released), Some(today)) => losses(path, &released, &today),
            _ => vec![format!("{path} was {released} and is {today}")],
        },
    }
}

/// An item with a name is found by it. Any other must follow the one before it, as it did.
fn losses_of_list(path: &str, released: &[Value], today: &[Value]) -> Vec<String> {
    let mut found = Vec::new();
    let mut rest = today;
    for item in released {
        if let Some(name) = name_of(item) {
            // Several may share a name, as the mounts of one volume do.
            let namesakes = today.iter().filter(|other| name_of(other).as_ref() == Some(&name));
            let fewest = namesakes.map(|kept| losses(&format!("{path}[{name}]"), item, kept)).min_by_key(Vec::len);
            found.extend(fewest.unwrap_or_else(|| vec![format!("{path}[{name}] is gone")]));
        } else if let Some(position) = rest.iter().position(|other| losses(path, item, other).is_empty()) {
            rest = &rest[position + 1..];
        } else {
            found.push(format!("{path} has lost {item}"));
        }
    }
    found
}

/// The name of a Kubernetes object, of a condition, or of an item such as a container.
pub fn name_of(item: &Value) -> Option<String> {
    let name = item["metadata"]["name"].as_str().or(item["name"].as_str());
    match (item["kind"].as_str(), name) {
        (Some(kind), Some(name)) => Some(format!("{kind}/{name}")),
        (None, Some(name)) => Some(name.into()),
        (_, None) => item["type"].as_str().map(String::from),
    }
}

/// The JSON object in a string, such as an annotation.
fn embedded(value: &Value) -> Option<Value> {
    serde_json::from_str(value.as_str()?).ok().filter(Value::is_object)
}

#[track_caller]
pub fn assert_none(breaks: &[String]) {
    assert!(breaks.is_empty(), "This breaks a promise to the users of 40f5b33:\n{}", breaks.join("\n"));
}

#[test]
fn only_a_loss_is_reported() {
    use serde_json::json;

    let released = json!({"a": 1, "args": ["x", "y"], "env": [{"name": "n", "value": r#"{"b": 2}"#}], "message": "m"});
    let grown = json!({
        "a": 1, "args": ["x", "new", "y"], "env": [{"name": "new"}, {"name": "n", "value": r#"{"b": 2, "new": 3}"#}],
        "message": "new", "new": 4,
    });
    assert_eq!(losses("", &released, &grown), [""; 0]);
    let shrunk = json!({"args": ["y", "x"], "env": [{"name": "n", "value": r#"{"b": "2"}"#}], "message": "m"});
    let lost = [".a is gone", r#".args has lost "y""#, r#".env[n].value.b was 2 and is "2""#];
    assert_eq!(losses("", &released, &shrunk), lost);
}
