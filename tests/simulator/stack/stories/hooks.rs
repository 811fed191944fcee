//! A deletion, of whatever cascade, neither loses a hook's Job nor repeats one.

use serde_json::json;
use terrace_core::api::{names, stack::record::Outcome};

use super::live_record;
use crate::model::{
    Kind, Object, World,
    collector::{FOREGROUND, ORPHAN},
    jobs,
};
use crate::stack::{
    scenario::{self, Cascade, NETWORK},
    simulation::Simulation,
};

#[test]
fn a_hook_that_a_foreground_deletion_takes_away_before_it_starts_still_runs() {
    let mut simulation = Simulation::with_an_after_apply_hook(FOREGROUND);
    simulation.delete_just_before_the_hook_starts();
    simulation.await_receipt("-1-a0-ended");
    simulation.ends_well();
}

#[test]
fn a_hook_still_runs_when_the_view_shows_its_job_after_a_foreground_deletion_has_taken_it() {
    for is_seen_let_go in [false, true] {
        let mut simulation = Simulation::with_an_after_apply_hook(FOREGROUND);
        simulation.await_receipt("-a0-started");
        if is_seen_let_go {
            let is_let_go = |job: &Object| job.name.ends_with("-a0") && job.json["spec"]["suspend"] == false;
            simulation.await_that("it is let go", |world| world.api.list(Kind::Job).iter().any(|job| is_let_go(job)));
        }
        simulation.metacontroller.caches.advance(&mut simulation.world, &[Kind::Job]);
        simulation.stall(Kind::Job, 20);
        simulation.scenario.delete(&mut simulation.world);
        simulation.kubernetes.step(&mut simulation.world);
        simulation.ends_well();
    }
}

#[test]
fn a_receipt_from_before_the_deletion_wins_over_a_stand_in_although_it_is_seen_late() {
    let mut simulation = Simulation::with_an_after_apply_hook(FOREGROUND);
    simulation.scenario.deletion = Some(Cascade(None));
    simulation.await_receipt("-a0-started");
    simulation.stall(Kind::ControllerRevision, 20);
    simulation.scenario.delete(&mut simulation.world);
    simulation.await_receipt("-1-a0-ended");
    let jobs = simulation.world.api.history(Kind::Job);
    assert!(jobs.iter().all(|event| !event.object.name.ends_with("-a0r")));
    simulation.ends_well();
}

#[test]
fn the_stand_in_for_an_orphaned_hook_outlasts_an_invalid_spec() {
    let mut simulation = Simulation::with_an_after_apply_hook(ORPHAN);
    simulation.delete_just_before_the_hook_starts();
    simulation.await_receipt("-a0r-started");
    simulation.stall(Kind::ControllerRevision, 10);
    scenario::set(&mut simulation.world, NETWORK, &["spec", "path"], "../outside".into());
    simulation.ends_well();
}

#[test]
fn a_hook_runs_once_although_the_job_that_it_stood_in_for_is_deleted() {
    let mut simulation = Simulation::with_an_after_apply_hook(ORPHAN);
    simulation.delete_just_before_the_hook_starts();
    simulation.await_receipt("-a0r-started");
    simulation.await_that("the stand-in runs", |world| !world.stack.hooks.is_empty());
    for job in simulation.world.api.list(Kind::Job).iter().filter(|job| job.name.ends_with("-1-a0")) {
        simulation.world.api.delete(Kind::Job, &job.name, None);
    }
    for receipt in
        simulation.world.api.list(Kind::ControllerRevision).iter().filter(|it| it.name.ends_with("-1-a0-started"))
    {
        simulation.world.api.delete(Kind::ControllerRevision, &receipt.name, None);
    }
    simulation.ends_well();
}

#[test]
fn a_destroy_does_not_take_the_name_of_an_orphaned_job_that_never_claimed() {
    let mut simulation = Simulation::with_an_after_apply_hook(ORPHAN);
    simulation.delete_just_before_the_hook_starts();
    let first = simulation.world.api.list(Kind::Job).remove(0);
    let mut unclaimed = json!({"metadata": {"labels": first.json["metadata"]["labels"]}, "spec": first.json["spec"]});
    unclaimed["status"] = json!({"conditions": [{"type": "Failed", "status": "True"}]});
    simulation.world.api.create(Kind::Job, &format!("{}2", first.name.strip_suffix('1').unwrap()), unclaimed);
    simulation.ends_well();
}

#[test]
fn a_retry_clears_a_hook_that_failed_after_a_destroy() {
    let mut simulation = Simulation::with_an_after_apply_hook(ORPHAN);
    simulation.scenario.deletion = None;
    simulation.settle();
    scenario::set(&mut simulation.world, NETWORK, &["spec", "policy"], json!({"rules": [{"then": "Allow"}]}));
    scenario::set(&mut simulation.world, NETWORK, &["spec", "mode"], "Destroy".into());
    simulation.await_that("the destroy's hook runs", |world| world.stack.hooks.len() == 2);
    let pod = jobs::live_pods(&simulation.world).into_iter().find(|pod| pod.name.contains("-a0")).unwrap();
    simulation.kubernetes.end(&mut simulation.world, &pod, 1);
    let is =
        |reason: &'static str| move |world: &World| world.api.get(Kind::Stack, NETWORK).unwrap().reason() == reason;
    simulation.await_that("it has failed", is("Failed"));
    scenario::try_again(&mut simulation.world, NETWORK);
    simulation.await_that("the failure is cleared", is("Destroyed"));
    assert_eq!(simulation.world.stack.hooks.len(), 2);
}

#[test]
fn a_foreground_deletion_just_after_a_destroy_loses_no_hook_and_leaves_no_record() {
    for policy in ["Destroy", "Orphan"] {
        let mut simulation = Simulation::with_an_after_apply_hook(FOREGROUND);
        simulation.settle();
        scenario::set(&mut simulation.world, NETWORK, &["spec", "deletionPolicy"], policy.into());
        scenario::set(&mut simulation.world, NETWORK, &["spec", "mode"], "Destroy".into());
        let has_ended =
            |outcome| move |world: &World| live_record(world).last.is_some_and(|last| last.outcome == outcome);
        simulation.await_that("the destroy is held", has_ended(Outcome::Held));
        let id = live_record(&simulation.world).plan.unwrap().summary.id;
        scenario::set(&mut simulation.world, NETWORK, &["spec", "approvedPlan"], id.into());
        simulation.await_that("it is destroyed", has_ended(Outcome::Destroyed));
        simulation.scenario.delete(&mut simulation.world);
        simulation.await_that("the Stack is gone", |world| world.api.get(Kind::Stack, NETWORK).is_none());
        assert_eq!(simulation.world.stack.hooks.len(), 2);
        simulation.await_that("the record is gone", |world| {
            world.api.get(Kind::ConfigMap, &names::record(NETWORK)).is_none()
        });
        simulation.ends_well();
    }
}
