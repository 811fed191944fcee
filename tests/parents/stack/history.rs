//! The history, and who it says has approved.

use serde_json::json;
use terrace_core::{api::signature::Deed, stack::run::history::KEPT_RUNS};

use super::{
    applied,
    runner::{Point, Twist, cloud::DATABASE},
};

#[test]
fn an_approval_is_listed_under_the_name_that_has_signed_that_very_plan() {
    let mut world = applied(&json!({}));
    world.push(&json!({DATABASE: {"engine": "17"}})).ask_for_run().finish_run().is("AwaitingApproval", "");
    let id = world.status()["plan"]["id"].clone();
    world.approve_as("ada").finish_run().is("Applied", "").golden("applied-with-an-approver");
    let changes = "1 to add, 1 to destroy";
    world.has_entry(
        &json!({"result": "Applied", "plan": id, "commit": "commit-1", "changes": changes, "approvedBy": "ada"}),
    );

    // Her signature is still on the Stack when Flux approves the next plan.
    world.parent["metadata"]["managedFields"] = json!([
        {"manager": "kubectl", "fieldsV1": {"f:spec": {"f:sources": {}}}},
        {"manager": "kustomize-controller", "fieldsV1": {"f:spec": {"f:approvedPlan": {}}}},
    ]);
    world.push(&json!({DATABASE: {"engine": "18"}})).ask_for_run().finish_run().approve().finish_run();
    world.has_entry(&json!({"approvedBy": null, "approvedThrough": "kustomize-controller"}));
    assert_eq!(world.history(), ["5 Applied", "4 Held", "3 Applied", "2 Held", "1 Applied"]);
}

#[test]
fn a_signature_alone_approves_nothing_and_one_from_another_stack_names_nobody() {
    let mut world = applied(&json!({}));
    world.push(&json!({DATABASE: {"engine": "17"}})).ask_for_run().finish_run().settle();
    let id = world.status()["plan"]["id"].as_str().unwrap().to_owned();
    world.sign(Deed::Approval, &id, "ada").ask_for_run().finish_run().is("AwaitingApproval", "");
    world.annotate(Deed::Approval.annotation(), &format!("other-uid {id} ada")).approve().finish_run();
    world.has_entry(&json!({"result": "Applied", "approvedBy": null}));
}

#[test]
fn checks_and_repeats_push_nothing_out() {
    let mut world = applied(&json!({}));
    for _ in 0..KEPT_RUNS + 5 {
        world.wait_until_due().finish_run();
    }
    assert_eq!(world.history(), ["1 Applied"]);
    for _ in 0..3 {
        world.wait_until_due().finish_run_with(Twist::PlanFails);
    }
    // This plan gets another id every time.
    world.push(&json!({DATABASE: {"engine": "uuid()"}}));
    for _ in 0..KEPT_RUNS + 5 {
        world.wait_until_due().finish_run();
    }
    assert_eq!(world.history(), ["54 Held", "29 Failed", "1 Applied"]);
    world.has_entry(&json!({"repeats": 24}));
    assert_eq!(world.outside.archived, [1, 29, 54]);
}

#[test]
fn the_oldest_entry_goes_with_its_texts() {
    let mut world = applied(&json!({}));
    for size in 0..KEPT_RUNS {
        world.edit(&json!({"vars": {"size": size}})).finish_run();
    }
    assert_eq!((world.history().len(), world.history().pop().unwrap()), (20, "2 Applied".into()));
    assert_eq!(world.outside.archived, (2..=21).collect::<Vec<_>>());
}

#[test]
fn a_run_that_dies_is_listed_with_its_plan_and_its_approver() {
    let mut world = applied(&json!({}));
    world.push(&json!({DATABASE: {"engine": "17"}})).ask_for_run().finish_run().approve_as("ada");
    world.run_until(Point::Apply).run_out_of_memory().wait_until_due().finish_run();
    world.has_entry(&json!({"run": 3, "result": "Crashed", "approvedBy": "ada", "commit": "commit-1"}));
    assert_eq!(world.outside.archived, [1, 2, 3]);
}

#[test]
fn a_destroy_keeps_the_history() {
    let mut world = applied(&json!({}));
    world.edit(&json!({"mode": "Destroy"})).finish_run().approve_as("ada").finish_run().is("Destroyed", "");
    assert_eq!(world.history(), ["3 Destroyed", "2 Held", "1 Applied"]);
}
