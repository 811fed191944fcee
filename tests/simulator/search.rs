//! Which seeds a test tries, and how it reports them.

use std::{collections::BTreeSet, fmt::Debug, ops::Range};

use crate::model::{Simulation, shards};

pub struct Search {
    pub default_schedules: u64,
}

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

impl Search {
    /// The seeds of a test that takes one in `share` of the schedules.
    pub fn seeds(&self, share: u64) -> Range<u64> {
        let (first, count) = (setting("FIRST").unwrap_or(0), setting("SCHEDULES").unwrap_or(self.default_schedules));
        setting("SEED").map_or(first..first + count.div_ceil(share), |seed| seed..seed + 1)
    }

    /// Plays a third as many schedules under two shards, between which the parents keep moving. They must reach the
    /// state `handover`.
    pub fn run_with_shards<S: Debug>(&self, handover: &str, schedule: impl Fn(u64) -> Simulation<S>) {
        let expected = ["a shard lacks its related kinds", "asked for its turn", handover];
        Self { default_schedules: self.default_schedules.div_ceil(3) }
            .run(&expected, |seed| schedule(shards::FIRST_SEED + seed));
    }

    /// Requires that no schedule fails, and that the default ones together reach each `expected` state.
    pub fn run<S: Debug>(&self, expected: &[&str], schedule: impl Fn(u64) -> Simulation<S>) {
        let (seeds, mut reached, mut failures) = (self.seeds(1), BTreeSet::new(), Vec::new());
        for seed in seeds.clone() {
            let simulation = schedule(seed);
            failures.extend(failure(seed, &simulation));
            reached.extend(simulation.world.reached);
        }
        assert!(failures.is_empty(), "{} schedules failed", failures.len());
        if seeds.start == 0 && seeds.end >= self.default_schedules {
            let missed: Vec<_> = expected.iter().filter(|state| !reached.contains(**state)).collect();
            assert!(missed.is_empty(), "no schedule reached {missed:?}");
        }
    }
}

/// What went wrong in a schedule, with how to replay it.
pub fn failure<S: Debug>(seed: u64, simulation: &Simulation<S>) -> Option<String> {
    if setting("SEED").is_some() {
        println!("{:?}\n{}", simulation.scenario, simulation.world.trace.join("\n"));
    }
    let violation = simulation.world.violation.as_ref()?;
    let failure = format!("SEED={seed} breaks {:?}: {}", violation.invariant, violation.detail);
    // With `--nocapture`, a long search shows each failure as it is found.
    println!("{failure}");
    Some(failure)
}
