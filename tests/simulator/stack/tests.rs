//! Searches the schedules of a Stack, and checks that the invariants catch planted bugs.

use super::{planted::Bug, simulation::Simulation};
use crate::{
    model::Weather,
    search::{Search, failure},
    subject::Invariant,
};

const SEARCH: Search = Search { default_schedules: 48 };

/// A simulator that stopped reaching one of these would pass without testing it.
const EXPECTED: &[&str] = &[
    "Waiting",
    "Running",
    "Applied",
    "Planned",
    "Destroyed",
    "AwaitingApproval",
    "Denied",
    "Retrying",
    "Failed",
    "Interrupted",
    "Suspended",
    "InvalidSpec",
    "Void",
    "run Withdrawn",
    "run Drifted",
    "run Postponed",
    "asked an upstream to run",
    "DriftFound",
    "PerpetualDiff",
    "drift that the state has",
    "long stall",
    "lost status write",
    "late status write",
    "failed child write",
    "restart",
    "pruned",
    "deleted a running Job",
    "two Pods of one Job",
    "waited for a live run",
    "closed a dead run",
    "killed in mid-apply",
    "stopped in mid-apply",
    "failed in mid-apply",
    "lost state",
    "restored state",
    "approved despite a crash",
    "approved despite a swapped state",
    "approved despite drift",
    "approved despite a rule",
    "approved despite a loss",
    "approved despite a restore",
    "confirmed a restore",
    "lost record",
    "recreated",
    "run Locked",
    "locked from a laptop",
    "released an abandoned lock",
    "run Rescued",
    "saved a state late",
    "a person recovered a state",
    "timed out",
    "leaked a resource",
    "lost the answer to a write",
    "beforeApply",
    "afterApply",
    "destroyed after its dependant",
    "released by the selector",
    "released: Destroy, background",
    "released: Destroy, foregroundDeletion",
    "released: Destroy, orphan",
    "released: Orphan, background",
    "released: Orphan, foregroundDeletion",
    "released: Orphan, orphan",
];

#[test]
fn invariants_hold_under_every_fault() {
    SEARCH.run(EXPECTED, |seed| Simulation::new(seed, None).storm().recover());
}

#[test]
fn invariants_hold_under_the_large_overlay() {
    Search { default_schedules: 80 }.run(EXPECTED, |seed| Simulation::without_pods(seed).storm().recover());
}

#[test]
fn invariants_hold_for_a_team() {
    let expected = [
        "Cancelled",
        "run Deferred",
        "approved despite a replan",
        "approved despite an intervention",
        "approved despite a check",
        "edited the state",
        "replayed a request",
        "filled the queue",
        "planned a Proposal again",
        "merged a Proposal",
        "applied in a window that a person opened",
    ];
    Search { default_schedules: 24 }.run(&expected, |seed| Simulation::with_team(seed, None).storm().recover());
}

#[test]
fn planted_bugs_of_teams_are_caught() {
    for (bug, invariant, first) in Bug::OF_TEAMS {
        let caught = (first..500).any(|seed| {
            let simulation = Simulation::with_team(seed, Some(bug));
            if (simulation.scenario.stacks.len() > 1) != (bug == Bug::BlindToQueue) {
                return false;
            }
            let violation = simulation.storm().recover().world.violation;
            println!("{bug:?}, seed {seed}: {:?}", violation.as_ref().map(|found| found.invariant));
            violation.is_some_and(|violation| violation.invariant == invariant)
        });
        assert!(caught, "{invariant:?} does not catch {bug:?}");
    }
}

fn count_applies(seed: u64, bug: Option<Bug>) -> Simulation {
    let calm = Simulation::new(seed, None).series_of_edits(Weather::Calm);
    let expected = calm.world.stack.applies;
    assert!(calm.world.violation.is_none() && expected >= 4, "without faults, {:?}", failure(seed, &calm));
    let mut faulty = Simulation::new(seed, bug).series_of_edits(Weather::Unreliable);
    let applies = faulty.world.stack.applies;
    let detail = || format!("{applies} applies with faults, and {expected} without");
    faulty.world.require(applies == expected, Invariant::NoApplyIsRepeated, detail);
    faulty
}

#[test]
fn faults_neither_add_nor_lose_an_apply() {
    let failures: Vec<String> = SEARCH.seeds(12).filter_map(|seed| failure(seed, &count_applies(seed, None))).collect();
    assert!(failures.is_empty(), "{} schedules failed", failures.len());
}

#[test]
fn a_seed_replays_exactly() {
    let [first, second] = [(); 2].map(|()| Simulation::new(2, None).storm().world.trace);
    assert!(first.len() > 50 && first == second);
}

#[test]
fn planted_bugs_are_caught() {
    for (bug, invariant) in Bug::CAUGHT_BY {
        let caught = (0..2000).any(|seed| {
            let simulation = Simulation::new(seed, Some(bug));
            if !bug.may_show_in(&simulation.scenario) {
                return false;
            }
            let ended = match invariant {
                Invariant::NoApplyIsRepeated => count_applies(seed, Some(bug)),
                _ => simulation.storm().recover(),
            };
            println!("{bug:?}, seed {seed}: {:?}", ended.world.violation.as_ref().map(|found| found.invariant));
            ended.world.violation.is_some_and(|violation| violation.invariant == invariant)
        });
        assert!(caught, "{invariant:?} does not catch {bug:?}");
    }
}

#[test]
fn a_stack_that_moves_between_shards_is_neither_destroyed_nor_run_twice() {
    SEARCH.run_with_shards("handed over beside a running Job", |seed| Simulation::new(seed, None).storm().recover());
}
