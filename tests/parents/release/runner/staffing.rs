//! There is a runner while there is a task, and none otherwise.

use serde_json::json;

use super::{chart, installed};
use crate::world::core;

#[test]
fn a_runner_waits_for_its_service_account() {
    let mut world = chart(&json!({}));
    world.remove("ServiceAccount", "terrace-deployer").is("Waiting", "Apply manifests/deployer in this namespace");
    assert!(world.runners().is_empty());
    world.put(core("ServiceAccount", "terrace-deployer")).golden("chart-runner-starts");
    assert_eq!(world.runners().len(), 1);
}

#[test]
fn a_runner_that_dies_in_mid_apply_has_a_successor_for_the_same_task() {
    let mut world = installed(&json!({}));
    world.chart_version("1.1.0").work_until("Apply");
    let (first, task) = (world.runners(), world.journal()["runner"]["task"].clone());
    let second = world.end_runners("Failed").golden("chart-runner-died").runners();
    assert!(second.len() == 1 && second != first && world.journal()["runner"]["task"] == task);
    // One that keeps dying is followed after a pause.
    assert_eq!((world.end_runners("Failed").runners().len(), world.wait(10).runners().len()), (0, 1));
    assert_eq!(world.work(), ["post-upgrade"]);
}

#[test]
fn a_runner_whose_settings_are_mended_is_replaced() {
    let mut world = chart(&json!({"runner": {"scheduling": {"nodeSelector": {"pool": "none"}}}}));
    let stuck = world.runners();
    let next = world.edit(&json!({"runner": {"scheduling": null}})).runners();
    assert!(next.len() == 1 && next != stuck, "{next:?}");
}
