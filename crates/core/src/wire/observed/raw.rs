//! Keeps a JSON value as a slice of the request, without decoding it.
//!
//! `serde_json`'s own `RawValue` scans its text a second time, which doubles the cost of a request.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{Error, IgnoredAny, MapAccess, Visitor},
};
use serde_json::value::RawValue;

/// The name under which `serde_json` hands out the text of a value that it has checked and skipped.
const MARKER: &str = "$serde_json::private::RawValue";

#[derive(Clone, Copy, Debug)]
pub struct Raw<'a>(pub(super) &'a str);

impl<'a> Raw<'a> {
    pub fn get(self) -> &'a str {
        self.0
    }
}

pub(crate) const RESERVED_KEY: &str = "an object begins with the key $serde_json::private::RawValue, which is reserved";

/// What that second scan is for: a `Value` would take the string under a key of the marker's name for JSON.
///
/// Only a hand-made request can hide the name in escapes. `serde_json` then expands that one string, and none inside it.
pub(crate) fn has_reserved_key(json: &str) -> bool {
    // The marker's first byte is rare in JSON, and a search for one byte needs no preparation.
    memchr::memchr_iter(b'$', json.as_bytes()).any(|at| json[at..].starts_with(MARKER))
        && serde_json::from_str::<&RawValue>(json).is_err()
}

impl<'de: 'a, 'a> Deserialize<'de> for Raw<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(MARKER, Slice).map(Self)
    }
}

struct Slice;

impl<'de> Visitor<'de> for Slice {
    type Value = &'de str;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<&'de str, A::Error> {
        map.next_entry().map(|entry| entry.map(|(IgnoredAny, text)| text))?.ok_or_else(|| Error::custom("no value"))
    }

    /// The marker is not in `serde_json`'s interface. A version that does not know it ends up here, and is only slower.
    fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<&'de str, D::Error> {
        <&RawValue>::deserialize(deserializer).map(RawValue::get)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_keeps_its_text_whether_or_not_the_marker_is_known() {
        for text in [r#"{"a": [1, "\n"]}"#, r#""text""#, "-1.50", "null"] {
            let padded = format!(" {text} ");
            assert_eq!(serde_json::from_str::<Raw>(&padded).unwrap().get(), text);
            let mut reader = serde_json::Deserializer::from_str(&padded);
            assert_eq!((&mut reader).deserialize_newtype_struct("Unknown", Slice).unwrap(), text);
        }
        assert!(serde_json::from_str::<Raw>(r#"{"a": tru}"#).is_err());
    }

    #[test]
    fn the_marker_is_harmless_as_text_and_refused_as_a_key() {
        assert!(!has_reserved_key(&format!(r#"{{"a": "{MARKER}"}}"#)));
        assert!(has_reserved_key(&format!(r#"{{"a": {{"{MARKER}": "1"}}}}"#)));
    }
}
