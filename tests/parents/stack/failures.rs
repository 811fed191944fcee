//! Runs that cannot start, fail, or die, and what follows each.

use serde_json::{Value, json};

use super::{
    runner::{
        Point, Twist,
        cloud::{BUCKET, DATABASE},
    },
    stack,
};
use crate::world::{NAMESPACE, core, with};

fn unschedulable() -> Value {
    let message = "0/3 nodes are available: 3 Insufficient memory.";
    let condition = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message});
    json!({"phase": "Pending", "conditions": [condition]})
}

fn little_memory() -> Value {
    json!({"runner": {"resources": {"limits": {"memory": "256Mi"}}}})
}

#[test]
fn a_job_that_gets_no_pod_says_so_after_a_while() {
    let mut world = stack(&json!({}));
    world.is("Running", "").wait_until_due().golden("job-without-a-pod").is("Waiting", "it has no Pod");
}

#[test]
fn a_run_that_a_quota_holds_back_says_so_and_costs_no_attempt() {
    for (hard, used, words) in [
        (json!({"pods": "2"}), json!({"pods": "2"}), "ResourceQuota runs has no room under its limit of 2 pods"),
        (json!({"requests.memory": "1Gi"}), json!({"requests.memory": "900Mi"}), "limit of 1Gi requests.memory"),
        (json!({"requests.memory": "64Mi"}), json!({}), "allows 64Mi requests.memory in all, and a run asks for 128Mi"),
        (json!({"requests.memory": "512Mi"}), json!({}), "it has no Pod"),
        (json!({"limits.cpu": "2"}), json!({}), "ResourceQuota runs limits limits.cpu, so spec.runner.resources"),
        (json!({"requests.cpu": "1"}), json!({"requests.cpu": "950m"}), "it has no Pod"),
    ] {
        let mut world = stack(&json!({}));
        // Only an Environment's Stacks have the quotas in view.
        world.parent["metadata"]["labels"] = json!({"terrace.dev/environment": NAMESPACE});
        let quota = with(core("ResourceQuota", "runs"), &json!({"status": {"hard": hard, "used": used}}));
        world.put(quota).is("Running", "").wait(7200).golden("held-by-quota");
        assert!(world.is("Waiting", words).has_jobs(&["1"]).status()["retry"].is_null());
    }
}

#[test]
fn an_image_that_cannot_be_pulled_is_named() {
    let image = "example.com/tofu:typo";
    let container = json!({"name": "run", "image": image, "state": {"waiting": {"reason": "ImagePullBackOff"}}});
    let mut world = stack(&json!({"engine": {"image": image}}));
    world.give_pod("1", &json!({"phase": "Pending", "containerStatuses": [container]}));
    world.golden("image-cannot-be-pulled").is("Waiting", "cannot pull the image example.com/tofu:typo");
}

#[test]
fn a_job_that_cannot_be_scheduled_gives_way_to_the_one_that_an_edit_starts() {
    let mut world = stack(&json!({}));
    world.give_pod("1", &unschedulable()).golden("pod-cannot-be-scheduled").is("Waiting", "3 Insufficient memory");
    world.edit(&little_memory()).golden("stuck-job-is-superseded").has_jobs(&["1", "2"]);
    world.finish_run().is("Applied", "").has_jobs(&["2"]);
}

#[test]
fn a_run_that_fails_before_it_has_the_record_still_counts_as_an_attempt() {
    let mut world = stack(&json!({}));
    world.finish_run_with(Twist::Forbidden).wait_until_due().finish_run_with(Twist::Forbidden).wait_until_due();
    world.golden("failed-before-claiming").is("Retrying", "The run could not start");
    world.is("Retrying", "the record is forbidden. That was attempt 2 of 4.");
}

#[test]
fn a_plan_that_fails_is_tried_four_times_and_then_once_an_interval() {
    let mut world = stack(&json!({}));
    world.finish_run_with(Twist::PlanFails).is("Retrying", "attempt 1 of 4").has_jobs(&["1"]);
    world.wait_until_due().golden("retry-due").has_jobs(&["1", "2"]);
    world.finish_run_with(Twist::PlanFails).golden("retrying").is("Retrying", "refused. That was attempt 2 of 4.");
    world.wait_until_due().finish_run_with(Twist::PlanFails).wait_until_due().finish_run_with(Twist::PlanFails);
    world.golden("failed-after-max-attempts").is("Failed", "It tries again every 1h.");
    world.wait(3599).has_jobs(&["3", "4"]).wait(1).finish_run().is("Applied", "");
}

#[test]
fn a_mistake_in_the_module_fails_at_the_first_attempt() {
    let mut world = stack(&json!({}));
    world.finish_run_with(Twist::InvalidModule).golden("failed-on-invalid-configuration");
    world.is("Failed", "Unsupported argument").wait(600).has_jobs(&["1"]);
}

#[test]
fn a_lock_of_someone_else_is_waited_for_and_costs_no_attempt() {
    let mut world = stack(&json!({}));
    world.finish_run_with(Twist::Locked).golden("lock-held").is("Waiting", "locked by alice@laptop");
    assert!(world.status()["retry"].is_null());
    world.wait_until_due().finish_run().is("Applied", "");
}

#[test]
fn after_a_crash_in_mid_apply_the_next_plan_waits_for_approval() {
    let mut world = stack(&little_memory());
    world.run_until(Point::Apply).run_out_of_memory().wait_until_due().golden("out-of-memory-in-mid-apply");
    world.is("Interrupted", "ran out of memory at its limit of 256Mi").has_jobs(&["1", "2"]);
    // The second run only records how the first has ended.
    world.finish_run().is("Interrupted", "A fresh plan follows");
    world.wait_until_due().finish_run().golden("interrupted-awaiting-approval");
    world.is("Interrupted", "held by the crash of the last apply");
    assert_eq!(world.status()["untracked"], json!(["aws_db_instance.main", "aws_s3_bucket.backups"]));
    world.approve().finish_run().is("Applied", "");
}

#[test]
fn a_stack_that_retries_after_a_crash_applies_again_without_approval() {
    let mut world = stack(&with(little_memory(), &json!({"retry": {"afterCrash": true}})));
    world.run_until(Point::Apply).run_out_of_memory().wait_until_due().finish_run();
    world.golden("interrupted-with-retry-after-crash").is("Retrying", "An apply died before it could save the state");
    world.wait_until_due().finish_run().is("Applied", "");
}

#[test]
fn a_job_that_is_deleted_in_mid_apply_is_a_crash_once_another_run_has_looked() {
    let mut world = stack(&json!({}));
    world.run_until(Point::Apply).delete_job("1").lose_run().golden("job-deleted-in-mid-apply");
    world.is("Running", "").has_jobs(&["2"]).finish_run().is("Interrupted", "An apply died");
}

#[test]
fn a_create_that_may_have_succeeded_is_not_repeated_without_approval() {
    let mut world = stack(&json!({}));
    world.finish_run_with(Twist::CreateTimesOutAt(DATABASE)).is("Interrupted", "may have accepted it");
    world.wait_until_due().finish_run().golden("interrupted-by-a-failed-create");
    assert_eq!(world.is("Interrupted", "held by a failed create").status()["untracked"], json!([DATABASE]));
}

#[test]
fn a_state_that_the_backend_refuses_stops_every_run_until_a_person_recovers_it() {
    let mut world = stack(&json!({}));
    world.finish_run_with(Twist::StateRefused).golden("state-rescued").is("Failed", "terrace state pull database");
    world.ask_for_run().finish_run().is("Failed", "nothing runs while they exist");
    world.remove("Secret", "database-terrace-rescue-1-000").wait_until_due().finish_run().is("Applied", "");
}

#[test]
fn a_rescue_does_not_hide_that_a_create_may_have_succeeded() {
    let mut world = stack(&json!({}));
    world.finish_run_with(Twist::StateRefusedAfterTimeoutAt(DATABASE)).is("Failed", "terrace state pull database");
    world.remove("Secret", "database-terrace-rescue-1-000").ask_for_run().finish_run();
    assert_eq!(world.is("Interrupted", "held by a failed create").status()["untracked"], json!([DATABASE]));
}

#[test]
fn a_state_that_is_lost_right_after_a_first_apply_has_failed_half_way_raises_a_doubt() {
    let mut world = stack(&json!({}));
    world.finish_run_with(Twist::StateLostAfterFailureAt(BUCKET)).wait_until_due().finish_run();
    world.is("AwaitingApproval", "has 0 resources where the last had 1");
}
