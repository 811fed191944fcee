//! Upgrades a cluster from the first release while work is under way. `tests/run upgrade` runs it.
//!
//! The cluster starts with only that release's manifests and image. Its runner's Role stays in the namespace throughout,
//! since upgrading Terrace does not touch the namespaces that hold Stacks.

#![allow(clippy::unwrap_used, clippy::panic, clippy::needless_pass_by_value)]

#[allow(dead_code, unused_imports, reason = "the end-to-end tests use the rest")]
#[path = "../e2e/support/mod.rs"]
mod support;

use support::{manifests::*, modules::*, *};

const RELEASED_IMAGE: &str = "localhost/terrace-released:test";
const TODAYS_IMAGE: &str = "localhost/terrace:test";

#[test]
#[ignore = "needs the test cluster"]
fn work_that_the_release_began_is_finished_once_and_nothing_is_lost() {
    let space = &space_of_the_release();
    let role = space.kubectl(&["get", "role", "terrace-runner", "-o", "json"]);
    assert_eq!(hook_images(), [RELEASED_IMAGE; 2]);

    let rescued = space.stack("rescued", inline(NOISE));
    let (held, plan) = hold_a_plan(space, "held");
    let (outdated, outdated_plan) = hold_a_plan(space, "outdated");
    let idle = apply_from_a_config_map(space);
    rescued.is("Failed");
    let rescued_state = run("terrace-released", &["state", "pull", "rescued", "--namespace", &space.name]);
    let release = start_a_migration(space);
    let states = || [&held, &outdated, &idle].map(|stack| space.state(&stack.state_secret()));
    let (states_before, log_before, web_before) = (states(), space.log(), space.processes_of("web"));
    assert_eq!(runner_image(space, &plan), RELEASED_IMAGE);

    upgrade();

    // The upgrade itself applies nothing, starts nothing again, and replaces no Pod.
    linger();
    assert_eq!(held.is("AwaitingApproval").plan_id(), plan.plan_id());
    release.is("RunningHook");
    assert_eq!((states(), space.log(), space.processes_of("web")), (states_before, log_before, web_before));
    assert_eq!(space.terrace(&["state", "pull", "rescued"]), rescued_state);
    assert_eq!(rescued_state.matches("index_key").count(), 9);

    finish_the_migration(space, &release);
    approve_by_the_old_id(space, &held, &plan);
    approve_a_plan_that_has_changed(space, &outdated, &outdated_plan);
    change_and_delete(space, &held, &release);
    destroy_from_saved_inputs(space, &idle);
    assert_eq!(space.kubectl(&["get", "role", "terrace-runner", "-o", "json"]), role);
}

fn space_of_the_release() -> Space {
    let released =
        std::env::var("TERRACE_RELEASED").expect("this test has a cluster of its own: use `tests/run upgrade`");
    let space = Space::without_namespace("upgrade");
    kubectl(&["create", "namespace", &space.name]);
    space.kubectl(&["apply", "--kustomize", &format!("{released}/manifests/runner")]);
    space
}

fn hook_images() -> Vec<Value> {
    let pods = read("/api/v1/namespaces/terrace-system/pods").unwrap();
    pods["items"].as_array().unwrap().iter().map(|pod| pod["spec"]["containers"][0]["image"].clone()).collect()
}

/// The image that the last run took its binary from.
fn runner_image(space: &Space, status: &Status) -> Value {
    let mut job = space.get("jobs", status["lastRun"]["job"].as_str().unwrap()).unwrap();
    job["spec"]["template"]["spec"]["initContainers"][0]["image"].take()
}

/// The lines of the log that have `word`.
fn logged(space: &Space, word: &str) -> Vec<String> {
    space.log().into_iter().filter(|line| line.contains(word)).collect()
}

/// Creates `NAME-1`, and holds the plan that would replace it by `NAME-2`. The Stack has a hook, and so receipts.
fn hold_a_plan<'a>(space: &'a Space, name: &str) -> (Stack<'a>, Status) {
    let spec = json!({
        "vars": {"name": format!("{name}-1")},
        "hooks": {"afterApply": [space.hook("tell", &format!("echo {name} $TERRACE_ACTION >> /world/log"))]},
        "deletionPolicy": "Destroy",
    });
    let stack = space.stack(name, with(inline(LOGGING), spec));
    stack.is("Applied");
    let plan = stack.edit(json!({"vars": {"name": format!("{name}-2")}})).is("AwaitingApproval");
    (stack, plan)
}

/// The module and the value of its variable are nowhere in the spec, so only the saved inputs can stand in for them.
fn apply_from_a_config_map(space: &Space) -> Stack<'_> {
    space.config_map("module", json!({"main.tf": LOGGING.replace(r#"{ default = "a" }"#, "{}")}));
    space.secret("variables", json!({"name": "idle"}));
    let spec = json!({
        "sources": [{"configMap": {"name": "module"}}],
        "varsFrom": [{"secret": {"name": "variables"}}],
        "deletionPolicy": "Destroy",
    });
    let stack = space.stack("idle", spec);
    stack.is("Applied");
    stack
}

fn start_a_migration(space: &Space) -> Release<'_> {
    let hooks =
        json!({"preUpgrade": [pausing_hook(space, "migrate")], "postUpgrade": [logging_hook(space, "migrated")]});
    let release = space.release("shop", json!({"image": V1, "resources": [deployment("web", idle())], "hooks": hooks}));
    release.runs(V1);
    release.edit(json!({"image": V1_1})).is("RunningHook");
    space.await_file("paused");
    release
}

/// Applies the new manifests over the old, as docs/install.md says, and waits until only today's hook answers.
fn upgrade() {
    kubectl(&["apply", "--kustomize", &format!("{PROJECT}/tests/cluster/overlay")]);
    kubectl(&["rollout", "status", "deployment/terrace", "--namespace=terrace-system", "--timeout=180s"]);
    until_true("the release's Pods to go", || hook_images() == [TODAYS_IMAGE; 2]);
}

fn finish_the_migration(space: &Space, release: &Release) {
    assert_eq!(image_of(space, "web"), V1);
    space.touch("go");
    release.runs(V1_1);
    assert_eq!(image_of(space, "web"), V1_1);
    assert_eq!(logged(space, "migrate"), ["migrate Upgrade 1.0.0>1.1.0", "migrated Upgrade 1.0.0>1.1.0"]);
    assert_eq!(release.history(), ["1.1.0 Upgrade Deployed", "1.0.0 Install Deployed"]);
}

fn approve_by_the_old_id(space: &Space, stack: &Stack, plan: &Status) {
    let lineage = || space.state(&stack.state_secret())["lineage"].take();
    let lineage_before = lineage();
    let applied = stack.approve(plan).is("Applied");
    assert_eq!(runner_image(space, &applied), TODAYS_IMAGE);
    assert_eq!(stack.run_again("Applied")["lastRun"]["result"], "Unchanged");
    assert_eq!(logged(space, "held"), ["create held-1", "held Apply", "destroy held-1", "create held-2", "held Apply"]);
    assert_eq!(lineage(), lineage_before);
}

/// Only the digests that the release stored can tell which variable differs.
fn approve_a_plan_that_has_changed(space: &Space, stack: &Stack, plan: &Status) {
    stack.edit(json!({"approvedPlan": plan.plan_id(), "vars": {"name": "outdated-3"}}));
    stack.is("AwaitingApproval").saying("was not applied").saying("var.name");
    assert_eq!(logged(space, "outdated"), ["create outdated-1", "outdated Apply"]);
}

/// The Stack's old approval is still in its spec, and covers nothing more.
fn change_and_delete(space: &Space, stack: &Stack, release: &Release) {
    release.edit(json!({"image": V2}));
    let plan = stack.edit(json!({"vars": {"name": "held-3"}})).is("AwaitingApproval");
    stack.approve(&plan).is("Applied");
    release.runs(V2);
    assert_eq!(logged(space, "migrate")[2..], ["migrate Upgrade 1.1.0>2.0.0", "migrated Upgrade 1.1.0>2.0.0"]);

    release.delete("background").is_gone();
    stack.delete("background").is_gone();
    until_true("the Deployment to go", || space.get("deployments", "web").is_none());
    let changed_and_destroyed = ["destroy held-2", "create held-3", "held Apply", "destroy held-3", "held Destroy"];
    assert_eq!(logged(space, "held")[5..], changed_and_destroyed);
}

fn destroy_from_saved_inputs(space: &Space, stack: &Stack) {
    // A run of today's would have saved the inputs anew.
    assert_eq!(runner_image(space, &stack.is("Applied")), RELEASED_IMAGE);
    space.kubectl(&["delete", "configmap/module", "secret/variables"]);
    stack.is("Waiting");
    stack.delete("background").is_gone();
    assert_eq!(logged(space, "idle"), ["create idle", "destroy idle"]);
}
