//! What starts a run, and what the Stack says before, during and after it.

use serde_json::json;

use super::{
    RUN, applied,
    runner::{
        Point, Twist,
        cloud::{DATABASE, FILE, PARAMETERS},
    },
    stack,
};
use crate::world::core;

#[test]
fn a_new_stack_plans_and_applies_in_one_job() {
    let mut world = stack(&json!({}));
    assert_eq!(world.golden("customize").asks_for("configmaps"), ["database-terrace-record"]);
    world.golden("new").has_jobs(&["1"]);
    world.run_until(Point::Plan).golden("planning").is("Running", "-1 is running.");
    world.run_until(Point::Apply).golden("applying").is("Running", "-1 is applying.");
    world.finish_run().golden("applied").is("Applied", "The state has 2 resources.").has_jobs(&["1"]);
    assert_eq!(world.status()["outputs"]["host"]["value"], "db.example.com");
}

#[test]
fn a_job_that_is_deleted_after_its_run_is_not_missed() {
    applied(&json!({})).delete_job("1").golden("applied-with-job-deleted").is("Applied", "").has_jobs(&[]);
}

#[test]
fn an_edit_starts_a_run() {
    let mut world = applied(&json!({}));
    world.edit(&json!({"vars": {"size": 2}})).golden("edited").is("Running", "").has_jobs(&["1", "2"]);
    assert_eq!(world.finish_run().is("Applied", "").cloud().real[DATABASE]["size"], 2);
}

#[test]
fn each_value_of_the_run_annotation_starts_one_run() {
    let mut world = applied(&json!({}));
    world.annotate(RUN, "again").golden("run-annotation").finish_run().is("Applied", "").has_jobs(&["1", "2"]);
    world.annotate(RUN, "once more").finish_run().annotate(RUN, "again").has_jobs(&["1", "2", "3"]);
}

#[test]
fn a_change_to_a_secret_in_use_starts_a_run() {
    let mut world = stack(&json!({"varsFrom": [{"secret": {"name": "passwords"}}]}));
    world.put(core("Secret", "passwords")).finish_run().is("Applied", "");
    world.write("Secret", "passwords", &json!({"data": {"admin": "bmV3"}}));
    world.golden("secret-changed").is("Running", "").has_jobs(&["1", "2"]);
}

#[test]
fn an_edit_during_an_apply_waits_for_its_end() {
    let mut world = stack(&json!({}));
    world.run_until(Point::Apply).edit(&json!({"vars": {"size": 2}}));
    world.golden("edited-during-a-run").is("Running", "is applying").has_jobs(&["1"]);
    world.finish_run().is("Running", "").has_jobs(&["1", "2"]);
}

#[test]
fn an_edit_during_a_plan_makes_the_run_withdraw() {
    let mut world = stack(&json!({}));
    world.run_until(Point::Plan).edit(&json!({"vars": {"size": 2}})).finish_run();
    world.golden("withdrawn").is("Running", "").has_jobs(&["1", "2"]);
    assert_eq!(world.status()["lastRun"]["result"], "Withdrawn");
    assert!(world.cloud().real.is_empty());
}

#[test]
fn a_suspended_stack_starts_nothing_until_it_is_resumed() {
    let mut world = applied(&json!({}));
    world.edit(&json!({"suspend": true})).golden("suspended").is("Suspended", "terrace resume database");
    world.wait(86_400).ask_for_run().has_jobs(&["1"]).edit(&json!({"suspend": false})).has_jobs(&["1", "2"]);
}

#[test]
fn a_stack_that_only_plans_makes_nothing() {
    let mut world = stack(&json!({"mode": "Plan"}));
    world.finish_run().golden("planned").is("Planned", "Planned, and not applied: 2 to add.");
    assert!(world.cloud().real.is_empty());
}

#[test]
fn a_new_stack_goes_on_from_the_record_of_an_earlier_one_of_its_name() {
    let mut world = applied(&json!({}));
    world.delete_parent().is_let_go(true).delete_job("1");
    world.parent = stack(&json!({})).parent;
    world.parent["metadata"]["uid"] = "later-uid".into();
    world.golden("adopts-the-record-of-an-earlier-stack").has_jobs(&["2"]);
    assert_eq!(world.finish_run().is("Applied", "2 resources").status()["lastRun"]["result"], "Unchanged");
}

#[test]
fn a_secret_of_outputs_that_is_deleted_comes_back() {
    let mut world = applied(&json!({}));
    world.wait(60).remove("Secret", "database-outputs").golden("outputs-secret-deleted");
    assert!(world.is("Applied", "").has_jobs(&["1", "2"]).finish_run().has("Secret", "database-outputs"));
}

#[test]
fn outputs_wait_for_a_secret_that_belongs_to_someone_else() {
    let mut world = stack(&json!({"outputs": [{"secretName": "shop-db"}]}));
    world.put(core("Secret", "shop-db")).finish_run().golden("outputs-secret-of-someone-else");
    world.is("Waiting", "Secret shop-db belongs to someone else");
    world.remove("Secret", "shop-db").wait_until_due().finish_run().is("Applied", "");
}

#[test]
fn sources_that_are_too_large_to_save_are_applied_with_a_warning() {
    let mut world = stack(&json!({}));
    world.finish_run_with(Twist::SourcesTooLarge).golden("sources-too-large-to-save");
    world.is("Applied", "a destroy will fetch them again");
}

#[test]
fn an_apply_that_succeeds_still_tells_what_a_person_should_know() {
    const ROLE: &str = "aws_iam_role.main";
    let mut world = applied(&json!({}));
    world.push(&json!({ROLE: {"name": "main"}})).ask_for_run().finish_run_with(Twist::ApplyFailsAt(ROLE));
    world.is("Retrying", "").push(&json!({PARAMETERS: {"value": "fast"}, FILE: {"filename": "settings.ini"}}));
    world.cloud().provider = "6.46.0";
    world.wait_until_due().finish_run_with(Twist::Warns).golden("applied-with-remarks-and-habits");
    world.is("Applied", "an earlier try to create aws_iam_role.main failed").is("Applied", "The plan was partial");
    world.is("Applied", "A check failed: The certificate expires soon").is("Applied", "from 6.45.0 to 6.46.0");
    world.has_drift("PerpetualDiff", "a perpetual diff in aws_db_parameter_group.main");
    world.has_drift("PerpetualDiff", "The files of local_file.settings went away");
}
