//! A Stack, as a user handles it.

use std::{cell::Cell, ops::Deref};

use super::{Space, Value, json, until, until_true};

pub struct Stack<'a> {
    space: &'a Space,
    pub name: String,
    triggers: Cell<u32>,
}

#[derive(Debug)]
pub struct Status(Value);

impl Deref for Status {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl Status {
    pub fn condition(&self, kind: &str) -> &Value {
        self["conditions"].as_array().and_then(|all| all.iter().find(|one| one["type"] == kind)).unwrap_or(&Value::Null)
    }

    pub fn reason(&self) -> &str {
        self.condition("Ready")["reason"].as_str().unwrap_or_default()
    }

    pub fn message(&self) -> &str {
        self.condition("Ready")["message"].as_str().unwrap_or_default()
    }

    pub fn plan_id(&self) -> &str {
        self["plan"]["id"].as_str().unwrap()
    }

    #[track_caller]
    pub fn saying(self, words: &str) -> Self {
        assert!(self.message().contains(words), "expected {words:?} in {:?}", self.message());
        self
    }
}

impl<'a> Stack<'a> {
    pub fn existing(space: &'a Space, name: &str) -> Self {
        Self { space, name: name.into(), triggers: Cell::new(0) }
    }

    /// The status, if it describes the current spec.
    pub fn status(&self) -> Status {
        let mut stack = self.space.get("stacks", &self.name).unwrap_or_default();
        let current = stack["status"]["observedGeneration"] == stack["metadata"]["generation"];
        Status(if current { stack["status"].take() } else { Value::Null })
    }

    #[track_caller]
    pub fn until(&self, what: &str, holds: impl Fn(&Status) -> bool) -> Status {
        until(what, || {
            let status = self.status();
            if holds(&status) { Ok(status) } else { Err(status.to_string()) }
        })
    }

    #[track_caller]
    pub fn is(&self, reason: &str) -> Status {
        self.until(reason, |status| status.reason() == reason)
    }

    #[track_caller]
    pub fn says(&self, reason: &str, words: &str) -> Status {
        self.until(&format!("{reason}: {words}"), |status| {
            status.reason() == reason && status.message().contains(words)
        })
    }

    /// Does `cause`, and waits for a new run to leave the Stack at `reason`.
    #[track_caller]
    pub fn after(&self, cause: impl FnOnce(), reason: &str) -> Status {
        let before = self.space.get("stacks", &self.name).unwrap()["status"]["lastRun"]["job"].clone();
        cause();
        self.until(&format!("a new run that is {reason}"), |status| {
            status.reason() == reason && status["lastRun"]["job"] != before
        })
    }

    #[track_caller]
    pub fn edit(&self, spec: Value) -> &Self {
        self.space.kubectl(&["patch", "stack", &self.name, "--type=merge", "-p", &json!({"spec": spec}).to_string()]);
        self
    }

    pub fn approve(&self, held: &Status) -> &Self {
        self.edit(json!({"approvedPlan": held.plan_id()}))
    }

    #[track_caller]
    pub fn run_again(&self, reason: &str) -> Status {
        self.triggers.set(self.triggers.get() + 1);
        let annotation = format!("terrace.dev/run={}", self.triggers.get());
        self.after(|| drop(self.space.kubectl(&["annotate", "--overwrite", "stack", &self.name, &annotation])), reason)
    }

    pub fn delete(&self, cascade: &str) -> &Self {
        self.space.kubectl(&["delete", "stack", &self.name, "--wait=false", &format!("--cascade={cascade}")]);
        self
    }

    #[track_caller]
    pub fn is_gone(&self) {
        until("the Stack to go", || {
            self.space.get("stacks", &self.name).map_or(Ok(()), |stack| Err(stack["status"].to_string()))
        });
    }

    pub fn outputs(&self) -> Value {
        self.space.secret_values(&terrace::names::outputs_secret(&self.name))
    }

    pub fn state_secret(&self) -> String {
        format!("tfstate-default-{}", terrace::names::state_suffix(&self.name))
    }

    /// The names of the things that the state knows, as the modules make them.
    pub fn things_in_state(&self) -> Vec<String> {
        let state = self.space.state(&self.state_secret());
        let files = state["resources"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|resource| resource["type"] == "local_file" && resource["mode"] == "managed");
        let paths = files
            .flat_map(|file| file["instances"].as_array().unwrap())
            .map(|one| one["attributes"]["filename"].as_str().unwrap());
        let mut things: Vec<String> =
            paths.map(|path| path.trim_start_matches("/world/").trim_end_matches(".thing").into()).collect();
        things.sort();
        things
    }

    pub fn is_locked(&self) -> bool {
        self.space
            .get("leases", &format!("lock-{}", self.state_secret()))
            .is_some_and(|lease| lease["spec"]["holderIdentity"].is_string())
    }

    pub fn running_pod(&self) -> String {
        let running = || self.space.list("pods").into_iter().find(|pod| pod["status"]["phase"] == "Running");
        until("a running Pod", || running().ok_or_else(String::new))["metadata"]["name"].as_str().unwrap().into()
    }

    pub fn jobs_have_ended(&self) {
        let has_ended = |job: &Value| job["status"]["conditions"].as_array().is_some_and(|all| all.len() >= 2);
        until_true("the Jobs to end", || self.space.list("jobs").iter().all(has_ended));
    }
}
