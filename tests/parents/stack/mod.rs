//! A Stack's runs, from its creation to its deletion.
//!
//! No story writes a record. `runner` drives the machine that ships, which writes one as a real run does. A story only
//! says what is pushed, how far a run gets, and what goes wrong in it.

mod approvals;
mod checks;
mod commands;
mod deletion;
mod dependencies;
mod failures;
mod following;
mod history;
mod hooks;
mod one_offs;
mod policy_checks;
mod queue;
mod runner;
mod runs;
mod specs;
mod windows;

use std::collections::BTreeMap;

use serde_json::{Value, json};
use terrace::{hook::Route, names};
use terrace_core::{
    api::{
        signature::{Deed, Signature},
        stack::Request,
    },
    stack::{command::Reply, run::places::StoredPlaces},
};

pub use self::runner::Point;
use self::runner::{Process, cloud::Cloud};
use crate::world::{NAMESPACE, World, core, merge, text, with};

const RUN: &str = "terrace.dev/run";

/// What a Stack's runs work with beyond the cluster.
#[derive(Default)]
pub struct Outside {
    /// How many commits have been pushed to the one repository that all Stacks follow.
    commits: u64,
    /// By the Stack's name.
    clouds: BTreeMap<String, Cloud>,
    /// The run that has started and not ended.
    process: Option<Process>,
    /// The arguments that were sent with the last command, until a run has read them.
    command: Option<Vec<String>>,
    /// What the last command's run has sent back.
    reply: Reply,
    /// Those of the one queue that stories use.
    places: StoredPlaces,
    /// The runs whose logs and plans are kept.
    archived: Vec<u64>,
}

fn spec(patch: &Value) -> Value {
    with(json!({"sources": [{"git": {"url": "https://git.example.com/infra.git"}}]}), patch)
}

/// A new Stack `database` with `patch` on its spec, in a namespace that has the runner's identity.
pub fn stack(patch: &Value) -> World {
    let mut world = World::new("Stack", &json!({"name": "database", "namespace": NAMESPACE}), &spec(patch));
    world.put(core("ServiceAccount", "terrace-runner"));
    world
}

pub fn applied(patch: &Value) -> World {
    let mut world = stack(patch);
    world.finish_run().is("Applied", "The state has 2 resources.");
    world
}

/// A Stack to put beside the first. Its controller acts once a story [turns to it](World::turn_to).
fn other_stack(name: &str, patch: &Value) -> Value {
    json!({"apiVersion": "terrace.dev/v1alpha1", "kind": "Stack", "metadata": {"name": name}, "spec": spec(patch)})
}

fn hook(name: &str) -> Value {
    json!({"name": name, "job": {"template": {"spec": {"containers": [{"name": name, "image": "example.com/tools:1"}]}}}})
}

/// What people do.
impl World {
    /// Pushes a commit that merges `patch` into this Stack's [module](Cloud::module).
    pub fn push(&mut self, patch: &Value) -> &mut Self {
        self.outside.commits += 1;
        merge(&mut self.cloud().module, patch);
        self
    }

    /// As `terrace retry`.
    pub fn ask_for_run(&mut self) -> &mut Self {
        let asked = text(&self.parent["metadata"]["annotations"][RUN]).parse().unwrap_or(0) + 1;
        self.annotate(RUN, &asked.to_string())
    }

    /// As `terrace approve`.
    fn approve(&mut self) -> &mut Self {
        let id = self.settle().status()["plan"]["id"].clone();
        self.edit(&json!({"approvedPlan": id}))
    }

    fn sign(&mut self, deed: Deed, subject: &str, name: &str) -> &mut Self {
        let value =
            Signature { subject: subject.into(), name: name.into() }.value(text(&self.parent["metadata"]["uid"]));
        self.annotate(deed.annotation(), &value)
    }

    /// As `terrace approve`, which signs the approval.
    fn approve_as(&mut self, name: &str) -> &mut Self {
        let id = self.approve().status()["plan"]["id"].clone();
        self.sign(Deed::Approval, text(&id), name)
    }

    /// Writes a request of Ada's into this annotation, with the next number.
    fn ask(&mut self, annotation: &str, wish: &Value) -> &mut Self {
        let name = self.settle().stack_name();
        let stored = self.stored_record(&name).unwrap();
        let (deed, taken) = match annotation {
            names::REPLAN_ANNOTATION => (Deed::Replan, stored.record.replans),
            _ => (Deed::Command, stored.record.commands),
        };
        let id = format!("{:x}{taken:02x}", self.now.as_second());
        let request = with(json!({"record": stored.version.uid, "number": taken + 1, "id": id}), wish);
        let subject = serde_json::from_value::<Request>(request.clone()).unwrap().subject();
        self.annotate(annotation, &request.to_string()).sign(deed, &subject, "ada")
    }

    /// Lets this Stack settle, and goes on with another as the parent.
    fn turn_to(&mut self, name: &str) -> &mut Self {
        let next = self.settle().objects.remove(&("Stack".into(), name.into())).unwrap();
        let key = ("Stack".into(), self.stack_name());
        self.objects.insert(key, std::mem::replace(&mut self.parent, next));
        self
    }

    /// Lets the Stack settle, and waits until the hook has asked to be called again.
    #[track_caller]
    fn wait_until_due(&mut self) -> &mut Self {
        let seconds = self.settle().response["resyncAfterSeconds"].as_f64().expect("nothing is due");
        self.now += jiff::SignedDuration::from_secs_f64(seconds.ceil());
        self
    }
}

/// What people see. A Job is called by the end of its name: `2` is the second run, and `2-a0` its first `afterApply` hook.
impl World {
    fn stack_name(&self) -> String {
        text(&self.parent["metadata"]["name"]).into()
    }

    fn cloud(&mut self) -> &mut Cloud {
        let name = self.stack_name();
        self.outside.clouds.entry(name).or_default()
    }

    fn job_name(&self, job: &str) -> String {
        names::child_prefix("Stack", &self.stack_name(), text(&self.parent["metadata"]["uid"])) + job
    }

    fn job(&self, job: &str) -> &Value {
        self.get("Job", &self.job_name(job))
    }

    fn jobs(&self) -> Vec<String> {
        let prefix = self.job_name("");
        self.names("Job").iter().filter_map(|name| name.strip_prefix(&prefix)).map(String::from).collect()
    }

    #[track_caller]
    fn has_jobs(&mut self, jobs: &[&str]) -> &mut Self {
        assert_eq!(self.settle().jobs(), jobs, "{:#}", self.status()["conditions"][0]);
        self
    }

    /// The history, newest first, as each run's number and result.
    fn history(&mut self) -> Vec<String> {
        let entries = self.settle().status()["history"].as_array().into_iter().flatten();
        entries.map(|entry| format!("{} {}", entry["run"], text(&entry["result"]))).collect()
    }

    /// Checks that the newest entry of the history has these fields.
    #[track_caller]
    fn has_entry(&mut self, fields: &Value) -> &mut Self {
        let entry = self.settle().status()["history"][0].clone();
        assert_eq!(with(entry.clone(), fields), entry);
        self
    }

    /// Checks the condition `Drifted`, as [`World::is`] does `Ready`.
    #[track_caller]
    fn has_drift(&mut self, reason: &str, words: &str) -> &mut Self {
        let conditions = self.settle().status()["conditions"].as_array().unwrap();
        let drifted = conditions.iter().find(|condition| condition["type"] == "Drifted").unwrap();
        assert!(drifted["reason"] == reason && text(&drifted["message"]).contains(words), "{drifted:#}");
        self
    }

    /// Checks whether the hook lets Metacontroller remove the Stack's finalizer.
    #[track_caller]
    fn is_let_go(&mut self, expected: bool) -> &mut Self {
        self.settle();
        assert_eq!(self.response["finalized"], expected, "{:#}", self.status()["conditions"][0]);
        self
    }

    /// The names of the objects of one resource that the Stack asks Metacontroller for. `*` is a rule without names.
    fn asks_for(&self, resource: &str) -> Vec<String> {
        let response = self.answer(Route::Customize, &json!({"parent": self.parent}));
        let rules = response["relatedResources"].as_array().unwrap().iter().filter(|rule| rule["resource"] == resource);
        let names = rules.flat_map(|rule| rule["names"].as_array().cloned().unwrap_or_else(|| vec!["*".into()]));
        names.map(|name| text(&name).into()).collect()
    }
}
