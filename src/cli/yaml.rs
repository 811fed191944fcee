//! Writes YAML that kubectl reads back as it was meant, and that cannot steer a terminal.

use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_saphyr::DoubleQuoted;
use terrace_core::text::is_unprintable;

use super::json;

/// The keys that tell a reader what an object is. The others follow in the order of the alphabet.
const LEADING_KEYS: [&str; 7] = ["apiVersion", "kind", "name", "metadata", "image", "needs", "hooks"];

pub(super) fn write(data: &impl Serialize) -> anyhow::Result<String> {
    let value = &serde_json::to_value(data)?;
    if has_unprintable_key(value) {
        // The library cannot be told to quote a key, and only quotes allow an escape. JSON is YAML too.
        return Ok(json::write(value)? + "\n");
    }
    // A long line is not folded, so that a search finds what it holds.
    let options = serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX };
    Ok(json::escape_controls(&serde_saphyr::to_string_with_options(&Styled(value), options)?))
}

fn has_unprintable_key(value: &Value) -> bool {
    match value {
        Value::Object(fields) => {
            fields.iter().any(|(key, field)| key.contains(is_unprintable) || has_unprintable_key(field))
        }
        Value::Array(items) => items.iter().any(has_unprintable_key),
        _ => false,
    }
}

/// Go's parser finds a block's indentation from its first line, and refuses a tab there.
fn needs_quotes(text: &str) -> bool {
    text.trim_start_matches('\n').starts_with('\t') || text.contains(is_unprintable)
}

struct Styled<'a>(&'a Value);

impl Serialize for Styled<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::String(text) if needs_quotes(text) => DoubleQuoted(text).serialize(serializer),
            Value::Array(items) => serializer.collect_seq(items.iter().map(Styled)),
            Value::Object(fields) => {
                let mut fields: Vec<_> = fields.iter().map(|(key, field)| (key, Styled(field))).collect();
                fields.sort_by_key(|(key, _)| LEADING_KEYS.iter().position(|it| it == key).unwrap_or(usize::MAX));
                serializer.collect_map(fields)
            }
            other => other.serialize(serializer),
        }
    }
}
