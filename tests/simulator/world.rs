//! What every actor shares: the cluster, the clouds, chance, and the record of what happened.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    api::Api,
    engine::Cloud,
    invariants::{Invariant, Witness},
    planted::Bug,
};

/// How much may go wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weather {
    Calm,
    /// Faults in Metacontroller and the cluster that must change nothing about what is applied.
    Unreliable,
    /// Runs and hook Jobs also fail and die.
    Destructive,
}

#[derive(Debug)]
pub struct Violation {
    pub invariant: Invariant,
    pub detail: String,
}

pub struct World {
    pub api: Api,
    pub random: fastrand::Rng,
    pub weather: Weather,
    pub bug: Option<Bug>,
    /// The real resources and the state, by Stack.
    pub clouds: BTreeMap<String, Cloud>,
    pub witness: Witness,
    pub violation: Option<Violation>,
    pub reached: BTreeSet<String>,
    pub trace: Vec<String>,
}

impl World {
    pub fn new(seed: u64, bug: Option<Bug>) -> Self {
        Self {
            api: Api::default(),
            random: fastrand::Rng::with_seed(seed),
            weather: Weather::Calm,
            bug,
            clouds: BTreeMap::new(),
            witness: Witness::default(),
            violation: None,
            reached: BTreeSet::new(),
            trace: Vec::new(),
        }
    }

    /// Whether a fault that needs `weather` strikes now.
    pub fn strikes(&mut self, weather: Weather, one_in: u32) -> bool {
        self.weather >= weather && self.random.u32(..one_in) == 0
    }

    pub fn cloud(&mut self, stack: &str) -> &mut Cloud {
        self.clouds.entry(stack.into()).or_default()
    }

    pub fn log(&mut self, line: impl AsRef<str>) {
        self.trace.push(format!("{:4}s {}", self.api.now, line.as_ref()));
    }

    /// Notes a state that the schedules are expected to reach.
    pub fn reach(&mut self, state: impl Into<String>, subject: &str) {
        let state = state.into();
        self.log(format!("{state}: {subject}"));
        self.reached.insert(state);
    }

    pub fn require(&mut self, holds: bool, invariant: Invariant, detail: impl FnOnce() -> String) {
        if !holds && self.violation.is_none() {
            self.log(format!("VIOLATED {invariant:?}"));
            self.violation = Some(Violation { invariant, detail: detail() });
        }
    }
}
