//! Writes JSON that cannot steer a terminal.

use std::fmt::Write;

use serde::Serialize;
use terrace_core::text;

pub(super) fn write(data: &impl Serialize) -> anyhow::Result<String> {
    Ok(escape_controls(&serde_json::to_string_pretty(data)?))
}

/// JSON, and YAML in double quotes, may hold as they are the controls beyond ASCII's, which a terminal obeys too.
pub(crate) fn escape_controls(data: &str) -> String {
    let mut escaped = String::with_capacity(data.len());
    for c in data.chars() {
        if c >= '\u{7f}' && text::is_unprintable(c) {
            let _ = write!(escaped, "\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}
