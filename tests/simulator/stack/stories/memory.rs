//! A crash, a lost record, a restore or a Stack that is made again leads to nothing unasked.

use serde_json::json;
use terrace_core::api::{
    names,
    stack::record::{self, Outcome, Record},
};

use super::live_record;
use crate::model::{Kind, World, collector::ORPHAN, jobs};
use crate::stack::{
    accidents,
    ambush::Ambush,
    backend::Trouble,
    cloud::{DRIFTED, LINK, SERVER, State},
    faults,
    scenario::{self, APP, Accident, NETWORK, Scenario},
    simulation::Simulation,
};

#[test]
fn a_dependant_that_has_read_a_restored_state_runs_again_once_its_upstream_has_recovered() {
    let plain = Simulation::with_an_after_apply_hook(ORPHAN).scenario;
    let scenario = Scenario { stacks: &[NETWORK, APP], reads_state: true, after_apply: 0, deletion: None, ..plain };
    let mut simulation = Simulation::assemble(World::new(0), scenario.settings(), scenario);
    simulation.scenario.install(&mut simulation.world);
    simulation.settle();
    let older = simulation.world.stack.cloud(NETWORK).backend.state.clone();
    scenario::set(&mut simulation.world, NETWORK, &["spec", "vars", "disk"], 1.into());
    simulation.settle();

    simulation.world.stack.cloud(NETWORK).backend.state = older;
    scenario::try_again(&mut simulation.world, APP);
    simulation.settle();
    assert_eq!(simulation.world.stack.cloud(APP).real[LINK], "0");

    simulation.world.stack.cloud(NETWORK).backend.state = State { lineage: 1, ..State::default() };
    scenario::try_again(&mut simulation.world, NETWORK);
    simulation.settle();
    assert_eq!(simulation.world.stack.cloud(APP).real[LINK], "1");
}

#[test]
fn a_value_that_the_service_drops_is_no_drift_after_a_crash() {
    let plain = Simulation::with_an_after_apply_hook(ORPHAN).scenario;
    let scenario = Scenario { habits: true, corrects_drift: false, after_apply: 0, deletion: None, ..plain };
    let mut simulation = Simulation::assemble(World::new(0), scenario.settings(), scenario);
    simulation.scenario.install(&mut simulation.world);
    simulation.settle();

    scenario::set(&mut simulation.world, NETWORK, &["spec", "vars", "size"], 1.into());
    simulation.await_that("the second apply is noted", |world| live_record(world).applies == 2);
    let pod = jobs::live_pods(&simulation.world).remove(0);
    simulation.kubernetes.end(&mut simulation.world, &pod, 137);
    simulation.await_that("a run has planned again", |world| live_record(world).plan.is_some_and(|plan| !plan.applied));
    let after = live_record(&simulation.world);
    assert!(after.crash.is_some() && after.drift.is_none(), "{after:?}");
    simulation.ends_well();
}

#[test]
fn a_hand_edit_that_the_state_has_too_needs_another_approval_after_a_rescue() {
    let plain = Simulation::with_an_after_apply_hook(ORPHAN).scenario;
    let scenario = Scenario { habits: true, corrects_drift: false, after_apply: 0, deletion: None, ..plain };
    let mut simulation = Simulation::assemble(World::new(0), scenario.settings(), scenario);
    simulation.scenario.install(&mut simulation.world);
    simulation.settle();
    let has_ended_as = |outcome| move |world: &World| live_record(world).last.is_some_and(|it| it.outcome == outcome);

    faults::drift(&mut simulation.world, NETWORK);
    simulation.world.stack.cloud(NETWORK).refresh_from_a_laptop();
    scenario::set(&mut simulation.world, NETWORK, &["spec", "vars", "size"], 1.into());
    simulation.await_that("the plan is held", has_ended_as(Outcome::Held));
    let held = live_record(&simulation.world).plan.unwrap().summary.id;
    scenario::set(&mut simulation.world, NETWORK, &["spec", "approvedPlan"], held.into());

    simulation.await_that("the engine applies", |world| world.stack.applies == 2);
    simulation.tick();
    simulation.world.stack.ambush = Some(Ambush::Unsaved(Trouble::Refuses));
    simulation.delete_every_job();
    simulation.await_that("the state is rescued", has_ended_as(Outcome::Rescued));
    assert!(simulation.world.stack.cloud(NETWORK).real[SERVER].starts_with(DRIFTED));
    simulation.ends_well();
}

#[test]
fn a_run_that_another_has_taken_the_stack_from_writes_nothing_more() {
    let plain = Simulation::with_an_after_apply_hook(ORPHAN).scenario;
    let scenario = Scenario { waits: true, after_apply: 0, deletion: None, ..plain };
    let mut simulation = Simulation::assemble(World::new(0), scenario.settings(), scenario);
    simulation.scenario.install(&mut simulation.world);
    simulation.await_that("it waits at the gate", |world| {
        world.api.get(Kind::Stack, NETWORK).is_some_and(|stack| stack.reason() == "Waiting")
    });

    // A run cannot tell a Pod that was deleted by force from one that has died, so it takes the Stack from either.
    let mut taken = live_record(&simulation.world);
    let successor = taken.active.as_mut().unwrap();
    (successor.number, successor.pod_uid, taken.sequence) = (2, "another-pod".into(), 2);
    simulation.world.api.update(Kind::ConfigMap, &names::record(NETWORK), |map| {
        map["data"][record::KEY] = json!(taken).to_string().into();
    });
    simulation.await_that("the first run gives up", |world| {
        world.trace.iter().any(|line| line.ends_with("another run has taken over this Stack"))
    });
    assert_eq!(live_record(&simulation.world), taken);
}

#[test]
fn a_backup_from_the_first_plan_does_not_have_everything_created_again() {
    let mut simulation = Simulation::with_hooks_and_policy(0, "Orphan");
    simulation.scenario.deletion = None;
    let has_record = |world: &World| world.api.get(Kind::ConfigMap, &names::record(NETWORK)).is_some();
    simulation.await_that("the first run has the Stack", has_record);
    let backup = simulation.back_up();
    simulation.settle();

    simulation.suffer(Accident::Restore { with_state: true }, &backup);
    simulation
        .await_that("a plan is held", |world| live_record(world).last.is_some_and(|it| it.outcome == Outcome::Held));
    assert_eq!(simulation.world.stack.applies, 1);
}

#[test]
fn a_first_apply_that_died_is_still_destroyed_after_its_record_is_lost() {
    let mut simulation = Simulation::with_hooks_and_policy(0, "Destroy");
    simulation.await_that("something is made", |world| !world.stack.clouds[NETWORK].real.is_empty());
    scenario::set(&mut simulation.world, NETWORK, &["spec", "path"], "../outside".into());
    simulation.kill_every_pod_for(10);
    accidents::lose_record(&mut simulation.world);
    simulation.scenario.delete(&mut simulation.world);
    (0..90).for_each(|_| simulation.tick());
    assert_eq!(simulation.world.api.get(Kind::Stack, NETWORK).unwrap().reason(), "InvalidSpec");
    simulation.ends_well();
}

#[test]
fn a_run_does_not_apply_if_another_has_begun_a_new_record_before_the_inputs_were_saved() {
    let mut simulation = Simulation::with_hooks_and_policy(0, "Destroy");
    let has_record = |world: &World| world.api.get(Kind::ConfigMap, &names::record(NETWORK)).is_some();
    simulation.await_that("the apply is counted", |world| has_record(world) && live_record(world).applies == 1);
    let job = live_record(&simulation.world).active.unwrap().job;
    accidents::lose_record(&mut simulation.world);
    let begun = json!(Record { sequence: 1, ..Record::new() }).to_string();
    simulation.world.api.create(Kind::ConfigMap, &names::record(NETWORK), json!({"data": {record::KEY: begun}}));
    simulation.await_that("a run applies", |world| world.stack.applies == 1);
    assert!(!simulation.world.stack.applied_jobs.contains(&job));
    simulation.ends_well();
}

#[test]
fn a_stack_that_is_made_again_does_not_offer_the_plan_of_the_earlier_one() {
    let scenario = Scenario { corrects_drift: false, ..Simulation::with_hooks_and_policy(0, "Orphan").scenario };
    let mut simulation = Simulation::assemble(World::new(0), scenario.settings(), scenario);
    simulation.scenario.install(&mut simulation.world);
    simulation.settle();
    faults::drift(&mut simulation.world, NETWORK);
    scenario::try_again(&mut simulation.world, NETWORK);
    simulation.await_that("the drift is found", |world| {
        live_record(world).drift.is_some() && live_record(world).active.is_none()
    });
    simulation.scenario.delete(&mut simulation.world);
    simulation.await_that("the Stack is gone", |world| world.api.get(Kind::Stack, NETWORK).is_none());
    accidents::recreate(&mut simulation.world, NETWORK);
    simulation.ends_well();
}
