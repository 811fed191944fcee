//! A Stack whose state is lost, in a run or together with the record, and one whose record a later Terrace has written.

use std::{fs, process::Command};

use rustix::fs::{Mode, OFlags};

use super::refusal;
use crate::support::{modules::*, *};

const DOUBT: &str = "it is empty and the record is gone";
const EMPTIED: &str = "it was emptied or replaced, and has 0 resources where the last had 1";

fn lose_both(space: &Space, stack: &Stack) {
    space.kubectl(&["delete", &format!("secret/{}", stack.state_secret()), "configmap/db-terrace-record"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn with_the_state_and_the_record_gone_nothing_is_created_again_unasked() {
    let space = Space::with_world("both-lost");
    let stack = space.stack("db", inline(LOGGING));
    stack.is("Applied");
    lose_both(&space, &stack);
    stack.says("AwaitingApproval", DOUBT);
    stack.run_again("AwaitingApproval").saying(DOUBT);

    // A new Stack has no status to tell of the old one, and only the Secrets are left to.
    stack.delete("background").is_gone();
    lose_both(&space, &stack);
    let stack = space.stack("db", inline(LOGGING));
    let held = stack.says("AwaitingApproval", DOUBT);
    assert_eq!(space.log(), ["create a"]);
    stack.approve(&held).is("Applied");
    assert_eq!(space.log(), ["create a", "create a"]);

    assert!(refusal(&space, &["forget", "stack/db", "--yes"]).contains("Delete the Stack first"));
    stack.delete("background").is_gone();
    space.terrace(&["forget", "stack/db", "--yes"]);
    assert_eq!(
        (space.names("secrets"), space.get("configmaps", "db-terrace-record")),
        (vec![stack.state_secret()], None)
    );
    space.kubectl(&["delete", "secret", &stack.state_secret()]);
    space.stack("db", inline(LOGGING)).is("Applied");
}

#[test]
#[ignore = "needs the test cluster"]
fn with_the_state_and_the_record_gone_a_deletion_does_not_claim_to_have_destroyed() {
    let space = Space::with_world("both-lost-destroy");
    let stack = space.stack("db", with(inline(LOGGING), json!({"deletionPolicy": "Destroy"})));
    stack.is("Applied");
    stack.edit(json!({"suspend": true})).is("Suspended");
    lose_both(&space, &stack);
    stack.delete("background").edit(json!({"suspend": false}));
    let held = stack.says("AwaitingApproval", DOUBT);
    assert_eq!(space.log(), ["create a"]);
    stack.approve(&held).is_gone();
}

#[test]
#[ignore = "needs the test cluster"]
fn a_run_whose_record_is_deleted_while_it_waits_for_a_hook_goes_on() {
    let space = Space::with_world("lost-at-the-gate");
    let hooks = json!({"hooks": {"beforeApply": [manifests::pausing_hook(&space, "backup")]}});
    let stack = space.stack("app", with(inline(THINGS), hooks));
    space.await_file("paused");
    space.kubectl(&["delete", "configmap", "app-terrace-record"]);
    space.touch("go");
    stack.is("Applied");
    assert_eq!((space.log().len(), space.things()), (1, vec!["a".into()]));
}

#[test]
#[ignore = "needs the test cluster"]
fn a_state_that_is_deleted_between_the_plan_and_the_apply_raises_a_doubt() {
    let space = Space::with_world("lost-at-gate");
    let module = format!("{LOGGING}\nvariable \"size\" {{ default = 1 }}\noutput \"size\" {{ value = var.size }}");
    let stack = space.stack("db", inline(&module));
    stack.is("Applied");
    let pause = space.hook("pause", "touch /world/paused; until [ -e /world/go ]; do sleep 0.2; done");
    stack.edit(json!({"vars": {"size": 2}, "hooks": {"beforeApply": [pause]}}));
    space.await_file("paused");
    space.kubectl(&["delete", "secret", &stack.state_secret()]);
    space.touch("go");
    stack.says("AwaitingApproval", EMPTIED);
    assert_eq!(space.log(), ["create a"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_state_that_is_deleted_during_a_plan_without_changes_raises_a_doubt() {
    let space = Space::with_world("lost-in-plan");
    let path = space.world("read");
    space.touch("read");
    let module = format!("{LOGGING}\ndata \"local_file\" \"read\" {{ filename = \"/world/read\" }}");
    let stack = space.stack("db", inline(&module));
    stack.is("Applied");

    // The plan has read the state by the time that it opens this pipe, and goes on once the pipe is closed.
    fs::remove_file(&path).unwrap();
    try_run(Command::new("mkfifo").args(["-m", "666"]).arg(&path), "").unwrap();
    stack.annotate("terrace.dev/run", "again");
    let without_waiting = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let pipe = until("the plan to read the pipe", || {
        rustix::fs::open(&path, without_waiting, Mode::empty()).map_err(|error| error.to_string())
    });
    space.kubectl(&["delete", "secret", &stack.state_secret()]);
    fs::remove_file(&path).unwrap();
    space.touch("read");
    drop(pipe);
    stack.says("AwaitingApproval", EMPTIED);
    assert_eq!(space.log(), ["create a"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_run_keeps_what_a_later_terrace_has_put_into_the_record_and_an_old_trigger_starts_none() {
    let space = Space::new("later-fields");
    let stack = space.stack("db", inline(VALUE));
    stack.is("Applied");
    let stored = || space.get("configmaps", "db-terrace-record").unwrap()["data"].take();
    let record = || serde_json::from_str::<Value>(stored()["record.json"].as_str().unwrap()).unwrap();
    let later = with(record(), json!({"addedLater": {"x": 1}, "state": {"addedLater": 2}}));
    let patch = json!({"data": {"record.json": later.to_string(), "added-later": "3"}});
    space.kubectl(&["patch", "configmap", "db-terrace-record", "-p", &patch.to_string()]);

    for value in ["one", "two"] {
        stack.after(|| _ = stack.annotate("terrace.dev/run", value), "Applied");
    }
    let kept = [record()["addedLater"].take(), record()["state"]["addedLater"].take(), stored()["added-later"].take()];
    assert_eq!(kept, [json!({"x": 1}), json!(2), json!("3")]);

    let runs = record()["sequence"].take();
    stack.annotate("terrace.dev/run", "one");
    linger();
    stack.kubectl("annotate", &["terrace.dev/run-"]);
    linger();
    assert_eq!((record()["sequence"].take(), stack.status().reason()), (runs, "Applied"));
}
