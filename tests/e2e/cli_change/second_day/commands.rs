//! `terrace exec` and the state commands, for someone who has no cloud credentials.

use super::{Backend, account, advised_id, log_groups, own_name, results};
use crate::{
    cli_change::{Ran, Terminal, piped, save, terrace},
    support::{modules::*, *},
};

const PASSWORD: &str = "made-up-password-4711";

/// Runs a line that the policy holds, and then again with the approval that it asks for.
fn approved(space: &Space, command: &str, rest: &str, words: &str) -> Ran {
    let id = advised_id(&terrace(space, &format!("{command} {rest}")).ends(3, words).stderr);
    terrace(space, &format!("{command} --yes --plan {id} {rest}")).ends(0, "")
}

fn a_state_is_mended(backend: Backend) {
    let (space, aws, spec) = account("exec", backend);
    let stack = space.stack("app", with(inline(&log_groups(&[("main", 7)])), spec));
    stack.is("Applied");
    let group = "aws_cloudwatch_log_group.main";
    let first = terrace(&space, "state pull app").json();
    assert_eq!(first["resources"][0]["type"], "aws_cloudwatch_log_group");
    terrace(&space, "exec app -- state show aws_cloudwatch_log_group.other").ends(1, "No instance found");

    approved(&space, "exec app", &format!("-- state rm {group}"), "forget").saying("--replaced=app-terrace-replaced-");
    assert_eq!(terrace(&space, "state pull app --replaced").json()["resources"], first["resources"]);
    // The plan that follows would create the group a second time.
    stack.says("AwaitingApproval", "the edit of the state");
    terrace(&space, &format!("exec app -- import {group} main")).ends(0, "Import successful");
    let status = stack.is("Applied");
    assert_eq!((aws.retention("main"), &status["resourceCount"]), (json!(7), &json!(1)));

    let history = status["history"].as_array().unwrap();
    let removal =
        history.iter().find(|it| it["request"] == format!("exec state rm {group}") && it["result"] == "Executed");
    assert_eq!(removal.unwrap_or_else(|| panic!("{history:#?}"))["approvedBy"], own_name());
}

#[test]
#[ignore = "needs the test cluster"]
fn a_resource_is_forgotten_and_imported_on_s3() {
    a_state_is_mended(Backend::S3);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_resource_is_forgotten_and_imported_in_a_secret() {
    a_state_is_mended(Backend::Default);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_state_is_pushed_and_unlocked_on_s3() {
    let (space, aws, spec) = account("push", Backend::S3);
    let stack = space.stack("app", with(inline(&log_groups(&[("a", 7), ("b", 7)])), spec));
    stack.is("Applied");
    let mut state = terrace(&space, "state pull app").json();
    state["resources"].as_array_mut().unwrap().pop();
    state["serial"] = (state["serial"].as_u64().unwrap() + 1).into();
    save(&space, "smaller.json", &state.to_string());
    // The approval of one file is none of another that has the same resources.
    let id = advised_id(&terrace(&space, "state push app smaller.json").ends(3, "forget").stderr);
    state["outputs"] = json!({"url": {"value": "elsewhere", "type": "string"}});
    save(&space, "other.json", &state.to_string());
    terrace(&space, &format!("state push app --yes --plan {id} other.json")).ends(3, "change the output url");
    approved(&space, "state push app", "smaller.json", "aws_cloudwatch_log_group.b").saying("now has the state");
    stack.is("AwaitingApproval");

    let whole = terrace(&space, "state pull app --replaced").ends(0, "").stdout;
    piped(&space, "state push app -", &whole).ends(1, "it is older than the present state").saying("--force");
    piped(&space, "state push app - --force", &whole).ends(0, "now has the state");
    assert_eq!(stack.is("Applied")["resourceCount"], 2);

    let lock = json!({"ID": "made-up-lock", "Operation": "OperationTypeApply", "Who": "ada@laptop", "Created": "2026-01-01T00:00:00Z"});
    std::fs::write(space.world("lock"), lock.to_string()).unwrap();
    aws.cli(&format!(
        "s3api put-object --bucket states --key app.tfstate.tflock --body {}",
        space.world("lock").display()
    ));
    stack.trigger().until("the lock", |it| it.message().contains("ada@laptop"));
    terrace(&space, "unlock app").ends(1, "--yes --lock made-up-lock");
    terrace(&space, "unlock app --yes --lock made-up-lock").ends(0, "The lock is released.");
    assert_eq!(aws.cli("s3api list-objects-v2 --bucket states --query Contents[].Key"), json!(["app.tfstate"]));
    stack.is("Applied");
}

#[test]
#[ignore = "needs the test cluster"]
fn a_command_obeys_the_policy_and_its_output_reaches_no_log() {
    let space = Space::new("exec-policy");
    let module = format!(
        "{VALUE}output \"password\" {{\nvalue = \"{PASSWORD}\"\nsensitive = true\n}}\n\
         resource \"terraform_data\" \"kept\" {{}}"
    );
    space.config_map("module", json!({"main.tf": module}));
    let rules = json!([{"actions": ["forget"], "addresses": ["terraform_data.kept"], "then": "Deny"}]);
    let stack = space.stack("app", json!({"sources": [{"configMap": {"name": "module"}}], "policy": {"rules": rules}}));
    stack.is("Applied");

    assert_eq!(terrace(&space, "exec app -- output -raw password").ends(0, "").stdout, PASSWORD);
    let logs = until("the logs", || space.try_kubectl(&["logs", "-l", "terrace.dev/stack=app", "--tail=-1"], ""));
    let kept = terrace(&space, "logs app --run 2").ends(0, "Running `output -raw password`").stdout;
    assert!(!format!("{logs}{kept}{}", *stack.status()).contains(PASSWORD));
    until_true("the command's Secrets to go", || {
        space.kubectl(&["get", "secrets", "-l", "terrace.dev/role in (command, reply)", "-o", "name"]).is_empty()
    });

    terrace(&space, "exec app -- apply -auto-approve").ends(1, "only these commands can be run");
    terrace(&space, "exec app -- state rm terraform_data.kept").ends(1, "denied");
    // A move would take the resource out from under the rule.
    let moved = terrace(&space, "exec app -- state mv terraform_data.kept terraform_data.free");
    assert_ne!(moved.code, 0, "{moved:#?}");
    // A push to this backend needs no run, so only the person's own answer can stop it.
    let mut state = terrace(&space, "state pull app").json();
    state["resources"].as_array_mut().unwrap().retain(|resource| resource["name"] != "kept");
    state["serial"] = 100.into();
    save(&space, "smaller.json", &state.to_string());
    Terminal::open(&space, "state push app smaller.json").asks("forget terraform_data.kept").types("n\n").ends(1, "");
    Terminal::open(&space, "exec app -- state rm terraform_data.main")
        .asks("forget")
        .types("n\n")
        .ends(1, "Nothing was");
    let status = stack.is("Applied");
    assert_eq!(status["resourceCount"], 2);
    assert!(results(&status).contains(&"Denied"), "{:?}", results(&status));
}

#[test]
#[ignore = "needs the test cluster"]
fn a_command_waits_for_the_apply_that_runs() {
    let space = Space::with_world("exec-waits");
    let stack = space.stack("app", inline(PAUSING));
    space.await_file("paused");
    std::thread::scope(|scope| {
        let listing = scope.spawn(|| terrace(&space, "exec app -- state list"));
        linger();
        assert!(!listing.is_finished());
        space.touch("go");
        listing.join().unwrap().ends(0, "local_file.second");
    });
    assert_eq!(results(&stack.until("both runs", |it| it["history"][1].is_object())), ["Executed", "Applied"]);
}
