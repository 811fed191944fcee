//! When each thing happened to each parent, by the benchmark's one clock.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};

use crate::api::PATIENCE;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    /// A Job that may change something has appeared: a Stack's run that is no check, or a Release's migration.
    Job,
    /// A check's Job has appeared.
    Check,
    /// The player is about to report how a Job ended.
    Finish,
    /// It has reported that.
    Complete,
    /// A Release's Deployment has a new spec.
    Rollout,
    Ready,
}

#[derive(Default)]
pub struct Timeline(RefCell<BTreeMap<(Event, String), Vec<Instant>>>);

impl Timeline {
    pub fn note(&self, event: Event, parent: &str) {
        self.0.borrow_mut().entry((event, parent.into())).or_default().push(Instant::now());
    }

    pub fn count(&self, event: Event) -> usize {
        self.0.borrow().iter().filter(|((kind, _), _)| *kind == event).map(|(_, times)| times.len()).sum()
    }

    /// The Jobs that may have changed something, and the rollouts.
    pub fn changes(&self) -> [usize; 2] {
        [Event::Job, Event::Rollout].map(|event| self.count(event))
    }

    pub fn require_changes(&self, expected: [usize; 2]) -> Result<()> {
        let seen = self.changes();
        ensure!(seen == expected, "there were {seen:?} Jobs and rollouts, and {expected:?} were asked for");
        Ok(())
    }

    /// The first time since `start`, for each parent that has one.
    pub fn firsts(&self, event: Event, start: Instant) -> Vec<Instant> {
        let all = self.0.borrow();
        all.iter().filter(|((kind, _), _)| *kind == event).filter_map(|(_, times)| first(times, start)).collect()
    }

    /// Waits for the first time since `start`.
    pub async fn next(&self, event: Event, parent: &str, start: Instant) -> Result<Instant> {
        let (key, deadline) = ((event, parent.to_string()), Instant::now() + PATIENCE);
        loop {
            if let Some(at) = self.0.borrow().get(&key).and_then(|times| first(times, start)) {
                return Ok(at);
            }
            ensure!(Instant::now() < deadline, "gave up waiting for {event:?} of {parent}");
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
}

fn first(times: &[Instant], start: Instant) -> Option<Instant> {
    times.iter().copied().find(|at| *at >= start)
}
