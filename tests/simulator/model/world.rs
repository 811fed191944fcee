//! What every actor shares: the cluster, chance, and the record of what happened.

use std::collections::BTreeSet;

use super::{Api, admission::Admission};
use crate::{chart, environment, release, repository, stack, subject::Invariant};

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
    pub admission: Admission,
    pub random: fastrand::Rng,
    pub weather: Weather,
    pub has_shards: bool,
    pub stack: stack::Witness,
    pub release: release::Witness,
    pub chart: chart::Witness,
    pub environment: environment::Witness,
    pub repository: repository::Witness,
    pub violation: Option<Violation>,
    pub reached: BTreeSet<String>,
    pub trace: Vec<String>,
}

impl World {
    pub fn new(seed: u64) -> Self {
        Self {
            api: Api::default(),
            admission: Admission::default(),
            random: fastrand::Rng::with_seed(seed),
            weather: Weather::Calm,
            has_shards: seed >= super::shards::FIRST_SEED,
            stack: stack::Witness::default(),
            release: release::Witness::default(),
            chart: chart::Witness::default(),
            environment: environment::Witness::default(),
            repository: repository::Witness::default(),
            violation: None,
            reached: BTreeSet::new(),
            trace: Vec::new(),
        }
    }

    /// Whether a fault that needs `weather` strikes now.
    pub fn strikes(&mut self, weather: Weather, one_in: u32) -> bool {
        self.weather >= weather && self.random.u32(..one_in) == 0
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
