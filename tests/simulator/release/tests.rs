//! Searches the schedules of a Release, and checks that the invariants catch planted bugs.

use super::{database::Step, planted::Bug, simulation::Simulation, stories::Story};
use crate::{
    model::Weather,
    search::{Search, failure},
    subject::Invariant,
};

const SEARCH: Search = Search { default_schedules: 30 };

/// A simulator that stopped reaching one of these would pass without testing it.
const EXPECTED: &[&str] = &[
    "Waiting",
    "RunningHook",
    "RollingOut",
    "Deployed",
    "Failed",
    "RolledBack",
    "Denied",
    "Suspended",
    "InvalidSpec",
    "preInstall",
    "postInstall",
    "preUpgrade",
    "postUpgrade",
    "preDowngrade",
    "postDowngrade",
    "a Job failed",
    "crash loop",
    "progress deadline",
    "rolled back",
    "retried",
    "finished by hand",
    "edited by hand",
    "deleted by hand",
    "removed a Deployment",
    "removed a ControllerRevision",
    "long stall",
    "lost status write",
    "late status write",
    "failed child write",
    "restart",
    "killed Pod",
    "deleted a running Job",
    "deleted a finished Job",
    "deleted: background",
    "deleted: foregroundDeletion",
    "deleted: orphan",
    "created again",
    "found a journal",
    "said what is there",
    "adopted",
];

#[test]
fn invariants_hold_under_every_fault() {
    SEARCH.run(EXPECTED, |seed| Simulation::new(seed, None).storm().recover());
}

#[test]
fn invariants_hold_under_the_large_overlay() {
    SEARCH.run(EXPECTED, |seed| Simulation::without_pods(seed).storm().recover());
}

#[test]
fn invariants_hold_with_windows() {
    let expected = [
        "waited for a window",
        "a deletion waited for a window",
        "opened a window",
        "went on after the window",
        "rolled back",
    ];
    SEARCH.run(&expected, |seed| Simulation::new(seed, None).with_windows().storm().recover());
}

/// The search allows whatever any order of events explains. Here, only one list of Jobs is right.
#[test]
fn faults_neither_add_nor_lose_a_job() {
    let expected =
        "0>1 pre0, 0>1 post0, 1>2 pre0, 1>2 pre1, 1>2 post0, 2>3 pre0, 2>3 pre1, 2>3 post0, 3>1 pre0, 3>1 post0";
    let failures = SEARCH.seeds(20).filter_map(|seed| {
        let mut simulation = Story::Tour.play(seed, Weather::Unreliable, None);
        let steps = simulation.world.release.finished.iter().map(|Step { change, is_post, index }| {
            format!("{}>{} {}{index}", change.from.unwrap_or(0), change.to, if *is_post { "post" } else { "pre" })
        });
        let ran = steps.collect::<Vec<_>>().join(", ");
        simulation.world.require(ran == expected, Invariant::HooksRunOnce, || ran.clone());
        failure(seed, &simulation)
    });
    assert_eq!(failures.count(), 0, "schedules failed");
}

#[test]
fn a_seed_replays_exactly() {
    let [first, second] = [(); 2].map(|()| Simulation::new(2, None).storm().world.trace);
    assert!(first.len() > 50 && first == second);
}

#[test]
fn planted_bugs_are_caught() {
    let mut sound = Vec::new();
    for (bug, invariant, story) in Bug::CAUGHT_BY {
        let broken = |seed, bug| story.play(seed, Weather::Calm, bug).world.violation.map(|found| found.invariant);
        let seed = (0..50).find(|seed| broken(*seed, Some(bug)) == Some(invariant));
        let seed = seed.unwrap_or_else(|| panic!("{invariant:?} does not catch {bug:?}"));
        println!("{bug:?}: {story:?}, seed {seed}");
        if !sound.contains(&(story, seed)) {
            assert_eq!(broken(seed, None), None, "{story:?} fails at seed {seed} without a bug");
            sound.push((story, seed));
        }
    }
}

#[test]
fn a_release_that_moves_between_shards_repeats_no_migration() {
    SEARCH.run_with_shards("handed over beside a running Job", |seed| Simulation::new(seed, None).storm().recover());
}
