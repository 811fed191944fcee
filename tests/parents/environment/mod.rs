//! An Environment's namespace, its members, and the order in which they go.

mod lifetime;
mod members;
mod namespaces;
mod teardown;

use serde_json::{Value, json};

use crate::world::{NAMESPACE, World, core, with};

fn member(kind: &str, name: &str, spec: &Value) -> Value {
    json!({"apiVersion": "terrace.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn stack(name: &str, needs: &[&str]) -> Value {
    let needs: Vec<Value> = needs.iter().map(|stack| json!({"stack": stack})).collect();
    member("Stack", name, &json!({"sources": [{"files": {"main.tf": ""}}], "needs": needs}))
}

fn release() -> Value {
    let job = json!({"template": {"spec": {"containers": [{"name": "job", "image": "shop"}]}}});
    member("Release", "shop", &json!({"image": "shop:1", "hooks": {"preInstall": [{"name": "create", "job": job}]}}))
}

fn labelled(object: Value, key: &str, value: &str) -> Value {
    with(object, &json!({"metadata": {"labels": {key: value}}}))
}

fn environment(patch: &Value) -> World {
    let resources = json!([core("ConfigMap", "keys"), stack("net", &[]), stack("db", &["net"]), release()]);
    World::new("Environment", &json!({"name": NAMESPACE}), &with(json!({"resources": resources}), patch))
}

fn available(patch: &Value) -> World {
    let mut world = environment(patch);
    world.all_ready().is("Available", "with 2 Stacks and 1 Release.");
    world
}

impl World {
    fn all_ready(&mut self) -> &mut Self {
        for (kind, reason) in [("Stack", "Applied"), ("Release", "Deployed")] {
            for name in self.settle().names(kind) {
                self.report(kind, &name, reason, "");
            }
        }
        self
    }

    /// Lets what is being deleted go, and says what that was.
    fn finish_deletions(&mut self) -> Vec<String> {
        let going = self.settle().objects.extract_if(.., |_, it| !it["metadata"]["deletionTimestamp"].is_null());
        going.map(|((_, name), _)| name).collect()
    }

    fn kinds(&self) -> Vec<&str> {
        self.objects.keys().map(|(kind, _)| kind.as_str()).collect()
    }
}
