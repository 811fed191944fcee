//! A Stack, as a user handles it.

use super::{Parent, Space, Status, Value, json, until, until_true};

pub struct Stack<'a> {
    space: &'a Space,
    pub name: String,
}

impl Parent for Stack<'_> {
    const RESOURCE: &'static str = "stacks";

    fn name(&self) -> &str {
        &self.name
    }

    fn namespace(&self) -> Option<&str> {
        Some(&self.space.name)
    }
}

impl<'a> Stack<'a> {
    pub fn existing(space: &'a Space, name: &str) -> Self {
        Self { space, name: name.into() }
    }

    /// Does `cause`, and waits for a new run to leave the Stack at `reason`.
    #[track_caller]
    pub fn after(&self, cause: impl FnOnce(), reason: &str) -> Status {
        let before = self.object().unwrap()["status"]["lastRun"]["job"].clone();
        cause();
        self.until(&format!("a new run that is {reason}"), |status| {
            status.reason() == reason && status["lastRun"]["job"] != before
        })
    }

    pub fn approve(&self, held: &Status) -> &Self {
        self.edit(json!({"approvedPlan": held.plan_id()}))
    }

    #[track_caller]
    pub fn run_again(&self, reason: &str) -> Status {
        self.after(|| _ = self.trigger(), reason)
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
