//! Repositories, against a real Gitea and plain Git servers.

mod commands;
mod folders;
mod pushes;
mod reviews;
mod whole;

use crate::support::{gitea::Project, manifests::parent, *};

/// The Repository `infra`.
pub struct Repository<'a>(pub &'a Space);

impl Parent for Repository<'_> {
    const RESOURCE: &'static str = "repositories";

    fn name(&self) -> &'static str {
        "infra"
    }

    fn namespace(&self) -> Option<&str> {
        Some(&self.0.name)
    }
}

impl<'a> Repository<'a> {
    pub fn create(space: &'a Space, spec: Value) -> Self {
        space.apply(parent("Repository", "infra", with(json!({"interval": "2s"}), spec)));
        Self(space)
    }

    #[track_caller]
    pub fn has_seen(&self, commit: &str) -> Status {
        self.until(commit, |status| status["refs"].to_string().contains(commit))
    }

    fn watcher(&self) -> Value {
        let is_it = |pod: &Value| {
            pod["metadata"]["labels"]["terrace.dev/role"] == "watcher"
                && pod["status"]["phase"] == "Running"
                && pod["metadata"]["deletionTimestamp"].is_null()
        };
        until("the watcher", || self.0.list("pods").into_iter().find(is_it).ok_or_else(String::new))
    }

    /// Does `work` while the watcher's process stands still, so that its next look finds all of it at once.
    fn unwatched(&self, work: impl FnOnce()) {
        let wanted = format!("TERRACE_POD={}", self.watcher()["metadata"]["name"].as_str().unwrap());
        let is_it =
            |pid: &&str| std::fs::read_to_string(format!("/proc/{pid}/environ")).is_ok_and(|it| it.contains(&wanted));
        let pid = run("pgrep", &["-f", "terrace watch-repository"]).lines().find(is_it).unwrap().to_string();
        run("kill", &["-STOP", &pid]);
        work();
        run("kill", &["-CONT", &pid]);
    }
}

/// A namespace and a project of one name, with the part of a Repository's spec that follows it and its pull requests.
pub fn team(space: Space) -> (Space, Project, Value) {
    let project = Project::new(&space.name);
    space.secret("infra-git", project.credentials("clone"));
    space.secret("infra-bot", project.credentials("bot"));
    let pull_requests = json!({"forge": "Gitea", "secretName": "infra-bot", "reviewsApprove": true});
    let spec = json!({"url": project.url(), "secretName": "infra-git", "pullRequests": pull_requests});
    (space, project, spec)
}

/// The part of a spec that makes a Stack of each folder in `envs`, with `spec` in its template.
pub fn in_envs(spec: Value) -> Value {
    json!({"stacks": [{"folders": ["envs/*"], "template": {"spec": with(json!({"interval": "0s"}), spec)}}]})
}

/// A module whose one resource is replaced when `name` changes, which asks.
fn database(name: &str) -> String {
    format!("resource \"terraform_data\" \"database\" {{\n  triggers_replace = \"{name}\"\n}}\n")
}

/// How many runs a Stack has had.
fn runs(stack: &Stack) -> u64 {
    stack.status()["lastRun"]["job"].as_str().unwrap().rsplit('-').next().unwrap().parse().unwrap()
}

#[track_caller]
fn is_at(stack: &Stack, reason: &str, commit: &str) -> Status {
    stack.until(&format!("{reason} at {commit}"), |it| it.reason() == reason && it["sources"][0]["commit"] == commit)
}
