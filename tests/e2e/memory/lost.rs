//! A Stack whose record and state are lost together, and one whose record a later Terrace has written.

use super::refusal;
use crate::support::{modules::*, *};

const DOUBT: &str = "it is empty and the record is gone";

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
