//! The checks that come in every interval, and the drift that they find.

use serde_json::json;

use super::{
    applied,
    runner::{Point, cloud::DATABASE},
};
use crate::world::World;

const HOUR: i64 = 3600;

/// A Stack whose check has found that someone changed the database's port by hand.
fn drifted() -> World {
    let mut world = applied(&json!({}));
    world.cloud().real.get_mut(DATABASE).unwrap()["port"] = 6543.into();
    world.wait_until_due().finish_run();
    world
}

#[test]
fn a_check_leaves_the_stack_ready_while_it_runs() {
    let mut world = applied(&json!({}));
    world.wait_until_due().golden("check-due").is("Applied", "").has_jobs(&["1", "2"]);
    world.run_until(Point::Plan).golden("check-running").is("Applied", "");
    world.finish_run().is("Applied", "").has_drift("NoDrift", "found no drift");
}

#[test]
fn a_check_that_is_a_little_late_still_runs() {
    applied(&json!({})).wait_until_due().wait(90).golden("check-a-little-late").has_jobs(&["1", "2"]);
}

#[test]
fn a_check_that_was_missed_in_an_outage_waits_for_its_next_turn_but_only_once() {
    let mut world = applied(&json!({}));
    world.wait_until_due().wait(HOUR / 2).golden("check-missed-in-an-outage").is("Applied", "").has_jobs(&["1"]);
    assert!(world.status()["postponedUntil"].is_string());
    world.wait_until_due().wait(HOUR / 2).golden("check-missed-twice").has_jobs(&["1", "2"]);
}

#[test]
fn the_jobs_of_the_last_two_runs_and_of_the_last_apply_stay() {
    let mut world = applied(&json!({}));
    world.wait_until_due().finish_run().wait_until_due().finish_run().has_jobs(&["1", "2", "3"]);
    world.wait_until_due().finish_run().golden("old-jobs-are-pruned").has_jobs(&["1", "3", "4"]);
}

#[test]
fn a_hand_edit_is_reported_and_undone_only_by_an_approval() {
    let mut world = drifted();
    world.golden("drift-reported").is("Applied", "").has_drift("DriftFound", "Edited by hand: port.");
    assert_eq!(world.cloud().real[DATABASE]["port"], 6543);
    assert_eq!(world.approve().finish_run().has_drift("NoDrift", "").cloud().real[DATABASE]["port"], 5432);
}

#[test]
fn a_change_that_would_undo_a_hand_edit_asks_first() {
    let mut world = drifted();
    world.edit(&json!({"vars": {"size": 2}})).finish_run().golden("drift-holds-a-later-change");
    world.is("AwaitingApproval", "held by reported drift that it would undo (aws_db_instance.main)");
}

#[test]
fn a_data_source_that_changes_is_not_taken_for_a_hand_edit() {
    let mut world = applied(&json!({}));
    world.cloud().image = "image-2";
    world.wait_until_due().finish_run().golden("drift-from-a-data-source").is("Applied", "");
    world.has_drift("DriftFound", "No hand edit was found");
}
