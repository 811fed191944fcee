//! A chart's Jobs run once for a revision.

use serde_json::json;

use super::{chart, installed};
use crate::{
    release::NO_JOBS,
    world::{World, text},
};

fn migrating() -> World {
    let mut world = installed(&json!({}));
    world.chart_version("1.1.0").work_until("RunHook pre-upgrade");
    world
}

#[test]
fn a_job_is_started_only_by_an_entry_that_has_its_uid() {
    let mut world = installed(&json!({}));
    world.chart_version("1.1.0").work_until("CreateHook pre-upgrade");
    world.answer_with(&json!({"Created": {"hook": "pre-upgrade/job", "name": "job", "uid": "the-uid"}}));
    assert_eq!(world.golden("chart-job-created").task(), "RunHook pre-upgrade");
    assert_eq!(world.journal()["target"]["job"]["uid"], "the-uid");
}

#[test]
fn with_wait_the_post_hooks_follow_the_health() {
    let mut world = installed(&json!({"chart": {"wait": true}}));
    assert_eq!(world.chart_version("1.1.0").work_until("AwaitHealth"), ["pre-upgrade"]);
    assert_eq!(world.work(), ["post-upgrade"]);
}

#[test]
fn a_retry_repeats_only_the_job_that_has_failed() {
    let mut world = migrating();
    world.work_until("RunHook post-upgrade");
    world.answer_with(&json!({"Failed": {"message": "no such table"}})).golden("chart-job-failed");
    assert_eq!(world.task(), "TidyAfter post-upgrade");
    assert_eq!(world.wait(86_400).work(), NO_JOBS);
    world.is("Failed", "Job job of the hook post-upgrade/job failed: no such table");
    assert_eq!(world.annotate("terrace.dev/run", "again").work(), ["post-upgrade"]);
    world.is("Deployed", "shop-1.1.0");
}

#[test]
fn a_job_that_has_vanished_is_vouched_for_by_its_uid_since_its_name_comes_back() {
    let mut world = migrating();
    world.answer_with(&json!("Vanished")).golden("chart-job-vanished").work();
    world.is("Failed", "It may have done its work");
    assert_eq!(world.annotate("terrace.dev/succeeded", "job").work(), NO_JOBS);
    let id = text(&world.status()["failedJobId"]).to_string();
    assert_eq!(world.annotate("terrace.dev/succeeded", &id).work(), ["post-upgrade"]);
}

#[test]
fn neither_a_new_target_nor_the_timeout_nor_a_lost_report_interrupts_a_job() {
    let mut world = migrating();
    let task = world.journal()["runner"]["task"].clone();
    world.chart_version("1.2.0").remove("ConfigMap", super::REPORT).wait(86_400).settle();
    assert_eq!(world.journal()["runner"]["task"], task);
    assert_eq!(world.work(), ["pre-upgrade", "pre-upgrade", "post-upgrade"]);
    world.is("Deployed", "shop-1.2.0");
}

#[test]
fn an_answer_to_another_task_or_release_counts_for_nothing() {
    let mut world = migrating();
    for stale in [json!({"task": "1@0"}), json!({"releaseUid": "earlier"}), json!({"version": 2})] {
        world.write_report(&crate::world::with(json!({"answer": "Done"}), &stale));
        assert_eq!(world.task(), "RunHook pre-upgrade");
    }
}

#[test]
fn an_edit_during_the_install_job_is_an_upgrade_and_no_second_install() {
    let mut world = chart(&json!({}));
    world.work_until("RunHook pre-install");
    assert_eq!(world.chart_version("1.1.0").work(), ["pre-install", "pre-upgrade", "post-upgrade"]);
}

#[test]
fn a_job_among_the_objects_is_blamed_by_its_uid_until_the_chart_changes() {
    let mut world = chart(&json!({}));
    world.work_until("AwaitHealth");
    let failed = json!({"JobFailed": {"name": "seed", "uid": "the-uid", "message": "Job seed: it has failed"}});
    world.answer_with(&failed).golden("chart-object-job-failed").is("Failed", "Job seed: it has failed");
    assert_eq!((&world.status()["failedJob"], &world.status()["failedJobId"]), (&json!("seed"), &json!("the-uid")));
    assert_eq!(world.annotate("terrace.dev/succeeded", "the-uid").work(), NO_JOBS);
    assert_eq!(world.journal()["runner"]["blamed"], json!({"rollout/seed": {"uid": "the-uid", "isVouchedFor": true}}));
    world.chart_version("1.1.0").work();
    assert!(world.is("Deployed", "").journal()["runner"]["blamed"].is_null());
}
