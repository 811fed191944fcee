//! Generates the CRDs that `manifests/crds` holds, from the kinds' types.

use kube_core::CustomResourceExt;
use serde_json::{Value, json};

use super::{environment::Environment, proposal::Proposal, release::Release, repository::Repository, stack::Stack};

/// Each CRD with the name of its file.
pub fn all() -> Vec<(&'static str, Value)> {
    vec![
        ("stacks.yaml", finish(json!(Stack::crd()))),
        ("releases.yaml", finish(json!(Release::crd()))),
        ("environments.yaml", environment()),
        ("proposals.yaml", finish(json!(Proposal::crd()))),
        ("repositories.yaml", finish(json!(Repository::crd()))),
    ]
}

fn environment() -> Value {
    let mut crd = finish(json!(Environment::crd()));
    // `namespace` is a reserved word in CEL.
    let name =
        |of: &str| format!("(has({of}.__namespace__) && has({of}.__namespace__.name) ? {of}.__namespace__.name : '')");
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["x-kubernetes-validations"] =
        json!([{"rule": format!("{} == {}", name("self"), name("oldSelf")), "message": "namespace.name is immutable"}]);
    crd
}

fn finish(mut crd: Value) -> Value {
    let schema = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    tidy(schema);
    // Without a status, kstatus would call a new object Current.
    schema["properties"]["status"]["default"] = json!({"observedGeneration": -1});
    schema["properties"]["status"]["properties"]["observedGeneration"]["default"] = json!(-1);
    crd
}

/// Defaults stay in the server, so that a stored spec is what the user wrote and GitOps tools see no difference.
fn tidy(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.remove("default");
    keywords.remove("nullable");
    // Kubernetes has its own keyword for an object that keeps the fields which its schema does not list.
    if keywords.contains_key("properties") && keywords.remove("additionalProperties").is_some() {
        keywords.insert("x-kubernetes-preserve-unknown-fields".into(), true.into());
    }
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(tidy),
            ("items" | "additionalProperties", inner) => tidy(inner),
            ("description", Value::String(text)) => *text = text.replace('\n', " "),
            ("enum", Value::Array(values)) => values.retain(|value| !value.is_null()),
            // The API server warns about formats that it does not know.
            ("format", Value::String(format)) if format.starts_with("uint") => *format = "int64".into(),
            _ => {}
        }
    }
}
