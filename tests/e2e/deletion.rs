//! Every way to delete a Stack, and its namespace.

use crate::support::{modules::*, *};

fn nothing_is_left(space: &Space) {
    until("all of the Stack's objects to go", || {
        let left: Vec<String> =
            ["secrets", "configmaps", "leases"].iter().flat_map(|resource| space.names(resource)).collect();
        if left.iter().all(|name| !name.contains("app")) { Ok(()) } else { Err(left.join(" ")) }
    });
    assert_eq!(space.things(), [""; 0]);
}

/// Deletes a settled Stack and one in mid-apply, with each policy.
fn only_the_policy_decides(cascade: &str) {
    for (policy, in_mid_apply) in [("Orphan", false), ("Orphan", true), ("Destroy", false), ("Destroy", true)] {
        let space = Space::with_world(&format!("{cascade}-{policy}-{in_mid_apply}"));
        let stack = space.stack("app", with(inline(PAUSING), json!({"deletionPolicy": policy})));
        space.await_file("paused");
        if !in_mid_apply {
            space.touch("go");
            stack.is("Applied");
        }
        stack.delete(cascade);
        let stopped = in_mid_apply && cascade == "foreground";
        if in_mid_apply && !stopped {
            linger();
            assert_eq!((stack.status().reason(), space.names("pods").len()), ("Running", 1));
            space.touch("go");
        }
        stack.is_gone();
        assert_eq!(space.log(), ["paused"]);
        if policy == "Destroy" {
            nothing_is_left(&space);
        } else {
            assert_eq!(space.things(), if stopped { &["first"][..] } else { &["first", "second"] });
            assert_eq!((stack.things_in_state(), stack.is_locked()), (space.things(), false));
        }
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn a_background_deletion_lets_an_apply_finish() {
    only_the_policy_decides("background");
}

#[test]
#[ignore = "needs the test cluster"]
fn a_foreground_deletion_stops_an_apply_gracefully() {
    only_the_policy_decides("foreground");
}

#[test]
#[ignore = "needs the test cluster"]
fn an_orphaning_deletion_does_not_stop_a_destroy() {
    only_the_policy_decides("orphan");
}

#[test]
#[ignore = "needs the test cluster"]
fn a_destroy_needs_its_credentials_and_the_policy_but_not_its_sources() {
    let space = Space::with_world("saved-inputs");
    space.config_map("module", json!({"main.tf": format!("{THINGS}variable \"password\" {{\n validation {{\n condition = var.password == file(\"/world/password\")\n error_message = \"Wrong.\"\n }}\n}}")}));
    space.config_map("names", json!({"unused": "x"}));
    space.secret("cloud", json!({"TOKEN": "some-token"}));
    let rotate = |password: &str| {
        std::fs::write(space.world("password"), password).unwrap();
        space.secret("values", json!({"password": password}));
    };
    rotate("first-password");
    let stack = space.stack(
        "app",
        json!({
            "sources": [{"configMap": {"name": "module"}}],
            "varsFrom": [{"secret": {"name": "values"}}, {"configMap": {"name": "names"}}],
            "runner": {"envFrom": [{"secretRef": {"name": "cloud"}}]},
            "outputs": [{"secretName": "app-extra"}],
            "policy": {"rules": [{"actions": ["delete"], "then": "Ask"}]},
            "deletionPolicy": "Destroy",
        }),
    );
    stack.is("Applied");
    space.kubectl(&["delete", "configmap/module", "configmap/names", "secret/cloud"]);
    rotate("second-password");
    stack.delete("background").says("Waiting", "Secret cloud does not exist");
    space.secret("cloud", json!({"TOKEN": "some-token"}));
    let held = stack.is("AwaitingApproval").saying("spec.policy.rules[0]");
    assert_eq!(space.things(), ["a"]);
    stack.approve(&held).is_gone();
    nothing_is_left(&space);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_destroy_ends_only_with_an_empty_state() {
    for engine in ENGINES {
        let space = Space::with_world(&format!("leftovers-{engine}"));
        let spec = json!({"engine": {"name": engine}, "vars": {"names": ["a", "b"]}, "deletionPolicy": "Destroy"});
        let stack = space.stack("app", with(inline(THINGS), spec));
        stack.is("Applied");
        let target = json!([{"name": "TF_CLI_ARGS_plan", "value": "-target='local_file.thing[\"a\"]'"}]);
        stack.edit(json!({"runner": {"env": target}, "suspend": true})).delete("background").is("Suspended");
        stack.edit(json!({"suspend": false})).is("Failed").saying("left 1 resource in the state");
        // What has vanished leaves a plan without changes, and a state that still lists it.
        space.remove("b.thing");
        stack.edit(json!({"runner": {"env": null}})).is_gone();
        nothing_is_left(&space);
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn a_namesake_does_not_destroy_an_orphaned_state_that_it_never_named() {
    let space = Space::with_world("namesake");
    let orphaned = space.stack("app", inline(LOGGING));
    orphaned.is("Applied");
    orphaned.delete("background").is_gone();
    let namesake =
        space.stack("app", with(inline(LOGGING), json!({"workspace": "other", "deletionPolicy": "Destroy"})));
    namesake.is("AwaitingApproval");
    namesake.delete("background").says("AwaitingApproval", "no resource changes");
    assert_eq!(space.log(), ["create a"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_stack_that_never_applied_goes_without_a_destroy() {
    let space = Space::with_world("never-applied");
    let destroying = |spec| with(spec, json!({"deletionPolicy": "Destroy"}));
    let waiting = space.stack("app-waiting", destroying(json!({"sources": [{"configMap": {"name": "absent"}}]})));
    let broken = space.stack("app-broken", destroying(inline("output \"o\" { value = var.absent }")));
    waiting.is("Waiting");
    broken.is("Failed");
    waiting.delete("background");
    broken.delete("background").is_gone();
    waiting.is_gone();
    nothing_is_left(&space);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_namespace_is_kept_while_it_holds_a_stack_or_an_orphaned_state() {
    let space = Space::with_world("guarded-namespace");
    let delete = |options: &str| space.try_kubectl(&["delete", "namespace", &space.name, options], "");
    let refusal = |words: &str| {
        until(words, || delete("--dry-run=server").err().filter(|said| said.contains(words)).ok_or_else(String::new))
    };
    let stack = space.stack("app", inline(LOGGING));
    stack.is("Applied");
    assert!(refusal("\"app\"").contains("terrace.dev/allow-deletion=true"));
    stack.delete("background").is_gone();
    refusal("holds the state of the Stack \"app\"");

    let stack = space.stack("app", with(inline(LOGGING), json!({"deletionPolicy": "Destroy"})));
    assert_eq!(stack.is("Applied")["lastRun"]["result"], "Unchanged");
    space.kubectl(&["annotate", "namespace", &space.name, "terrace.dev/allow-deletion=true"]);
    delete("--wait=false").unwrap();
    stack.says("Failed", "no destroy can start in it. Set spec.deletionPolicy to Orphan");
    stack.edit(json!({"deletionPolicy": "Orphan"})).is_gone();
    assert_eq!(space.log(), ["create a"]);
}
