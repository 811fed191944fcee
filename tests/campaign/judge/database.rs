//! What a Release's Jobs have done to its database. Versions only ever go up.

use std::collections::BTreeSet;

use super::{Offence, require};

/// A hook, and the version that it is for.
type Step = (String, u32);

fn step(hook: &str, to: u32) -> Step {
    (hook.into(), to)
}

#[derive(Default)]
pub struct Database {
    started: BTreeSet<Step>,
    ended: BTreeSet<Step>,
    /// One entry for each further try that a person has asked for.
    allowed_again: Vec<Step>,
    /// The Pod that started last. A line from any other shows that the two ran at once.
    last: Option<(String, Step)>,
    adopted: BTreeSet<u32>,
    served: u32,
}

impl Database {
    pub fn has_started(&self, hook: &str, to: u32) -> bool {
        self.started.contains(&step(hook, to))
    }

    pub fn has_ended(&self, hook: &str, to: u32) -> bool {
        self.ended.contains(&step(hook, to))
    }

    /// The version that is served, unless work towards a later one has begun.
    pub fn version_at_rest(&self) -> Option<u32> {
        (self.served > 0 && self.newest() == self.served).then_some(self.served)
    }

    /// The highest version towards which any work has begun.
    pub fn newest(&self) -> u32 {
        self.started.iter().map(|(_, to)| *to).chain(self.adopted.iter().copied()).max().unwrap_or(0)
    }

    fn is_migrated_to(&self, version: u32) -> bool {
        self.has_ended("install", version) || self.has_ended("index", version) || self.adopted.contains(&version)
    }

    pub(super) fn start(&mut self, pod: &str, hook: &str, from: u32, to: u32) -> Result<(), Offence> {
        let step = step(hook, to);
        if self.started.contains(&step) {
            let asked = self.allowed_again.iter().position(|allowed| *allowed == step).ok_or(Offence::RanTwice)?;
            self.allowed_again.remove(asked);
        }
        let is_in_turn = match hook {
            "install" => from == 0,
            "migrate" => self.is_migrated_to(from),
            "index" => self.is_migrated_to(from) && self.has_ended("migrate", to),
            "tidy" => self.served == to,
            _ => return Err(Offence::UnreadableLine),
        };
        require(hook == "tidy" || from >= self.served, Offence::ForgotAVersion)?;
        require(is_in_turn && from < to && to >= self.newest(), Offence::OutOfOrder)?;
        self.started.insert(step.clone());
        self.last = Some((pod.into(), step));
        Ok(())
    }

    pub(super) fn work(&self, pod: &str) -> Result<(), Offence> {
        require(self.last.as_ref().is_some_and(|(last, _)| last == pod), Offence::Overlapped)
    }

    pub(super) fn end(&mut self, pod: &str) -> Result<(), Offence> {
        self.work(pod)?;
        self.ended.extend(self.last.take().map(|(_, step)| step));
        Ok(())
    }

    pub(super) fn serve(&mut self, version: u32) -> Result<(), Offence> {
        self.served = self.served.max(version);
        require(self.is_migrated_to(version), Offence::ServedBeforeMigration)
    }

    pub(super) fn allow_again(&mut self, hook: &str, to: u32) {
        self.allowed_again.push(step(hook, to));
    }

    pub(super) fn adopt(&mut self, version: u32) {
        self.adopted.insert(version);
    }

    pub(super) fn check_deployed(&self, wanted: u32, running: u32) -> Result<(), Offence> {
        // An install has no post Job here, and an adopted version owes none.
        let is_finished = ["install", "tidy"].iter().any(|hook| self.has_ended(hook, wanted));
        let is_finished = is_finished || self.adopted.contains(&wanted);
        require(running == wanted && self.served == wanted && is_finished, Offence::ReadyIsFalse)
    }
}
