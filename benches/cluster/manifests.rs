//! The objects that the measurements create.

use serde_json::{Value, json};

/// Each `value` is an update in place.
pub const MODULE: &str = r#"
variable "value" { default = 0 }
resource "random_pet" "name" {}
resource "terraform_data" "main" { input = "${random_pet.name.id}-${var.value}" }
output "value" { value = terraform_data.main.output }
"#;

/// `fields` with a kind and a name.
pub fn object(api_version: &str, kind: &str, name: &str, mut fields: Value) -> Value {
    fields["apiVersion"] = api_version.into();
    fields["kind"] = kind.into();
    fields["metadata"]["name"] = name.into();
    fields
}

pub fn stack(name: &str, mut spec: Value) -> Value {
    spec["sources"] = json!([{"files": {"main.tf": MODULE}}]);
    object("terrace.dev/v1alpha1", "Stack", name, json!({"spec": spec}))
}

/// The names of a Stack and of the Release that needs it.
pub struct Member {
    pub namespace: String,
    pub stack: String,
    pub release: String,
}

pub fn image(major: usize) -> String {
    format!("localhost/busybox:{major}.0.0")
}

pub fn idle_pod() -> Value {
    let container = json!({"name": "main", "image": "localhost/busybox", "command": ["sleep", "3600"]});
    json!({"containers": [container], "terminationGracePeriodSeconds": 1})
}

/// A Deployment, a Service, a ConfigMap and a migration. With `stack`, it needs that Stack.
pub fn release(name: &str, pod: &Value, stack: Option<&str>) -> Value {
    let labels = json!({"app": name});
    let template = json!({"metadata": {"labels": labels}, "spec": pod});
    let migration = json!({"containers": [{"name": "main", "image": "localhost/busybox", "command": ["true"]}]});
    let spec = json!({
        "image": image(1),
        "needs": Vec::from_iter(stack.map(|stack| json!({"stack": stack}))),
        "hooks": {"preUpgrade": [{"name": "migrate", "job": {"template": {"spec": migration}}}]},
        "resources": [
            object("apps/v1", "Deployment", name, json!({"spec": {"selector": {"matchLabels": labels}, "template": template}})),
            object("v1", "Service", name, json!({"spec": {"selector": labels, "ports": [{"port": 80}]}})),
            object("v1", "ConfigMap", name, json!({"data": {"colour": "red"}})),
        ],
    });
    object("terrace.dev/v1alpha1", "Release", name, json!({"spec": spec}))
}

/// Adds to a list that may not be there yet.
pub fn push(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        _ => *list = json!([item]),
    }
}
