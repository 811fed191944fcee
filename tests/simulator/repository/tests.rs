//! Searches the schedules of a Repository, and checks that the invariants catch planted bugs.

use super::{planted::Bug, simulation::Simulation};
use crate::{search::Search, subject::Invariant};

const SEARCH: Search = Search { default_schedules: 12 };

/// A simulator that stopped reaching one of these would pass without testing it.
const EXPECTED: &[&str] = &[
    "applied by a review",
    "Denied",
    "a watcher died before a call",
    "a watcher died in a write to a page",
    "a watcher died in a write to the forge",
    "two watchers at once",
    "lost a race for a page",
    "a write landed late",
    "Git is away",
    "the forge is away",
    "met a rate limit",
    "a listing missed a pull request",
    "merged, and Git told first",
    "merged, and the forge told first",
    "a conflict kept it from being merged",
    "rebased",
    "restored an earlier commit",
    "edited the comment",
    "restored the comment's text",
    "deleted the comment",
    "reopened",
    "drift",
    "Add",
    "Break",
    "Move",
    "MoveWithName",
    "Remove",
    "proposed another spec",
    "narrowed the Repository",
    "deleted the index",
    "deleted the list",
    "deleted the Repository in the background",
    "handed a Stack over",
];

#[test]
fn invariants_hold_under_every_fault() {
    SEARCH.run(EXPECTED, |seed| whole_schedule(seed, None));
}

#[test]
fn invariants_hold_for_one_review() {
    Search { default_schedules: 16 }.run(&["applied by a review"], |seed| Simulation::one_review(seed, None));
}

fn whole_schedule(seed: u64, bug: Option<Bug>) -> Simulation {
    Simulation::new(seed, bug).storm().recover()
}

#[test]
fn a_seed_replays_exactly() {
    let [first, second] = [(); 2].map(|()| Simulation::one_review(0, None).world.trace);
    assert!(first.len() > 50 && first == second);
}

#[test]
fn planted_bugs_in_approvals_are_caught() {
    require_that_each_is_caught(&Bug::OF_APPROVALS, Simulation::one_review);
}

#[test]
fn other_planted_bugs_are_caught() {
    require_that_each_is_caught(&Bug::OTHERS, whole_schedule);
}

/// Each search starts at the seed that has caught its bug before. If the model has changed, it goes on from there.
fn require_that_each_is_caught(bugs: &[(Bug, Invariant, u64)], schedule: fn(u64, Option<Bug>) -> Simulation) {
    for &(bug, invariant, first) in bugs {
        let broken = |seed| schedule(seed, Some(bug)).world.violation.map(|it| it.invariant);
        let seed = (first..first + 200).find(|seed| broken(*seed) == Some(invariant));
        println!("{bug:?}: seed {}", seed.unwrap_or_else(|| panic!("{invariant:?} does not catch {bug:?}")));
    }
}
