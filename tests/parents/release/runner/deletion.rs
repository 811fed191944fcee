//! A deleted Release has its runner remove the objects, unless they are to stay.

use serde_json::json;

use super::{REPORT, chart, installed};
use crate::{
    release::NO_JOBS,
    world::{NAMESPACE, core},
};

#[test]
fn the_objects_go_between_the_deletion_hooks_and_before_the_release() {
    let mut world = installed(&json!({}));
    assert_eq!(world.delete_parent().golden("chart-deleted").work_until("RemoveObjects"), ["pre-delete"]);
    assert_eq!(world.work_until("RemoveRest"), ["post-delete"]);
    assert_eq!(world.response["finalized"], false);
    world.work();
    assert_eq!(world.settle().golden("chart-removed").response["finalized"], true);
}

#[test]
fn a_failed_deletion_hook_holds_the_deletion_until_a_person_acts() {
    let mut world = installed(&json!({}));
    world.delete_parent().work_until("RunHook pre-delete");
    world.answer_with(&json!({"Failed": {"message": "still in use"}})).work();
    assert_eq!(world.is("Failed", "--cascade=orphan").response["finalized"], false);
    assert_eq!(world.annotate("terrace.dev/run", "again").work(), ["pre-delete", "post-delete"]);
}

#[test]
fn a_deletion_waits_for_a_migration() {
    let mut world = installed(&json!({}));
    world.chart_version("1.1.0").work_until("RunHook pre-upgrade");
    assert_eq!(world.delete_parent().wait(600).work(), ["pre-upgrade", "pre-delete", "post-delete"]);
}

#[test]
fn an_orphaning_deletion_removes_nothing_even_if_it_is_seen_late() {
    let mut world = installed(&json!({}));
    world.delete_parent().patch("ConfigMap", REPORT, &json!({"metadata": {"ownerReferences": null}}));
    assert_eq!(world.golden("chart-orphaned").task(), "");
    assert_eq!(world.wait(60).settle().response["finalized"], true);
}

#[test]
fn nothing_begins_before_the_journal_can_outlive_the_release() {
    let mut world = chart(&json!({}));
    assert!(world.remove("Namespace", NAMESPACE).is("Waiting", "the Namespace").names("ControllerRevision").is_empty());
    assert_eq!(world.put(core("Namespace", NAMESPACE)).task(), "Prepare");
}

#[test]
fn a_job_with_no_result_is_still_asked_about_when_the_release_comes_back() {
    let mut world = chart(&json!({}));
    world.work_until("RunHook pre-install");
    world.answer_with(&json!("Vanished")).work();
    world.delete_parent().work();
    assert_eq!(
        world
            .replace()
            .is("Waiting", "terrace confirm")
            .confirm()
            .put(core("ServiceAccount", "terrace-deployer"))
            .work(),
        NO_JOBS
    );
    world.is("Failed", "may have run that hook");
    assert_eq!(world.annotate("terrace.dev/run", "again").work(), ["pre-install", "post-install"]);
}

#[test]
fn a_release_whose_chart_was_never_fetched_leaves_nothing_to_confirm() {
    let mut world = chart(&json!({}));
    world.answer_with(&json!({"Refused": {"cause": "Fetch", "message": "Helm: no such chart"}})).work();
    world.delete_parent().work();
    assert_eq!(world.replace().put(core("ServiceAccount", "terrace-deployer")).work(), ["pre-install", "post-install"]);
}
