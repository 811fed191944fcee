//! Collects the warnings that `import` gives about the objects that it keeps.

use std::{collections::HashMap, fmt::Display};

use serde_json::Value;
use terrace_core::manifest::merge;

/// Each thing is said once, of all the objects that it is true of.
#[derive(Default)]
pub(super) struct Warnings {
    /// Each text with its subjects, in the order in which they first came up.
    said: Vec<(String, Vec<String>)>,
    positions: HashMap<String, usize>,
}

impl Warnings {
    pub(super) fn add(&mut self, sentences: String) {
        self.said.push((sentences, Vec::new()));
    }

    /// `predicate` continues a sentence that begins with the subject.
    pub(super) fn about(&mut self, subject: impl Display, predicate: impl Into<String>) {
        let position = *self.positions.entry(predicate.into()).or_insert_with_key(|predicate| {
            self.said.push((predicate.clone(), Vec::new()));
            self.said.len() - 1
        });
        let (subjects, subject) = (&mut self.said[position].1, subject.to_string());
        if subjects.last() != Some(&subject) {
            subjects.push(subject);
        }
    }

    /// Names the fields of `before` that `after` lacks. They are found by comparison, so none can go unmentioned.
    pub(crate) fn about_losses(&mut self, subject: impl Display, before: &Value, after: &Value, reason: &str) {
        let is_empty = |value: &Value| value.as_object().is_some_and(|fields| fields.values().all(Value::is_null));
        let differences = merge::differences(before, after).into_iter();
        let lost: Vec<String> = differences.filter(|(_, old, _)| !is_empty(old)).map(|(path, ..)| path).collect();
        if !lost.is_empty() {
            self.about(subject, format!("loses {}: {reason}.", lost.join(", ")));
        }
    }

    pub(super) fn lines(&self) -> impl Iterator<Item = String> {
        self.said.iter().map(|(text, subjects)| match &subjects[..] {
            [] => text.clone(),
            [only] => format!("{only} {text}"),
            [most @ .., last] => format!("Each of {} and {last} {text}", most.join(", ")),
        })
    }
}
