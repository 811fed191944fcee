//! Runs the real machine against a model of the cluster and of the receivers, on a virtual clock.
//!
//! One seed gives one schedule of changes and faults, and then calm. `SCHEDULES=n` sets how many seeds are tried, and
//! `FIRST=n` where they begin. What is judged is what the receivers got, against what really happened to the objects.

mod judge;
mod parents;
mod world;

use self::world::{Bug, World};

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[test]
fn nothing_is_lost_or_repeated_under_any_fault() {
    let first = setting("FIRST", 0);
    let mut delivered = 0;
    for seed in first..first + setting("SCHEDULES", 40) {
        delivered += World::play(seed, None).unwrap_or_else(|offence| panic!("FIRST={seed} SCHEDULES=1: {offence}"));
    }
    assert!(delivered > 0);
}

#[test]
fn the_judge_catches_each_planted_bug() {
    for (bug, offence) in [
        (Bug::WritesIgnoreVersions, "repeated"),
        (Bug::FailedWritesPassForDone, "repeated"),
        (Bug::RestartsDropTheOutbox, "lost"),
        (Bug::FirstListsPassForNews, "old history"),
        (Bug::WaitsAreIgnored, "too early"),
        (Bug::OneSendAtATime, "held up"),
    ] {
        let is_caught = (0..100).any(|seed| World::play(seed, Some(bug)).is_err_and(|found| found.contains(offence)));
        assert!(is_caught, "{bug:?}");
    }
}
