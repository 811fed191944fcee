//! Searches the schedules of an Environment, and checks that the invariants catch planted bugs.

use super::{planted::Bug, simulation::Simulation, stories::Story};
use crate::search::Search;

const SEARCH: Search = Search { default_schedules: 30 };

/// A simulator that stopped reaching one of these would pass without testing it.
const EXPECTED: &[&str] = &[
    "Waiting",
    "Progressing",
    "Available",
    "Failed",
    "TearingDown",
    "Expired",
    "InvalidSpec",
    "edited while TearingDown",
    "edited while Expired",
    "lent the namespace",
    "kept for someone else's Stack",
    "saved a state",
    "gave up a state",
    "destroyed",
    "a destroy failed",
    "removed a Release",
    "removed a Namespace",
    "collected a Stack",
    "collected a Namespace",
    "collected after a refusal",
    "refused by EnvironmentHolds",
    "the namespace is gone",
    "long stall",
    "lost status write",
    "late status write",
    "failed child write",
    "restart",
    "deleted: background",
    "deleted: foregroundDeletion",
    "deleted: orphan",
];

#[test]
fn invariants_hold_under_every_fault() {
    SEARCH.run(EXPECTED, |seed| Simulation::drawn(seed).storm().recover());
}

#[test]
fn a_seed_replays_exactly() {
    let [first, second] = [(); 2].map(|()| Simulation::drawn(2).storm().world.trace);
    assert!(first.len() > 20 && first == second);
}

#[test]
fn planted_bugs_are_caught() {
    let missed = Bug::CAUGHT_BY.into_iter().filter_map(|(bug, invariant, story)| {
        let broken = story.play(Some(bug)).world.violation.map(|found| found.invariant);
        (broken != Some(invariant)).then_some((bug, story, broken))
    });
    assert_eq!(missed.collect::<Vec<_>>(), []);
}

#[test]
fn the_stories_end_well_without_a_bug() {
    let mut played = Vec::new();
    for (_, _, story) in Bug::CAUGHT_BY {
        if !played.contains(&story) {
            let world = story.play(None).world;
            assert!(world.violation.is_none(), "{story:?}: {:?}\n{}", world.violation, world.trace.join("\n"));
            played.push(story);
        }
    }
}

#[test]
fn the_status_names_the_stack_that_only_a_person_can_move() {
    for (story, remedy) in
        [(Story::OrphanAskedLate, "set Orphan by hand"), (Story::DependantSeenLate, "called off a destroy")]
    {
        let world = story.play(None).world;
        let is_mended = world.violation.is_none() && world.reached.contains(remedy);
        assert!(is_mended, "{story:?}: {:?}\n{}", world.violation, world.trace.join("\n"));
    }
}

#[test]
fn an_environment_that_moves_between_shards_keeps_the_invariants() {
    SEARCH.run_with_shards("handed over", |seed| Simulation::drawn(seed).storm().recover());
}
