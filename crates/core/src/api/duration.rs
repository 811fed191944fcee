//! Reads and writes durations as Kubernetes does: `90s`, `1h30m`. One that is negative or over ten years is refused.

use std::{borrow::Cow, fmt};

use jiff::{SignedDuration, Timestamp};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

/// Ten years: far above any use, and low enough that no sum of times can overflow.
const LONGEST: SignedDuration = SignedDuration::from_hours(87_600);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Duration(pub SignedDuration);

impl Duration {
    pub const fn seconds(seconds: i64) -> Self {
        Self(SignedDuration::from_secs(seconds))
    }

    pub(crate) fn is_zero(self) -> bool {
        self.0.is_zero()
    }

    /// The time this long after `start`, or the end of time.
    pub fn after(self, start: Timestamp) -> Timestamp {
        start.checked_add(self.0).unwrap_or(Timestamp::MAX)
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{:#}", self.0).replace(' ', ""))
    }
}

impl Serialize for Duration {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Duration {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match String::deserialize(deserializer)?.parse() {
            Ok(duration) if (SignedDuration::ZERO..=LONGEST).contains(&duration) => Ok(Self(duration)),
            _ => Err(D::Error::custom("expected a duration such as 90s or 1h30m, from 0s to 87600h")),
        }
    }
}

impl JsonSchema for Duration {
    fn schema_name() -> Cow<'static, str> {
        "Duration".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "pattern": r"^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$"})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Option<String> {
        serde_json::from_value::<Duration>(text.into()).ok().map(|duration| duration.to_string())
    }

    #[test]
    fn reads_and_writes_kubernetes_durations() {
        for (text, written) in [("90s", "1m30s"), ("1h30m", "1h30m"), ("0s", "0s"), ("2.5s", "2s500ms")] {
            assert_eq!(parse(text).as_deref(), Some(written));
        }
    }

    #[test]
    fn refuses_what_is_not_a_bounded_duration() {
        assert!(parse("87600h").is_some());
        for text in ["", "5", "-1s", "1d", "87601h", "soon"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
