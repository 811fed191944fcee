//! Reads the conditions of any kind of object.

use jiff::Timestamp;
use serde::Deserialize;

use super::{Text, or_default, time};

/// A condition on any kind of object.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SeenCondition<'a> {
    #[serde(borrow, rename = "type")]
    pub kind: Text<'a>,
    #[serde(borrow)]
    pub status: Text<'a>,
    #[serde(borrow, deserialize_with = "or_default")]
    pub reason: Text<'a>,
    #[serde(borrow, deserialize_with = "or_default")]
    pub message: Text<'a>,
    #[serde(deserialize_with = "time")]
    pub last_transition_time: Option<Timestamp>,
    pub observed_generation: Option<i64>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct SeenConditions<'a>(#[serde(borrow, deserialize_with = "or_default")] Vec<SeenCondition<'a>>);

/// A status of which only the conditions are read.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct BareStatus<'a> {
    #[serde(borrow)]
    pub conditions: SeenConditions<'a>,
}

impl<'a> SeenConditions<'a> {
    pub fn get(&self, kind: &str) -> Option<&SeenCondition<'a>> {
        self.0.iter().find(|condition| condition.kind == kind)
    }

    pub(crate) fn with_status(&self, kind: &str, status: &str) -> Option<&SeenCondition<'a>> {
        self.get(kind).filter(|condition| condition.status == status)
    }

    pub fn holding(&self, kind: &str) -> Option<&SeenCondition<'a>> {
        self.with_status(kind, "True")
    }
}

impl SeenCondition<'_> {
    /// The message, or else the reason.
    pub fn explanation(&self) -> &str {
        if self.message.is_empty() { &self.reason } else { &self.message }
    }
}
