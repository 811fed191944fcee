//! The Jobs before and after an apply, and the gate that waits for them.

use serde_json::{Value, json};

use super::{hook, runner::Point, stack};
use crate::world::{World, text, with};

fn hooks() -> Value {
    json!({"hooks": {"beforeApply": [hook("backup"), hook("drain")], "afterApply": [hook("notify")]}})
}

fn only_after() -> Value {
    json!({"hooks": {"afterApply": [hook("notify")]}})
}

impl World {
    /// What the Job of an `afterApply` hook is told about the apply.
    pub(super) fn result_told_to(&mut self, job: &str) -> &str {
        let env = self.settle().job(job)["spec"]["template"]["spec"]["containers"][0]["env"].as_array().unwrap();
        text(&env.iter().find(|entry| entry["name"] == "TERRACE_RESULT").unwrap()["value"])
    }
}

#[test]
fn a_hook_is_let_go_only_once_its_receipt_names_it() {
    let mut world = stack(&hooks());
    world.run_until(Point::Gate).golden("before-apply-created-suspended").sync();
    assert_eq!(world.job("1-b0")["spec"]["suspend"], true);
    world.golden("before-apply-gets-its-receipt").sync();
    assert_eq!(world.job("1-b0")["spec"]["suspend"], true);
    assert_eq!(world.names("ControllerRevision"), [world.job_name("1-b0-started")]);
    assert_eq!(world.golden("before-apply-let-go").sync().job("1-b0")["spec"]["suspend"], false);
    world.is("Running", "The beforeApply hook backup").has_jobs(&["1", "1-b0"]);
}

#[test]
fn a_copy_of_a_hook_that_has_run_is_deleted_without_running() {
    let mut world = stack(&hooks());
    let copy = world.run_until(Point::Gate).sync().job("1-b0").clone();
    // Someone deletes the Job that has ended, and a sync from a stale view creates it again.
    world.finish_hook("1-b0", 0).sync().delete_job("1-b0").put(copy);
    world.golden("before-apply-copy-never-runs").is("Running", "hook drain").has_jobs(&["1", "1-b1"]);
}

#[test]
fn a_job_that_is_left_from_a_lost_record_does_not_cost_a_later_run_its_hook() {
    let mut world = stack(&only_after());
    world.run_until(Point::Apply);
    // The record was lost while no Job was in view, so the numbers have begun again below this Job's.
    let (name, order) = (world.job_name("4"), json!({"purpose": "Change", "follows": 3}).to_string());
    let long_ago = "2020-01-01T00:00:00Z";
    let left_over = json!({
        "metadata": {"name": name, "annotations": {"terrace.dev/order": order}},
        "status": {"conditions": [{"type": "Complete", "status": "True", "lastTransitionTime": long_ago}]},
    });
    let left_over = with(world.job("1").clone(), &left_over);
    world.put(left_over).patch("Job", &name, &json!({"metadata": {"creationTimestamp": long_ago}}));
    assert_eq!(world.finish_run().result_told_to("1-a0"), "Succeeded");
}

#[test]
fn the_gate_opens_once_the_hooks_have_run_and_what_it_waits_for_is_healthy() {
    let proxy = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "proxy"});
    let mut world = stack(&with(hooks(), &json!({"waitFor": [proxy]})));
    let status = json!({"observedGeneration": 1, "replicas": 2, "updatedReplicas": 2, "readyReplicas": 1, "availableReplicas": 1});
    world.put(json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "proxy"},
        "spec": {"replicas": 2}, "status": status,
    }));
    world.run_until(Point::Gate).finish_hook("1-b0", 0).finish_hook("1-b1", 0).sync().golden("wait-for-unhealthy");
    assert!(world.is("Waiting", "Deployment proxy to be healthy: 1 of 2 replicas").status()["gate"].is_null());
    world.patch("Deployment", "proxy", &json!({"status": {"readyReplicas": 2, "availableReplicas": 2}}));
    assert_eq!(world.golden("gate-open").settle().status()["gate"]["open"], true);
    world.run_until(Point::Apply).is("Running", "is applying");
}

#[test]
fn a_hook_that_fails_stops_the_apply_and_the_later_hooks_are_told() {
    let mut world = stack(&hooks());
    world.run_until(Point::Gate).finish_hook("1-b0", 1).sync().golden("before-apply-failed");
    assert_eq!(world.settle().status()["gate"]["open"], false);
    world.finish_run().golden("after-apply-told-nothing-was-applied").has_jobs(&["1", "1-a0", "1-b0"]);
    assert_eq!(world.result_told_to("1-a0"), "NotApplied");
    assert!(world.finish_hook("1-a0", 0).is("Retrying", "The beforeApply hook backup").cloud().real.is_empty());
}

#[test]
fn a_stack_is_applied_only_once_the_hook_after_its_apply_has_run() {
    let mut world = stack(&hooks());
    world.run_until(Point::Gate).finish_hook("1-b0", 0).finish_hook("1-b1", 0).finish_run();
    world.golden("after-apply-told-of-success").is("Running", "The afterApply hook notify");
    assert_eq!(world.result_told_to("1-a0"), "Succeeded");
    world.finish_hook("1-a0", 0).is("Applied", "");
}

#[test]
fn a_hook_that_fails_after_the_apply_is_not_run_again_and_the_next_run_clears_it() {
    let mut world = stack(&only_after());
    world.finish_run().finish_hook("1-a0", 1).sync().golden("after-apply-failed");
    world.is("Failed", "exited with code 1. The apply itself succeeded").has_jobs(&["1", "1-a0"]);
    world.ask_for_run().finish_run().is("Applied", "").has_jobs(&["1", "1-a0", "2"]);
}

#[test]
fn a_hook_that_is_owed_waits_while_the_spec_is_invalid() {
    let mut world = stack(&only_after());
    world.finish_run().sync().edit(&json!({"path": ".."})).golden("after-apply-kept-while-the-spec-is-invalid");
    assert_eq!(world.is("InvalidSpec", "spec.path").job("1-a0")["spec"]["suspend"], true);
    world.edit(&json!({"path": null})).finish_hook("1-a0", 0).has_jobs(&["1", "1-a0", "2"]);
}

#[test]
fn a_run_that_outlives_its_job_still_gets_its_hook() {
    let mut world = stack(&only_after());
    world.run_until(Point::Apply).delete_job("1").has_jobs(&["2"]);
    world.finish_run().golden("after-apply-beside-a-recovery-job").has_jobs(&["1-a0", "2"]);
    assert_eq!(world.result_told_to("1-a0"), "Succeeded");
    world.finish_run().finish_hook("1-a0", 0).is("Applied", "");
}
