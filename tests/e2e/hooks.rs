//! The Jobs and the waits around an apply.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::{modules::*, *};

const AFTER: &str = "echo after $TERRACE_ACTION $TERRACE_RESULT >> /world/log";

#[test]
#[ignore = "needs the test cluster"]
fn hooks_and_waits_wrap_an_apply_and_a_destroy_in_order() {
    let space = Space::with_world("hooks");
    let before = [space.hook("one", "sleep 1; echo one >> /world/log"), space.hook("two", "echo two >> /world/log")];
    let stack = space.stack(
        "app",
        with(
            inline(LOGGING),
            json!({
                "hooks": {"beforeApply": before, "afterApply": [space.hook("tell", AFTER)]},
                "waitFor": [{"apiVersion": "apps/v1", "kind": "Deployment", "name": "proxy"}],
                "deletionPolicy": "Destroy",
            }),
        ),
    );
    stack.says("Waiting", "Deployment proxy to be healthy: it does not exist");
    assert_eq!(space.log(), ["one", "two"]);
    space.kubectl(&["create", "deployment", "proxy", "--image=localhost/busybox:1.0.0", "--", "sleep", "600"]);
    stack.is("Applied");
    let applied = ["one", "two", "create a", "after Apply Succeeded"];
    assert_eq!(space.log(), applied);

    // Neither Jobs that vanish, nor a plan without changes, nor one that is held, runs a hook.
    space.kubectl(&["delete", "jobs", "--all"]);
    stack.run_again("Applied");
    stack.edit(json!({"vars": {"name": "b"}})).is("AwaitingApproval");
    assert_eq!(space.log(), applied);

    stack.delete("background").is_gone();
    assert_eq!(space.log()[4..], ["one", "two", "destroy a", "after Destroy Succeeded"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn after_hooks_are_told_of_every_failure_and_their_own_is_shown() {
    let space = Space::with_world("failing-hooks");
    let hooks = json!({
        "beforeApply": [space.hook("backup", "echo backup >> /world/log; [ -e /world/space ] || exit 3")],
        "afterApply": [space.hook("broken", "exit 4"), space.hook("tell", AFTER)],
    });
    let stack = space.stack("app", with(inline(LOGGING), json!({"hooks": hooks, "retry": {"maxAttempts": 1}})));
    stack.is("Failed").saying("beforeApply hook backup").saying("exited with code 3");
    assert_eq!(space.log(), ["backup", "after Apply NotApplied"]);

    space.touch("space");
    space.touch("fail");
    stack.run_again("Failed").saying("local-exec provisioner error").saying("afterApply hook broken");
    assert_eq!(space.log()[2..], ["backup", "create a", "after Apply Failed"]);

    let unlisted = json!({"waitFor": [{"apiVersion": "example.com/v1", "kind": "Widget", "name": "w"}]});
    stack.edit(unlisted).is("InvalidSpec").saying("spec.waitFor[0].kind");
}

#[test]
#[ignore = "needs the test cluster"]
fn after_hooks_are_paid_once_when_the_stack_is_deleted_in_mid_apply() {
    for (cascade, told) in [("orphan", "after Apply Succeeded"), ("foreground", "after Apply Failed")] {
        let space = Space::with_world(&format!("hooks-{cascade}"));
        let hooks = json!({"beforeApply": [space.hook("one", "echo one >> /world/log")], "afterApply": [space.hook("tell", AFTER)]});
        let stack = space.stack("app", with(inline(PAUSING), json!({"hooks": hooks})));
        space.await_file("paused");
        stack.delete(cascade);
        if cascade == "orphan" {
            until_true("the Jobs to be orphaned", || {
                space.list("jobs").iter().all(|job| job["metadata"]["ownerReferences"].is_null())
            });
            space.touch("go");
        }
        stack.is_gone();
        assert_eq!(space.log(), ["one", "paused", told]);
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn the_last_run_of_an_orphaned_stack_applies_nothing_and_repeats_no_hook() {
    for cascade in ["background", "foreground", "orphan"] {
        let space = Space::with_world(&format!("last-run-{cascade}"));
        let spec = json!({
            "hooks": {"afterApply": [space.hook("tell", AFTER)]},
            "policy": {"rules": [{"then": "Allow"}]},
            "drift": "Correct",
        });
        let stack = space.stack("app", with(inline(THINGS), spec));
        stack.is("Applied");
        let record = || space.get("configmaps", "app-terrace-record").unwrap()["data"].clone();
        let record_before = record();
        // Any other run would now create the thing again.
        space.remove("a.thing");
        stack.delete(cascade).is_gone();
        assert_ne!(record(), record_before, "{cascade}");
        assert_eq!(space.things(), [""; 0], "{cascade}");
        assert_eq!(space.log(), ["after Apply Succeeded"], "{cascade}");
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn a_hook_that_has_no_receipt_when_its_stack_is_deleted_runs_once() {
    for cascade in ["background", "foreground"] {
        let space = Space::with_world(&format!("no-receipt-{cascade}"));
        space.kubectl(&["create", "quota", "no-receipts", "--hard=count/controllerrevisions.apps=0"]);
        until_true("the quota", || space.get("resourcequotas", "no-receipts").unwrap()["status"]["used"].is_object());
        let hook = space.hook("tell", &format!("{AFTER}; until [ -e /world/go ]; do sleep 0.2; done"));
        let stack = space.stack("app", with(inline(THINGS), json!({"hooks": {"afterApply": [hook]}})));
        let hook_job = || space.list("jobs").into_iter().find(|job| job["spec"]["suspend"] == true);
        until_true("the hook's Job", || hook_job().is_some());
        let first = hook_job().unwrap()["metadata"]["uid"].clone();
        stack.delete(cascade);
        if cascade == "foreground" {
            until_true("the Job to be made again", || hook_job().is_some_and(|job| job["metadata"]["uid"] != first));
        }
        stack.says("Running", "The afterApply hook tell");
        space.kubectl(&["delete", "quota", "no-receipts"]);
        if cascade == "background" {
            stack.says("Running", "-a0r) is running");
        }
        space.touch("go");
        stack.is_gone();
        assert_eq!(space.log(), ["after Apply Succeeded"], "{cascade}");
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn a_foreground_deletion_loses_no_hook_that_a_destroy_is_owed() {
    let space = Space::with_world("hooks-destroyed");
    // The second hook has not started when the deletion comes.
    let hold = "[ $TERRACE_ACTION = Apply ] || [ -e /world/paused ] || { touch /world/paused; sleep 600; }";
    let hooks = json!({"afterApply": [space.hook("hold", hold), space.hook("tell", AFTER)]});
    let module = inline(r#"resource "terraform_data" "main" {}"#);
    let stack = space.stack("app", with(module, json!({"hooks": hooks, "policy": {"rules": [{"then": "Allow"}]}})));
    stack.is("Applied");
    stack.edit(json!({"mode": "Destroy"}));
    space.await_file("paused");
    stack.delete("foreground");
    stack.is_gone();
    assert_eq!(space.log(), ["after Apply Succeeded", "after Destroy Succeeded"]);
    until_true("the record to go", || {
        space.list("configmaps").iter().all(|map| map["metadata"]["name"] != "app-terrace-record")
    });
}

#[test]
#[ignore = "needs the test cluster"]
fn the_example_with_a_policy_and_hooks_applies() {
    let space = Space::new("guarded");
    space.kubectl(&["apply", "-f", &format!("{PROJECT}/examples/guarded.yaml")]);
    let stack = Stack::existing(&space, "guarded");
    stack.is("Applied");
    stack.edit(json!({"vars": {"region": "south"}})).is("Denied");
}

#[test]
#[ignore = "needs the test cluster"]
fn after_a_long_hook_the_apply_has_a_fresh_token_but_never_other_changes() {
    let space = Space::with_world("stale-token");
    let module = |name: &str, input: &str| {
        format!(
            r#"data "local_file" "token" {{ filename = "/world/{name}" }}
            resource "terraform_data" "main" {{
              input = {input}
              provisioner "local-exec" {{ command = "echo {name} ${{data.local_file.token.content}} >> /world/log" }}
            }}"#
        )
    };
    // The token is part of the second Stack's changes, so a new plan is not the one that was allowed.
    let stacks = [("same", "1"), ("other", "data.local_file.token.content")].map(|(name, input)| {
        fs::write(space.world(name), "old").unwrap();
        fs::set_permissions(space.world(name), fs::Permissions::from_mode(0o666)).unwrap();
        let hook = space.hook("slow", &format!("printf new > /world/{name}; sleep 30"));
        space.stack(name, with(inline(&module(name, input)), json!({"hooks": {"beforeApply": [hook]}})))
    });
    for stack in &stacks {
        stack.is("Applied");
    }
    let mut log = space.log();
    log.sort();
    assert_eq!(log, ["other old", "same new"]);
}
