//! `policy.checks`. A story's check objects to a plan whose JSON has the check's last argument in it.

use serde_json::{Value, json};

use super::{
    applied, hook,
    runner::{
        Twist,
        cloud::{BUCKET, DATABASE},
    },
    stack,
};

fn against(word: &str, then: Option<&str>) -> Value {
    let check = json!({"name": format!("no-{word}"), "command": ["grep", word]});
    crate::world::with(check, &json!({"then": then}))
}

#[test]
fn what_the_strictest_check_has_printed_is_the_reason() {
    let checks = [against("large", Some("Allow")), against("public", Some("Ask")), against("huge", None)];
    let mut world = applied(&json!({"policy": {"checks": checks}}));
    world.edit(&json!({"vars": {"size": "large"}})).finish_run().is("Applied", "The check no-large has a remark");

    world.push(&json!({BUCKET: {"acl": "public"}})).edit(&json!({"vars": {"size": "huge"}})).finish_run();
    world.is("Denied", "denied by the check no-huge (FAIL - no huge 1 test, 1 failure)").golden("denied-by-a-check");
    assert_eq!(world.status()["plan"]["objections"].as_array().unwrap().len(), 3);
    world.approve().finish_run().is("Denied", "");

    world.edit(&json!({"vars": {"size": "small"}})).finish_run().is("AwaitingApproval", "the check no-public (FAIL");
    world.approve().finish_run().is("Applied", "");
    // A plan without changes is not checked, although it has the word in it.
    world.wait_until_due().finish_run_with(Twist::CheckIsMissing).is("Applied", "");
}

#[test]
fn a_check_that_cannot_run_passes_nothing() {
    let mut world = stack(&json!({"policy": {"checks": [against("huge", Some("Allow"))]}}));
    world.finish_run_with(Twist::CheckIsMissing).is("Failed", "no `grep`");
    assert!(world.cloud().real.is_empty());
}

#[test]
fn a_check_sees_what_a_command_would_do() {
    let mut world = applied(&json!({"policy": {"rules": [{"then": "Allow"}], "checks": [against("forget", None)]}}));
    world.exec(&format!("state rm {DATABASE}")).finish_run().replies("Denied", "the check no-forget");
}

#[test]
fn a_bad_check_is_refused_by_its_path() {
    for (checks, words) in [
        (json!([{"name": "a", "command": []}]), "spec.policy.checks[0].command"),
        (json!([against("a", None), against("a", None)]), "spec.policy.checks[0].name: listed twice"),
    ] {
        stack(&json!({"policy": {"checks": checks}})).is("InvalidSpec", words);
    }
}

#[test]
fn a_hook_is_told_the_commit() {
    let mut world = stack(&json!({"hooks": {"afterApply": [hook("tell")]}}));
    world.push(&json!({})).finish_run().settle();
    let told = &world.job("1-a0")["spec"]["template"]["spec"]["containers"][0]["env"];
    assert!(told.as_array().unwrap().contains(&json!({"name": "TERRACE_COMMIT", "value": "commit-1"})));
}
