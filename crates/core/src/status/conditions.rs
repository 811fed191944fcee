//! Builds conditions that kstatus, and so `kubectl wait`, Flux and Helm, understand.

use jiff::Timestamp;

use crate::{
    api::{common::Condition, reason::Reason},
    text,
    wire::observed::SeenConditions,
};

const MESSAGE_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    Ready,
    /// It will get there without a person.
    Reconciling,
    /// It needs a person.
    Stalled,
    /// A person told it to stand still.
    Paused,
}

/// How a parent stands, in a word and a sentence.
pub(crate) struct Report {
    pub reason: Reason,
    pub standing: Standing,
    pub message: String,
}

impl Report {
    pub(crate) fn new(reason: Reason, standing: Standing, message: impl Into<String>) -> Self {
        Self { reason, standing, message: message.into() }
    }

    pub(crate) fn reconciling(reason: Reason, message: impl Into<String>) -> Self {
        Self::new(reason, Standing::Reconciling, message)
    }

    pub(crate) fn stalled(reason: Reason, message: impl Into<String>) -> Self {
        Self::new(reason, Standing::Stalled, message)
    }

    /// Adds sentences to the message. An empty text adds nothing.
    pub(crate) fn and(mut self, more: &str) -> Self {
        if !more.is_empty() {
            self.message = format!("{} {more}", text::sentence(&self.message)).trim().into();
        }
        self
    }
}

pub(crate) struct Conditions<'a> {
    previous: &'a SeenConditions<'a>,
    generation: i64,
    now: Timestamp,
    list: Vec<Condition>,
}

impl<'a> Conditions<'a> {
    pub(crate) fn new(previous: &'a SeenConditions<'a>, generation: i64, now: Timestamp) -> Self {
        Self { previous, generation, now: Timestamp::from_second(now.as_second()).unwrap_or(now), list: Vec::new() }
    }

    /// Sets `Ready`, `Reconciling` and `Stalled`, of which at most one holds.
    pub(crate) fn reporting(mut self, report: &Report) -> Self {
        let (standing, reason, message) = (report.standing, report.reason.into(), report.message.as_str());
        self.set("Ready", standing == Standing::Ready, reason, message);
        for (kind, when) in [("Reconciling", Standing::Reconciling), ("Stalled", Standing::Stalled)] {
            self.set(kind, standing == when, reason, if standing == when { message } else { "" });
        }
        self
    }

    /// The transition time moves only with the status, so an unchanged world gives an unchanged answer.
    pub(crate) fn set(&mut self, kind: &str, holds: bool, reason: &str, message: &str) {
        let status = if holds { "True" } else { "False" };
        let since = self.previous.with_status(kind, status).and_then(|previous| previous.last_transition_time);
        self.list.push(Condition {
            kind: kind.into(),
            status: status.into(),
            reason: reason.into(),
            message: text::shorten(&text::printable(message), MESSAGE_BYTES),
            last_transition_time: since.unwrap_or(self.now),
            observed_generation: self.generation,
        });
    }

    pub(crate) fn finish(self) -> Vec<Condition> {
        self.list
    }
}
