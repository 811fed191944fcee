//! The golden files' parents, as a cluster holds them after the response.

use std::fs;

use serde_json::Value;

use crate::programs::{items, project, text};

pub const KINDS: [&str; 5] = ["Environment", "Proposal", "Release", "Repository", "Stack"];

/// Each is named after its folder.
pub fn all() -> Vec<Value> {
    let mut objects = Vec::new();
    for kind in KINDS {
        for folder in fs::read_dir(project("fixtures").join(kind.to_lowercase())).unwrap() {
            let folder = folder.unwrap();
            let [mut request, mut response] = ["request.json", "response.json"]
                .map(|file| serde_json::from_slice::<Value>(&fs::read(folder.path().join(file)).unwrap()).unwrap());
            // The others are for `/customize`.
            if request.get("children").is_some() {
                let mut object = request["parent"].take();
                object["metadata"]["name"] = folder.file_name().to_str().into();
                object["status"] = response["status"].take();
                objects.push(object);
            }
        }
        assert!(objects.iter().any(|object| object["kind"] == kind), "no golden file is of a {kind}");
    }
    objects
}

pub fn name(object: &Value) -> String {
    format!("{}/{}", text(&object["kind"]), text(&object["metadata"]["name"]))
}

pub fn condition<'a>(object: &'a Value, kind: &str) -> Option<&'a Value> {
    items(object["status"].get("conditions")?).iter().find(|condition| condition["type"] == kind)
}

pub fn holds(object: &Value, kind: &str) -> bool {
    condition(object, kind).is_some_and(|condition| condition["status"] == "True")
}

pub fn reason(object: &Value) -> &str {
    text(&condition(object, "Ready").unwrap()["reason"])
}
