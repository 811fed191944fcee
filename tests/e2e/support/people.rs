//! People with fewer rights than the tests' own.

use super::{PROJECT, Space, Value, json, kubectl};

/// Gives a person these cluster roles in the namespace, and returns the flag for acting as them.
pub fn person(space: &Space, name: &str, roles: &[&str]) -> String {
    for role in roles {
        space.kubectl(&["create", "rolebinding", &format!("{name}-{role}"), "--clusterrole", role, "--user", name]);
    }
    let mut config: Value =
        serde_json::from_str(&kubectl(&["config", "view", "--raw", "--flatten", "-o", "json"])).unwrap();
    config["users"][0]["user"]["as"] = name.into();
    config["contexts"][0]["context"]["namespace"] = space.name.as_str().into();
    let file = format!("{}/{}-{name}.conf", std::env::var("CLUSTER_DIR").unwrap(), space.name);
    std::fs::write(&file, config.to_string()).unwrap();
    format!("--kubeconfig={file}")
}

/// Installs the component so that it holds for this namespace alone, since other tests run beside this one.
pub fn require_the_verb(space: &Space) {
    let component = format!("{PROJECT}/manifests/approvers");
    let listed = kubectl(&["create", "--dry-run=client", "-o", "json", "--kustomize", &component]);
    for object in serde_json::Deserializer::from_str(&listed).into_iter::<Value>() {
        let mut object = object.unwrap();
        if object["kind"] == "ValidatingAdmissionPolicyBinding" {
            let selector = json!({"matchLabels": {"kubernetes.io/metadata.name": space.name}});
            object["spec"]["matchResources"] = json!({"namespaceSelector": selector});
            object["metadata"]["name"] =
                format!("{}-{}", object["metadata"]["name"].as_str().unwrap(), space.name).into();
        }
        space.apply(object);
    }
}
