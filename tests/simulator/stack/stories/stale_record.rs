//! A deleted Stack does not go early because Metacontroller's view of its record is behind.

use terrace_core::api::names;

use super::live_record;
use crate::model::{Kind, World, collector::FOREGROUND, jobs};
use crate::stack::{
    scenario::{self, NETWORK},
    simulation::Simulation,
};

/// A Stack whose first run has applied, while Metacontroller still sees the record as that run has claimed it.
fn with_a_record_that_is_behind(after_apply: usize, deletion_policy: &'static str) -> Simulation {
    let mut simulation = Simulation::with_hooks_and_policy(after_apply, deletion_policy);
    let has_record = |world: &World| world.api.get(Kind::ConfigMap, &names::record(NETWORK)).is_some();
    simulation.await_that("a run has claimed", has_record);
    simulation.metacontroller.caches.advance(&mut simulation.world, &[Kind::ConfigMap]);
    simulation.stall(Kind::ConfigMap, 50);
    simulation
        .await_that("it has ended", |world| live_record(world).last.is_some() && jobs::live_pods(world).is_empty());
    simulation.delete_every_job();
    simulation
}

#[test]
fn a_record_that_is_behind_does_not_make_a_stack_blank_although_no_destroy_gets_to_run() {
    for is_suspended in [false, true] {
        let mut simulation = with_a_record_that_is_behind(0, "Destroy");
        scenario::set(&mut simulation.world, NETWORK, &["spec", "suspend"], is_suspended.into());
        simulation.scenario.delete(&mut simulation.world);
        simulation.kill_every_pod_for(20);
        simulation.ends_well();
    }
}

#[test]
fn a_record_from_before_the_first_apply_does_not_make_a_stack_blank() {
    let mut simulation = Simulation::with_hooks_and_policy(0, "Destroy");
    scenario::set(&mut simulation.world, NETWORK, &["spec", "mode"], "Plan".into());
    simulation.await_that("it has planned", |world| world.api.get(Kind::Stack, NETWORK).unwrap().reason() == "Planned");
    simulation.stall(Kind::ConfigMap, 50);
    scenario::set(&mut simulation.world, NETWORK, &["spec", "mode"], "Apply".into());
    simulation.await_that("it applies", |world| !world.stack.clouds[NETWORK].real.is_empty());
    simulation.scenario.delete(&mut simulation.world);
    simulation.delete_every_job();
    simulation.kill_every_pod_for(20);
    simulation.ends_well();
}

/// A Stack that is deleted after its first apply, while Metacontroller sees neither that run's Job nor any record.
fn deleted_before_its_record_is_seen(after_apply: usize, deletion_policy: &'static str) -> Simulation {
    let mut simulation = Simulation::with_hooks_and_policy(after_apply, deletion_policy);
    simulation.tick();
    simulation.stall(Kind::ConfigMap, 50);
    simulation.stall(Kind::Secret, 50);
    simulation.await_that("it has applied", |world| world.stack.applies == 1);
    simulation
        .await_that("it has ended", |world| live_record(world).last.is_some() && jobs::live_pods(world).is_empty());
    simulation.scenario.delete(&mut simulation.world);
    simulation.delete_every_job();
    simulation
}

#[test]
fn a_first_record_that_is_not_yet_in_view_does_not_make_a_stack_blank() {
    for is_suspended in [false, true] {
        let mut simulation = deleted_before_its_record_is_seen(0, "Destroy");
        scenario::set(&mut simulation.world, NETWORK, &["spec", "suspend"], is_suspended.into());
        simulation.kill_every_pod_for(20);
        simulation.ends_well();
    }
}

#[test]
fn a_first_record_that_is_not_yet_in_view_does_not_hide_that_a_hook_is_owed() {
    let mut simulation = deleted_before_its_record_is_seen(1, "Orphan");
    simulation.await_receipt("-1-a0-ended");
    simulation.ends_well();
}

#[test]
fn a_record_that_is_behind_does_not_hide_that_a_hook_is_owed() {
    let mut simulation = with_a_record_that_is_behind(1, "Orphan");
    simulation.scenario.delete(&mut simulation.world);
    simulation.await_receipt("-1-a0-ended");
    simulation.ends_well();
}

#[test]
fn a_run_that_left_neither_a_job_nor_a_trace_in_the_view_still_gets_its_hook() {
    for seconds_of_dying_runs in [0, 25] {
        let mut simulation = Simulation::with_an_after_apply_hook(FOREGROUND);
        simulation.scenario.deletion_policy = "Orphan";
        scenario::set(&mut simulation.world, NETWORK, &["spec", "deletionPolicy"], "Orphan".into());
        simulation.settle();
        simulation.stall(Kind::ConfigMap, 40);
        scenario::set(&mut simulation.world, NETWORK, &["spec", "vars", "size"], 1.into());
        simulation.await_that("the second apply is made", |world| world.stack.applies == 2);
        simulation.scenario.delete(&mut simulation.world);
        simulation.kill_every_pod_for(seconds_of_dying_runs);
        simulation.await_that("the Stack is gone", |world| world.api.get(Kind::Stack, NETWORK).is_none());
        assert_eq!(simulation.world.stack.hooks.len(), 2);
        simulation.ends_well();
    }
}
