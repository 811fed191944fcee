//! Searches the schedules of a chart, and checks that the invariants catch planted bugs.

use super::{planted::Bug, simulation::Simulation};
use crate::search::Search;

const SEARCH: Search = Search { default_schedules: 30 };

/// A simulator that stopped reaching one of these would pass without testing it.
const EXPECTED: &[&str] = &[
    "Deployed",
    "Failed",
    "RolledBack",
    "Suspended",
    "ran backup",
    "ran migrate",
    "ran announce",
    "ran seed",
    "ran revert",
    "ran drain",
    "ran purge",
    "a runner died at work",
    "two Pods of one Job",
    "lost answer",
    "a webhook is away",
    "the repository is away",
    "refused by the API server",
    "the runner removed a Deployment",
    "retried",
    "finished by hand",
    "edited by hand",
    "asked for a rollback",
    "lost the report",
    "moved with no Job",
    "long stall",
    "restart",
    "deleted a running Job",
    "deleted: background",
    "deleted: foregroundDeletion",
    "deleted: orphan",
    "confirmed",
];

#[test]
fn invariants_hold_under_every_fault() {
    SEARCH.run(EXPECTED, |seed| Simulation::new(seed, None).storm().recover());
}

#[test]
fn invariants_hold_with_windows() {
    let expected = [
        "waited for a window",
        "a deletion waited for a window",
        "opened a window",
        "went on after the window",
        "ran revert",
    ];
    SEARCH.run(&expected, |seed| Simulation::new(seed, None).with_windows().storm().recover());
}

#[test]
fn a_seed_replays_exactly() {
    let [first, second] = [(); 2].map(|()| Simulation::new(0, None).storm().world.trace);
    assert!(first.len() > 50 && first == second);
}

#[test]
fn planted_bugs_are_caught() {
    for (bug, invariant) in Bug::CAUGHT_BY {
        let broken = |seed| Simulation::new(seed, Some(bug)).storm().recover().world.violation.map(|it| it.invariant);
        let seed = (0..60).find(|seed| broken(*seed) == Some(invariant));
        println!("{bug:?}: seed {}", seed.unwrap_or_else(|| panic!("{invariant:?} does not catch {bug:?}")));
    }
}

#[test]
fn a_chart_that_moves_between_shards_keeps_the_invariants() {
    SEARCH.run_with_shards("handed over beside a running Job", |seed| Simulation::new(seed, None).storm().recover());
}
