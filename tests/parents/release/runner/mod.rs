//! The stories of a Release whose objects a runner applies. They play the runner by writing its report.

mod checks;
mod deletion;
mod history;
mod hooks;
pub mod pushes;
mod revisions;
mod staffing;
mod windows;

use serde_json::{Value, json};

use super::{deployment, release};
use crate::world::{NAMESPACE, World, core, text, with};

const REPORT: &str = "shop-terrace-report";
const EVENTS: [&str; 8] = [
    "pre-install",
    "post-install",
    "pre-upgrade",
    "post-upgrade",
    "pre-rollback",
    "post-rollback",
    "pre-delete",
    "post-delete",
];

/// A new Release of version 1.0.0 of a chart that has a Deployment, a Secret, and one Job for each event.
fn chart(patch: &Value) -> World {
    let chart = json!({"repository": "https://charts.example.com", "name": "shop", "version": "1.0.0"});
    let mut world = release(&with(json!({"chart": chart}), patch));
    world.parent["spec"].as_object_mut().unwrap().retain(|field, _| !["image", "resources"].contains(&field.as_str()));
    world.put(core("ServiceAccount", "terrace-deployer"));
    world
}

pub fn installed(patch: &Value) -> World {
    let mut world = chart(patch);
    world.work();
    world.is("Deployed", "");
    world
}

impl World {
    fn chart_version(&mut self, version: &str) -> &mut Self {
        self.edit(&json!({"chart": {"version": version}}))
    }

    /// What the journal's highest entry holds.
    fn journal(&self) -> &Value {
        let entries = self.objects.values().filter(|it| it["kind"] == "ControllerRevision");
        entries.max_by_key(|entry| entry["revision"].as_u64()).map_or(&Value::Null, |entry| &entry["data"]["state"])
    }

    /// The runner's task, as `Apply` or `RunHook pre-upgrade`. It is empty if there is none.
    fn task(&mut self) -> String {
        let work = &self.settle().journal()["runner"]["task"]["work"];
        let Some((name, details)) = work.as_object().and_then(|work| work.iter().next()) else {
            return text(work).into();
        };
        format!("{name} {}", text(&details["event"])).trim_end().into()
    }

    /// Changes the report, which is then about the journal's task.
    fn write_report(&mut self, patch: &Value) -> &mut Self {
        for name in self.runners() {
            self.patch("Job", &name, &json!({"status": {"active": 1, "ready": 1}}));
        }
        let task = self.settle().journal()["runner"]["task"]["id"].clone();
        let before: Value =
            serde_json::from_str(text(&self.get("ConfigMap", REPORT)["data"]["report.json"])).unwrap_or_default();
        let own = json!({"version": 1, "releaseUid": self.parent["metadata"]["uid"], "task": task, "survey": before["survey"]});
        let owners = json!([{"kind": "Release", "name": "shop", "uid": self.parent["metadata"]["uid"]}]);
        let content =
            json!({"metadata": {"ownerReferences": owners}, "data": {"report.json": with(own, patch).to_string()}});
        self.put(with(core("ConfigMap", REPORT), &content))
    }

    fn answer_with(&mut self, answer: &Value) -> &mut Self {
        self.write_report(&json!({"answer": answer}))
    }

    /// The answer of a runner that has rendered the spec. The same chart and values give the same pin.
    fn prepared(&self) -> Value {
        let chart = &self.parent["spec"]["chart"];
        let version = text(&chart["version"]).trim_start_matches('^');
        let occasion = if self.journal()["schema"].is_null() { "Install" } else { "Upgrade" };
        let pin = format!("pin-{version}-{}", chart["values"]["replicas"].as_u64().unwrap_or(1));
        let rendered = json!({"pin": pin, "chart": format!("shop-{version}"), "occasion": occasion, "events": EVENTS});
        json!({"Prepared": {"version": format!("shop:{version}"), "rendered": rendered}})
    }

    /// What a runner sees of the revision that serves, with `patch` on it.
    fn survey(&self, patch: &Value) -> Value {
        let web = &self.get("Deployment", "web")["metadata"];
        let seen = |api_version: &str, kind: &str, name: &str| json!({"apiVersion": api_version, "kind": kind, "namespace": NAMESPACE, "name": name, "health": "Healthy"});
        let workload = json!({"workload": {"uid": web["uid"], "generation": web["generation"]}});
        let objects = [seen("v1", "Secret", "login"), with(seen("apps/v1", "Deployment", "web"), &workload)];
        let survey = json!({"revision": self.journal()["serving"]["number"], "objects": objects, "edits": null, "areEditsCorrected": null});
        let mut whole = survey.as_object().unwrap().clone();
        whole.extend(patch.as_object().unwrap().clone());
        whole.into()
    }

    /// Does the task as a runner would if all went well. Returns the hook whose Job it has run, if any.
    fn do_task(&mut self) -> Option<String> {
        let task = self.task();
        let (name, event) = task.split_once(' ').unwrap_or((&task, ""));
        let (hook, state) = (format!("{event}/job"), self.journal().clone());
        let has_succeeded = state["runner"]["succeeded"].as_array().is_some_and(|all| all.contains(&json!(hook)));
        match name {
            "Prepare" => self.answer_with(&self.prepared()),
            "CreateHook" if !has_succeeded => {
                let uid = format!("job-of-{}", text(&state["runner"]["task"]["id"]));
                self.answer_with(&json!({"Created": {"hook": hook, "name": "job", "uid": uid}}))
            }
            "Apply" => {
                let label = json!({"metadata": {"labels": {"terrace.dev/deployed-by": "shop"}}});
                self.put(with(deployment("web"), &label)).roll_out();
                self.answer_with(&json!({"Applied": {"changedSecrets": []}}))
            }
            "AwaitHealth" | "Prune" | "Check" => {
                self.roll_out();
                self.write_report(&json!({"answer": "Done", "survey": self.survey(&json!({}))}))
            }
            _ => self.answer_with(&json!("Done")),
        };
        (name == "RunHook").then(|| event.into())
    }

    /// Does the tasks before this one. Returns the events whose Jobs have run.
    #[track_caller]
    pub fn work_until(&mut self, task: &str) -> Vec<String> {
        let mut ran = Vec::new();
        for _ in 0..50 {
            match self.task() {
                next if next == task => return ran,
                next => assert!(!next.is_empty(), "there is no task {task}: {:#}", self.status()),
            }
            ran.extend(self.do_task());
        }
        panic!("the tasks do not end: {:#}", self.status());
    }

    /// Does every task, after which the runner exits.
    #[track_caller]
    pub fn work(&mut self) -> Vec<String> {
        let ran = self.work_until("");
        self.end_runners("Complete");
        ran
    }

    /// The runners' Jobs that have not ended.
    fn runners(&mut self) -> Vec<String> {
        let names = self.settle().names("Job");
        let is_at_work = |job: &Value| {
            job["metadata"]["labels"]["terrace.dev/runner"].is_string() && job["status"]["conditions"].is_null()
        };
        names.into_iter().filter(|name| is_at_work(self.get("Job", name))).collect()
    }

    fn end_runners(&mut self, condition: &str) -> &mut Self {
        let end = json!({"type": condition, "status": "True", "reason": "BackoffLimitExceeded", "lastTransitionTime": self.now});
        for name in self.runners() {
            self.patch("Job", &name, &json!({"status": {"active": null, "ready": null, "conditions": [end]}}));
        }
        self
    }
}
