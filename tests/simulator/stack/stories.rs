//! Races that a search finds only rarely, each told step by step and without chance faults.

use serde_json::json;
use terrace_core::api::{
    names,
    stack::record::{self, Outcome, Record},
};

use super::{
    accidents,
    cloud::{LINK, State},
    faults,
    scenario::{self, APP, Accident, Cascade, NETWORK, Scenario},
    simulation::Simulation,
};
use crate::model::{
    Kind, Object, World,
    collector::{FOREGROUND, ORPHAN},
    jobs,
};

impl Simulation {
    fn with_an_after_apply_hook(finalizer: &'static str) -> Self {
        let scenario = Scenario {
            stacks: &[NETWORK],
            before_apply: 0,
            after_apply: 1,
            waits: false,
            checks: false,
            habits: false,
            has_short_timeout: false,
            accident: None,
            deletion_policy: "Destroy",
            deletion: Some(Cascade(Some(finalizer))),
            ..Self::new(0, None).scenario
        };
        let mut simulation = Self::assemble(World::new(0), scenario.settings(), scenario);
        simulation.scenario.install(&mut simulation.world);
        simulation
    }

    fn with_hooks_and_policy(after_apply: usize, deletion_policy: &'static str) -> Self {
        let scenario = Scenario { after_apply, deletion_policy, ..Self::with_an_after_apply_hook(ORPHAN).scenario };
        let mut simulation = Self::assemble(World::new(0), scenario.settings(), scenario);
        simulation.scenario.install(&mut simulation.world);
        simulation
    }

    fn kill_every_pod_for(&mut self, seconds: usize) {
        for _ in 0..seconds {
            self.tick();
            for pod in jobs::live_pods(&self.world) {
                self.kubernetes.end(&mut self.world, &pod, 137);
            }
        }
    }

    fn delete_every_job(&mut self) {
        for job in self.world.api.list(Kind::Job) {
            self.world.api.delete(Kind::Job, &job.name, None);
        }
    }

    fn await_that(&mut self, what: &str, holds: impl Fn(&World) -> bool) {
        let deadline = self.world.api.now + 100;
        while !holds(&self.world) {
            assert!(self.world.api.now < deadline, "not seen that {what}:\n{}", self.world.trace.join("\n"));
            self.tick();
        }
    }

    fn await_receipt(&mut self, ending: &str) {
        self.await_that(&format!("a receipt ends in {ending}"), |world| {
            world.api.list(Kind::ControllerRevision).iter().any(|receipt| receipt.name.ends_with(ending))
        });
    }

    fn stall(&mut self, kind: Kind, seconds: i64) {
        self.metacontroller.caches.stall(kind, self.world.api.now + seconds);
    }

    /// Metacontroller sees the Job go before it sees why.
    fn delete_just_before_the_hook_starts(&mut self) {
        self.await_receipt("-a0-started");
        self.metacontroller.caches.advance(&mut self.world, &[Kind::ControllerRevision]);
        // By the time that it does, the garbage collector has finished.
        self.stall(Kind::Job, 5);
        self.stall(Kind::ControllerRevision, 10);
        self.stall(Kind::Stack, 15);
        self.scenario.delete(&mut self.world);
        self.kubernetes.step(&mut self.world);
    }

    fn ends_well(mut self) {
        (0..30).for_each(|_| self.tick());
        let world = self.recover().world;
        println!("{}", world.trace.join("\n"));
        assert!(world.violation.is_none(), "{:?}", world.violation);
    }
}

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

/// A Stack whose first run has applied, while Metacontroller still sees the record as that run has claimed it.
fn with_a_record_that_is_behind(after_apply: usize, deletion_policy: &'static str) -> Simulation {
    let mut simulation = Simulation::with_hooks_and_policy(after_apply, deletion_policy);
    let has_record = |world: &World| world.api.get(Kind::ConfigMap, &names::record(NETWORK)).is_some();
    simulation.await_that("a run has claimed", has_record);
    simulation.metacontroller.caches.advance(&mut simulation.world, &[Kind::ConfigMap]);
    simulation.stall(Kind::ConfigMap, 50);
    simulation.await_that("it has ended", |world| record(world).last.is_some() && jobs::live_pods(world).is_empty());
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
    simulation.await_that("it has ended", |world| record(world).last.is_some() && jobs::live_pods(world).is_empty());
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
fn a_record_that_is_behind_does_not_hide_that_a_hook_is_owed() {
    let mut simulation = with_a_record_that_is_behind(1, "Orphan");
    simulation.scenario.delete(&mut simulation.world);
    simulation.await_receipt("-1-a0-ended");
    simulation.ends_well();
}

#[test]
fn a_run_that_left_neither_a_job_nor_a_trace_in_the_view_still_gets_its_hook() {
    let mut simulation = Simulation::with_an_after_apply_hook(FOREGROUND);
    simulation.scenario.deletion_policy = "Orphan";
    scenario::set(&mut simulation.world, NETWORK, &["spec", "deletionPolicy"], "Orphan".into());
    simulation.settle();
    simulation.stall(Kind::ConfigMap, 40);
    scenario::set(&mut simulation.world, NETWORK, &["spec", "vars", "size"], 1.into());
    simulation.await_that("the second apply is made", |world| world.stack.applies == 2);
    simulation.scenario.delete(&mut simulation.world);
    simulation.await_that("the Stack is gone", |world| world.api.get(Kind::Stack, NETWORK).is_none());
    assert_eq!(simulation.world.stack.hooks.len(), 2);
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
        let has_ended = |outcome| move |world: &World| record(world).last.is_some_and(|last| last.outcome == outcome);
        simulation.await_that("the destroy is held", has_ended(Outcome::Held));
        let id = record(&simulation.world).plan.unwrap().summary.id;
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

#[test]
fn a_value_that_the_service_drops_is_no_drift_after_a_crash() {
    let plain = Simulation::with_an_after_apply_hook(ORPHAN).scenario;
    let scenario = Scenario { habits: true, corrects_drift: false, after_apply: 0, deletion: None, ..plain };
    let mut simulation = Simulation::assemble(World::new(0), scenario.settings(), scenario);
    simulation.scenario.install(&mut simulation.world);
    simulation.settle();

    scenario::set(&mut simulation.world, NETWORK, &["spec", "vars", "size"], 1.into());
    simulation.await_that("the second apply is noted", |world| record(world).applies == 2);
    let pod = jobs::live_pods(&simulation.world).remove(0);
    simulation.kubernetes.end(&mut simulation.world, &pod, 137);
    simulation.await_that("a run has planned again", |world| record(world).plan.is_some_and(|plan| !plan.applied));
    let after = record(&simulation.world);
    assert!(after.crash.is_some() && after.drift.is_none(), "{after:?}");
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
    let mut taken = record(&simulation.world);
    let successor = taken.active.as_mut().unwrap();
    (successor.number, successor.pod_uid, taken.sequence) = (2, "another-pod".into(), 2);
    simulation.world.api.update(Kind::ConfigMap, &names::record(NETWORK), |map| {
        map["data"][record::KEY] = json!(taken).to_string().into();
    });
    simulation.await_that("the first run gives up", |world| {
        world.trace.iter().any(|line| line.ends_with("another run has taken over this Stack"))
    });
    assert_eq!(record(&simulation.world), taken);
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
    simulation.await_that("a plan is held", |world| record(world).last.is_some_and(|it| it.outcome == Outcome::Held));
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
    simulation.await_that("the apply is counted", |world| has_record(world) && record(world).applies == 1);
    let job = record(&simulation.world).active.unwrap().job;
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
    simulation
        .await_that("the drift is found", |world| record(world).drift.is_some() && record(world).active.is_none());
    simulation.scenario.delete(&mut simulation.world);
    simulation.await_that("the Stack is gone", |world| world.api.get(Kind::Stack, NETWORK).is_none());
    accidents::recreate(&mut simulation.world, NETWORK);
    simulation.ends_well();
}

fn record(world: &World) -> Record {
    super::pod::record_in(&world.api.get(Kind::ConfigMap, &names::record(NETWORK)).unwrap())
}
