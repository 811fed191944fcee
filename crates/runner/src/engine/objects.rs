//! Lists the managed objects in a state, under the addresses that a plan gives them.

use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use terrace_core::wire::observed::or_default;

pub(crate) struct Object<'a> {
    pub address: String,
    /// Its resource type.
    pub kind: String,
    pub attributes: Option<&'a RawValue>,
    /// Its create failed after it had been made.
    pub is_tainted: bool,
    /// It has been replaced, and is yet to be deleted.
    pub is_deposed: bool,
}

#[derive(Default, Deserialize)]
struct Document<'a> {
    #[serde(borrow, default, deserialize_with = "or_default")]
    resources: Vec<Resource<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resource<'a> {
    module: Option<String>,
    mode: String,
    #[serde(rename = "type")]
    kind: String,
    name: String,
    #[serde(borrow)]
    instances: Vec<Instance<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Instance<'a> {
    index_key: Value,
    status: String,
    deposed: Option<String>,
    #[serde(borrow)]
    attributes: Option<&'a RawValue>,
}

/// The managed objects of the state `json`.
pub(crate) fn in_state(json: &str) -> Vec<Object<'_>> {
    let document: Document = serde_json::from_str(json).unwrap_or_default();
    let mut objects = Vec::new();
    for resource in document.resources.into_iter().filter(|resource| resource.mode == "managed") {
        let module = resource.module.map(|module| format!("{module}.")).unwrap_or_default();
        objects.extend(resource.instances.into_iter().map(|instance| Object {
            address: format!("{module}{}.{}{}", resource.kind, resource.name, index(&instance.index_key)),
            kind: resource.kind.clone(),
            attributes: instance.attributes,
            is_tainted: instance.status == "tainted",
            is_deposed: instance.deposed.is_some(),
        }));
    }
    objects
}

/// A key in an address is a string of HCL, in which nothing may start a template.
fn index(key: &Value) -> String {
    if key.is_null() {
        String::new()
    } else {
        format!("[{}]", key.to_string().replace("${", "$${").replace("%{", "%%{"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_spelled_as_in_a_plan() {
        let state = r#"{"resources": [
            {"mode": "data", "type": "a", "name": "read", "instances": [{}]},
            {"mode": "managed", "type": "a", "name": "one", "instances": [{}]},
            {"module": "module.m[\"k\"]", "mode": "managed", "type": "a", "name": "many",
             "instances": [{"index_key": 0}, {"index_key": "x\"${y}"}]}
        ]}"#;
        let addresses: Vec<String> = in_state(state).into_iter().map(|object| object.address).collect();
        assert_eq!(addresses, ["a.one", r#"module.m["k"].a.many[0]"#, r#"module.m["k"].a.many["x\"$${y}"]"#]);
    }
}
