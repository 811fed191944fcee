//! Builds a notice, and keeps it small and printable whatever a status holds.

use jiff::Timestamp;
use terrace_core::{
    api::names,
    text::{printable, shorten},
};

use super::object::{Condition, Object};
use crate::decide::notice::{About, Facts, Kind, Notice, Topic};

const TEXT_BYTES: usize = 2000;
const FACT_BYTES: usize = 256;

pub(super) struct Draft {
    topic: Topic,
    reason: String,
    key: String,
    /// What follows the object's name in the title.
    predicate: &'static str,
    text: String,
    next: &'static str,
    command: Option<String>,
    pub at: Option<Timestamp>,
    pub facts: Facts,
    /// The status may yet take it back.
    pub is_provisional: bool,
}

impl Draft {
    pub(super) fn new(topic: Topic, reason: &str, key: String, predicate: &'static str, text: &str) -> Self {
        Self {
            topic,
            reason: reason.chars().filter(char::is_ascii_alphanumeric).take(64).collect(),
            key,
            predicate,
            text: shorten(&printable(text), TEXT_BYTES),
            next: "Nothing needs doing.",
            command: None,
            at: None,
            facts: Facts::default(),
            is_provisional: false,
        }
    }

    /// The failure that a condition `Stalled` tells of. It is told once for each generation, reason and `episode`.
    pub(super) fn stalled(stalled: &Condition, episode: &str) -> Self {
        let predicate = match stalled.reason.as_str() {
            "InvalidSpec" => "has an invalid spec",
            "Denied" => "is denied a change",
            "Interrupted" => "was interrupted",
            "TearingDown" => "cannot be torn down",
            _ => "has failed",
        };
        let key = format!("{}/{}/{episode}", stalled.reason, stalled.observed_generation);
        Self::new(Topic::Failed, &stalled.reason, key, predicate, &stalled.message)
    }

    pub(super) fn keyed(self, key: String) -> Self {
        Self { key, ..self }
    }

    pub(super) fn then(self, next: &'static str, command: String) -> Self {
        Self { next, command: Some(command), ..self }
    }

    pub(super) fn finish(self, about: &About) -> Notice {
        let Facts { plan, commit, approved_by, approved_in, revision, version } = self.facts;
        let [plan, commit, approved_by, approved_in, version] = [plan, commit, approved_by, approved_in, version]
            .map(|fact| fact.filter(|fact| !fact.is_empty()).map(|fact| shorten(&printable(&fact), FACT_BYTES)));
        Notice {
            id: names::digest([&about.uid, &self.topic.to_string(), &self.key], 32),
            topic: self.topic,
            reason: self.reason,
            about: about.clone(),
            title: format!("{about} {}", self.predicate),
            text: self.text,
            next: self.next.into(),
            command: self.command,
            at: self.at,
            facts: Facts { plan, commit, approved_by, approved_in, revision, version },
        }
    }
}

/// `PROGRAM_AND_VERB kind/name -n namespace`, which both `terrace` and `kubectl` take.
pub(super) fn command(program_and_verb: &str, kind: Kind, object: &Object) -> String {
    let mut command = format!("{program_and_verb} {}/{}", kind.lowercase(), object.metadata.name);
    if let Some(namespace) = &object.metadata.namespace {
        command = format!("{command} -n {namespace}");
    }
    command
}
