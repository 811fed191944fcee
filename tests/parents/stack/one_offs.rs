//! `terrace replan` and `terrace cancel`.

use serde_json::{Value, json};
use terrace::names::{self, REPLAN_ANNOTATION};
use terrace_core::api::signature::Deed;

use super::{
    applied, hook,
    runner::{
        Point, Twist,
        cloud::{BUCKET, DATABASE},
    },
};
use crate::world::World;

impl World {
    fn replan(&mut self, options: &Value) -> &mut Self {
        self.ask(REPLAN_ANNOTATION, options)
    }

    pub fn cancel(&mut self, job: &str) -> &mut Self {
        self.sign(Deed::Cancellation, &self.job_name(job), "bob")
    }
}

fn allowing_all() -> World {
    applied(&json!({"policy": {"rules": [{"then": "Allow"}]}}))
}

#[test]
fn a_replacement_asks_whatever_the_policy_allows_and_is_applied_once() {
    let mut world = allowing_all();
    world.replan(&json!({"replace": [DATABASE]})).golden("replan-requested");
    let request = world.parent["metadata"]["annotations"][REPLAN_ANNOTATION].clone();
    world.finish_run().is("AwaitingApproval", "the request for `replan --replace=aws_db_instance.main`");
    world.is("AwaitingApproval", "`terrace cancel database -n prod` withdraws").golden("replan-held");
    // Its options last through checks and retries.
    let id = world.status()["plan"]["id"].clone();
    world.wait_until_due().finish_run().ask_for_run().finish_run().is("AwaitingApproval", id.as_str().unwrap());

    world.approve_as("bob").finish_run().golden("replan-applied");
    world.has_entry(&json!({"result": "Applied", "requestedBy": "ada", "approvedBy": "bob"}));
    world.finish_run().is("Applied", "");
    // A second replan takes the annotation, and then GitOps puts the first one back, with its approval.
    world.replan(&json!({"withdraw": true})).finish_run().annotate(REPLAN_ANNOTATION, request.as_str().unwrap());
    world.is("Applied", "").golden("replan-replayed").ask_for_run().finish_run().is("Applied", "");
    assert_eq!(world.history(), ["5 Applied", "4 Held", "1 Applied"]);
}

#[test]
fn a_replan_does_not_come_back_after_a_crash_a_lost_record_or_a_restore() {
    let mut world = allowing_all();
    world.replan(&json!({"replace": [DATABASE]})).finish_run().approve().run_until(Point::Apply).run_out_of_memory();
    world.wait_until_due().finish_run().settle();
    assert_eq!(world.status()["replan"], Value::Null);

    for is_restored in [false, true] {
        let mut world = allowing_all();
        world.replan(&json!({"replace": [DATABASE]})).finish_run().settle();
        let record = world.get("ConfigMap", &names::record("database")).clone();
        world.remove("ConfigMap", &names::record("database"));
        if is_restored {
            world.put(record);
        }
        world.wait(10).ask_for_run().finish_run().is("Applied", "");
        assert_eq!((&world.status()["replan"], &world.status()["plan"]["destroy"]), (&Value::Null, &json!(0)));
    }
}

#[test]
fn a_denied_replan_stays_denied_and_a_withdrawal_voids_its_approval() {
    let mut world =
        applied(&json!({"policy": {"rules": [{"actions": ["replace"], "types": ["aws_db_*"], "then": "Deny"}]}}));
    world.replan(&json!({"replace": [DATABASE]})).finish_run().approve().finish_run().is("Denied", "rules[0]");
    // The approval has ordered a run, and the withdrawal comes before that has begun.
    world.replan(&json!({"replace": [BUCKET]})).finish_run().approve().replan(&json!({"withdraw": true}));
    world.finish_run().is("Applied", "");
    world.replan(&json!({"replace": [BUCKET]})).finish_run().is("AwaitingApproval", "");
    assert!(!world.history().iter().rev().skip(1).any(|entry| entry.ends_with("Applied")));
}

#[test]
fn a_targeted_apply_is_not_called_applied_until_the_rest_is() {
    let mut world = applied(&json!({}));
    world.push(&json!({DATABASE: {"engine": "17"}, BUCKET: {"versions": 2}})).replan(&json!({"target": [BUCKET]}));
    world.finish_run().is("AwaitingApproval", "(1 to change)").approve().finish_run();
    assert_eq!(world.cloud().real[BUCKET]["versions"], 2);
    world.is("Running", "").finish_run().is("AwaitingApproval", "replace aws_db_instance.main");
    // The commit is reverted, so what the target has applied is to be undone. That is no drift.
    world.push(&json!({DATABASE: {"engine": "16"}, BUCKET: {"versions": 1}})).outside.commits = 0;
    world.ask_for_run().finish_run().is("Applied", "");
    assert_eq!(world.cloud().real[BUCKET]["versions"], 1);
}

#[test]
fn a_partial_apply_answers_no_doubt() {
    let mut world = applied(&json!({}));
    world.cloud().lose_state();
    world.replan(&json!({"target": [BUCKET]})).finish_run().is("AwaitingApproval", "emptied or replaced");
    world.approve().finish_run().finish_run().is("AwaitingApproval", "only a partial plan was approved");
}

#[test]
fn a_refresh_changes_nothing_real_and_hides_no_hand_edit() {
    let mut world = applied(&json!({}));
    world.cloud().real.get_mut(BUCKET).unwrap()["versions"] = 9.into();
    world.replan(&json!({"refreshOnly": true})).finish_run().is("AwaitingApproval", "(1 to refresh)");
    // The approval does not cover a resource that has vanished since.
    let database = world.approve().cloud().real.remove(DATABASE).unwrap();
    world.finish_run().is("AwaitingApproval", "(2 to refresh)").cloud().real.insert(DATABASE.into(), database);
    world.ask_for_run().finish_run().has_entry(&json!({"result": "Applied", "request": "replan --refresh-only"}));
    world.finish_run().has_drift("DriftFound", BUCKET);
    assert_eq!(world.cloud().real[BUCKET]["versions"], 9);
}

#[test]
fn a_replan_with_nothing_to_do_or_a_wrong_address_is_dropped() {
    for (options, result, words) in [
        (json!({"target": [BUCKET]}), "Unchanged", "The plan has no changes."),
        (json!({"replace": ["aws_db_instance.mian"]}), "Invalid", "would not replace aws_db_instance.mian"),
        (json!({"target": ["-destroy"]}), "Invalid", "expected an address"),
    ] {
        let mut world = applied(&json!({}));
        world.replan(&options).finish_run().finish_run().is("Applied", "").has_entry(&json!({"result": result}));
        assert!(world.status()["history"][0]["message"].as_str().unwrap().contains(words));
    }
}

#[test]
fn what_was_cancelled_is_not_applied_unasked() {
    let mut world = applied(&json!({}));
    world.edit(&json!({"vars": {"size": 2}})).run_until(Point::Plan).cancel("2").finish_run();
    world.is("Cancelled", "cancelled by bob").golden("cancelled").has_entry(&json!({"cancelledBy": "bob"}));
    world.wait(60).has_jobs(&["1", "2"]).wait_until_due().finish_run();
    world.is("AwaitingApproval", "the cancellation of run 2 by bob").approve().finish_run().is("Applied", "");
    world.edit(&json!({"vars": {"size": 3}})).finish_run().is("Applied", "");
}

#[test]
fn a_cancellation_voids_the_approval_and_the_replan_of_its_run() {
    let mut world = allowing_all();
    world.push(&json!({BUCKET: {"versions": 2}})).replan(&json!({"replace": [DATABASE]})).finish_run().approve();
    world.run_until(Point::Apply).cancel("3").finish_run_with(Twist::ApplyFailsAt(DATABASE)).is("Cancelled", "");
    world.ask_for_run().finish_run().is("AwaitingApproval", "(1 to change) is held by the cancellation");
}

#[test]
fn a_run_that_is_cancelled_before_it_starts_or_then_dies_does_not_come_back_either() {
    let mut world = applied(&json!({}));
    world.edit(&json!({"vars": {"size": 2}})).cancel("2").finish_run().is("Cancelled", "");

    let mut world = applied(&json!({}));
    world.edit(&json!({"vars": {"size": 2}})).run_until(Point::Plan).cancel("2").run_out_of_memory();
    world.wait_until_due().finish_run().wait_until_due().finish_run().is("AwaitingApproval", "the cancellation");
}

#[test]
fn an_edited_request_does_not_keep_the_name_of_whoever_wrote_it() {
    let mut world = allowing_all();
    world.replan(&json!({"replace": [BUCKET]}));
    let edited = world.parent["metadata"]["annotations"][REPLAN_ANNOTATION].as_str().unwrap().replace(BUCKET, DATABASE);
    world.annotate(REPLAN_ANNOTATION, &edited).finish_run();
    world.has_entry(&json!({"request": "replan --replace=aws_db_instance.main", "requestedBy": null}));
}

#[test]
fn a_hook_that_fails_after_a_replan_is_shown_until_someone_asks_for_a_run() {
    let mut world = allowing_all();
    world.edit(&json!({"hooks": {"afterApply": [hook("restore")]}})).finish_run();
    world.replan(&json!({"replace": [DATABASE]})).finish_run().approve().finish_run().finish_hook("4-a0", 1);
    world.wait(60).settle().golden("hook-failed-after-a-replan").is("Failed", "afterApply hook restore");
    world.ask_for_run().finish_run().is("Applied", "");
}
