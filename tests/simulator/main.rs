//! Runs the real hook and the real runner's protocol against a model of everything else, on a virtual clock.
//!
//! `SCHEDULES=n` sets how many seeds are tried, and `FIRST=n` where they begin. `SEED=n` replays one, and prints
//! all that happened in it.

#![allow(clippy::unwrap_used, clippy::panic)]

mod api;
mod cache;
mod engine;
mod faults;
mod invariants;
mod kubernetes;
mod metacontroller;
mod planted;
mod runner;
mod scenario;
mod simulation;
mod world;

use std::{collections::BTreeSet, ops::Range};

use invariants::Invariant;
use planted::Bug;
use simulation::Simulation;
use world::Weather;

const DEFAULT_SCHEDULES: u64 = 48;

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

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

/// The seeds of a test that takes one in `share` of the schedules.
fn seeds(share: u64) -> Range<u64> {
    let (first, count) = (setting("FIRST").unwrap_or(0), setting("SCHEDULES").unwrap_or(DEFAULT_SCHEDULES));
    setting("SEED").map_or(first..first + count.div_ceil(share), |seed| seed..seed + 1)
}

/// What went wrong in a schedule, with how to replay it.
fn failure(seed: u64, simulation: &Simulation) -> Option<String> {
    if setting("SEED").is_some() {
        println!("{:?}\n{}", simulation.scenario, simulation.world.trace.join("\n"));
    }
    let violation = simulation.world.violation.as_ref()?;
    let failure = format!("SEED={seed} breaks {:?}: {}", violation.invariant, violation.detail);
    // With `--nocapture`, a long search shows each failure as it is found.
    println!("{failure}");
    Some(failure)
}

#[test]
fn invariants_hold_under_every_fault() {
    let (mut reached, mut failures) = (BTreeSet::new(), Vec::new());
    for seed in seeds(1) {
        let simulation = Simulation::new(seed, None).storm().recover();
        failures.extend(failure(seed, &simulation));
        reached.extend(simulation.world.reached);
    }
    assert!(failures.is_empty(), "{} schedules failed", failures.len());
    if seeds(1).start == 0 && seeds(1).end >= DEFAULT_SCHEDULES {
        let missed: Vec<_> = EXPECTED.iter().filter(|state| !reached.contains(**state)).collect();
        assert!(missed.is_empty(), "no schedule reached {missed:?}");
    }
}

fn count_applies(seed: u64, bug: Option<Bug>) -> Simulation {
    let calm = Simulation::new(seed, None).series_of_edits(Weather::Calm);
    let expected = calm.world.witness.applies;
    assert!(calm.world.violation.is_none() && expected >= 4, "without faults, {:?}", failure(seed, &calm));
    let mut faulty = Simulation::new(seed, bug).series_of_edits(Weather::Unreliable);
    let applies = faulty.world.witness.applies;
    let detail = || format!("{applies} applies with faults, and {expected} without");
    faulty.world.require(applies == expected, Invariant::NoApplyIsRepeated, detail);
    faulty
}

#[test]
fn faults_neither_add_nor_lose_an_apply() {
    let failures: Vec<String> = seeds(12).filter_map(|seed| failure(seed, &count_applies(seed, None))).collect();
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
        let caught = (0..400).any(|seed| {
            let simulation = Simulation::new(seed, Some(bug));
            if !bug.may_show_in(&simulation.scenario) {
                return false;
            }
            let ended = match invariant {
                Invariant::NoApplyIsRepeated => count_applies(seed, Some(bug)),
                Invariant::Converges | Invariant::AfterApplyIsPaid => simulation.storm().recover(),
                _ => simulation.storm(),
            };
            println!("{bug:?}, seed {seed}: {:?}", ended.world.violation.as_ref().map(|found| found.invariant));
            ended.world.violation.is_some_and(|violation| violation.invariant == invariant)
        });
        assert!(caught, "{invariant:?} does not catch {bug:?}");
    }
}
