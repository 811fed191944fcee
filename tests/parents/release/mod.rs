//! The stories of a Release.

mod admission;
mod failures;
mod history;
mod live;
mod lives;
mod memory;
mod needs;
mod resources;
pub mod runner;
mod specs;
mod succession;
mod timing;
mod versions;
mod windows;

use serde_json::{Value, json};

use crate::world::{NAMESPACE, World, text, with};

fn image(version: &str) -> String {
    format!("example.com/shop:{version}")
}

fn hook(name: &str) -> Value {
    json!({"name": name, "job": {"template": {"spec": {"containers": [{"name": "job", "image": "example.com/shop"}]}}}})
}

fn deployment(name: &str) -> Value {
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name},
        "spec": {
            "replicas": 2,
            "selector": {"matchLabels": {"app": name}},
            "template": {
                "metadata": {"labels": {"app": name}},
                "spec": {"containers": [{"name": "app", "image": "example.com/shop"}]},
            },
        },
    })
}

fn config_map(name: &str, value: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"key": value}})
}

fn claim(name: &str) -> Value {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": spec})
}

/// A new Release `shop` at version 1, with `patch` on its spec.
fn release(patch: &Value) -> World {
    let spec = json!({"image": image("1"), "resources": [deployment("web")]});
    let mut world = World::new("Release", &json!({"name": "shop", "namespace": NAMESPACE}), &with(spec, patch));
    world.put(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}}));
    world
}

fn deployed(patch: &Value) -> World {
    let mut world = release(patch);
    world.run();
    world.is("Deployed", "");
    world
}

impl World {
    fn version(&mut self, version: &str) -> &mut Self {
        self.edit(&json!({"image": image(version)}))
    }

    fn web_image(&self) -> &str {
        text(&self.get("Deployment", "web")["spec"]["template"]["spec"]["containers"][0]["image"])
    }

    /// The name of the one Job that has been let go and has not ended.
    fn running_job(&mut self) -> Option<String> {
        self.settle();
        let runs = |job: &Value| job["spec"]["suspend"] == false && job["status"]["conditions"].is_null();
        let mut running: Vec<_> = self.names("Job").into_iter().filter(|name| runs(self.get("Job", name))).collect();
        assert!(running.len() <= 1, "{running:?}");
        running.pop()
    }

    /// Ends the running Job, and says what it was: its hook, the versions it was told, and its image's version.
    fn end_job(&mut self, condition: &str) -> String {
        let name = self.running_job().expect("a Job runs");
        let end = json!({"type": condition, "status": "True", "reason": "BackoffLimitExceeded", "lastTransitionTime": self.now});
        let job = self.patch("Job", &name, &json!({"status": {"conditions": [end]}})).get("Job", &name);
        let container = &job["spec"]["template"]["spec"]["containers"][0];
        let told = |name: &str| {
            text(&container["env"].as_array().unwrap().iter().find(|entry| entry["name"] == name).unwrap()["value"])
        };
        format!(
            "{} {}>{} with {}",
            text(&job["metadata"]["annotations"]["terrace.dev/hook"]),
            told("TERRACE_FROM_VERSION"),
            told("TERRACE_TO_VERSION"),
            text(&container["image"]).trim_start_matches(&image(""))
        )
    }

    fn roll_out(&mut self) -> &mut Self {
        for name in self.settle().names("Deployment") {
            let live = self.get("Deployment", &name);
            let count = live["spec"]["replicas"].as_i64().unwrap_or(1);
            let status = json!({
                "observedGeneration": live["metadata"]["generation"], "conditions": null,
                "replicas": count, "updatedReplicas": count, "readyReplicas": count, "availableReplicas": count,
            });
            self.patch("Deployment", &name, &json!({"status": status}));
        }
        self
    }

    /// Has the Deployment's controller give up on its rollout.
    fn exceed_deadline(&mut self) -> &mut Self {
        let generation = self.settle().wait(60).get("Deployment", "web")["metadata"]["generation"].clone();
        let stuck = json!({
            "type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded",
            "message": "ReplicaSet has timed out progressing.", "lastTransitionTime": self.now,
        });
        let status =
            json!({"observedGeneration": generation, "replicas": 3, "updatedReplicas": 1, "conditions": [stuck]});
        self.patch("Deployment", "web", &json!({"status": status})).settle().wait(1)
    }

    /// Lets every Job succeed and every rollout end. Returns the Jobs, as [`World::end_job`] describes them.
    fn run(&mut self) -> Vec<String> {
        let mut ran = Vec::new();
        while self.running_job().is_some()
            || self.roll_out().running_job().is_some()
            || self.roll_out().running_job().is_some()
        {
            ran.push(self.end_job("Complete"));
        }
        ran
    }
}

const NO_JOBS: [&str; 0] = [];
