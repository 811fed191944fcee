//! Plans that the policy or a doubt holds back, and what an approval does to them.

use serde_json::{Value, json};

use super::{
    applied,
    runner::{
        Twist,
        cloud::{BUCKET, DATABASE},
    },
};
use crate::world::World;

/// A commit that replaces the database and deletes its backups.
fn upgrade() -> Value {
    json!({DATABASE: {"engine": "17"}, BUCKET: null})
}

/// A Stack with `patch` on its spec, which has planned [`upgrade`].
fn upgrading(patch: &Value) -> World {
    let mut world = applied(patch);
    world.push(&upgrade()).ask_for_run().finish_run();
    world
}

#[test]
fn a_plan_that_destroys_waits_for_approval() {
    let mut world = upgrading(&json!({}));
    world.golden("awaiting-approval").is("AwaitingApproval", "(1 to add, 2 to destroy) is held by the default policy");
    assert_eq!(world.cloud().real[DATABASE]["engine"], "16");
    world.approve().golden("approved").has_jobs(&["1", "2", "3"]);
    assert_eq!(world.finish_run().is("Applied", "has 1 resource.").cloud().real[DATABASE]["engine"], "17");
}

#[test]
fn an_approval_does_not_cover_a_commit_that_came_after_it() {
    let mut world = upgrading(&json!({}));
    world.approve().push(&json!({DATABASE: {"port": 6543}})).finish_run().golden("approval-outdated");
    assert_eq!(world.is("AwaitingApproval", "was not applied. The plan").cloud().real[DATABASE]["engine"], "16");
    world.approve().finish_run().is("Applied", "");
}

#[test]
fn a_value_that_differs_in_every_plan_defeats_an_approval_until_it_is_called_volatile() {
    let mut world = upgrading(&json!({}));
    world.push(&json!({DATABASE: {"password": "uuid()"}})).ask_for_run().finish_run();
    world.approve().finish_run().golden("approval-of-a-volatile-plan");
    world.is("AwaitingApproval", "password differs every time");
    world.edit(&json!({"policy": {"volatile": [{"addresses": [DATABASE], "attributes": ["password"]}]}}));
    world.finish_run().approve().finish_run().is("Applied", "");
}

#[test]
fn a_plan_that_is_denied_cannot_be_approved() {
    let rule = json!({"actions": ["delete", "replace"], "types": ["aws_db_instance"], "then": "Deny"});
    let mut world = upgrading(&json!({"policy": {"rules": [rule]}}));
    world.is("Denied", "").approve().finish_run().golden("denied-despite-approval");
    assert_eq!(world.is("Denied", "denied by spec.policy.rules[0]").cloud().real[DATABASE]["engine"], "16");
}

#[test]
fn a_plan_that_destroys_too_much_asks_although_a_rule_allows_it() {
    let mut world = upgrading(&json!({"policy": {"maxDestroy": 1, "rules": [{"then": "Allow"}]}}));
    world.golden("held-by-max-destroy").is("AwaitingApproval", "spec.policy.maxDestroy (2 is more than 1)");
}

#[test]
fn a_state_that_is_lost_is_not_filled_again_without_approval() {
    let mut world = applied(&json!({}));
    world.cloud().lose_state();
    world.wait_until_due().finish_run().golden("held-by-state-in-doubt");
    world.is("AwaitingApproval", "a doubt about the state (it was emptied or replaced");
}

#[test]
fn a_plan_that_is_held_does_not_hide_the_apply_that_failed_before_it() {
    let mut world = applied(&json!({}));
    world.push(&json!({DATABASE: {"port": 6543}, BUCKET: {"versions": 2}}));
    world.ask_for_run().finish_run_with(Twist::ApplyFailsAt(BUCKET)).is("Retrying", "It failed half way");
    world.push(&upgrade()).wait_until_due().finish_run().golden("awaiting-approval-after-a-failed-apply");
    world.is("AwaitingApproval", "-2) failed half way, and the outputs are from before it");
}

#[test]
fn a_destroy_by_mode_asks_first_and_then_stays_done() {
    let mut world = applied(&json!({}));
    world.edit(&json!({"mode": "Destroy"})).finish_run().is("AwaitingApproval", "2 to destroy");
    world.approve().finish_run().golden("destroyed-by-mode").is("Destroyed", "Every resource is destroyed.");
    assert!(world.wait(86_400).has_jobs(&["2", "3"]).cloud().real.is_empty());
}
