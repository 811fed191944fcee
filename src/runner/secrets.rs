//! The secret values that a run has come across, and the only way by which text leaves it.

use std::{cell::RefCell, collections::BTreeSet};

use aho_corasick::AhoCorasick;
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::{api::stack::record::HIDDEN, text};

/// Shorter values turn up in any text by chance, and hiding them there would give them away.
const SHORTEST: usize = 4;
const SHORTEST_LINE: usize = 8;
/// Longer values would make the automaton huge, and few texts are long enough to hold one.
const LONGEST_COMPILED: usize = 256;
pub const URL_UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Default)]
pub struct Secrets(RefCell<Needles>);

#[derive(Default)]
struct Needles {
    values: BTreeSet<String>,
    searcher: Option<AhoCorasick>,
    long: Vec<String>,
}

impl Needles {
    fn add(&mut self, value: &str) {
        let value = value.trim();
        if value.is_empty() || !self.values.insert(value.into()) {
            return;
        }
        self.searcher = None;
        if value.len() >= SHORTEST {
            let quoted = Value::from(value).to_string();
            let encoded = [BASE64_STANDARD_NO_PAD.encode(value), utf8_percent_encode(value, URL_UNSAFE).to_string()];
            let lines = value.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_LINE).map(String::from);
            self.values.extend(lines.chain(encoded).chain([quoted[1..quoted.len() - 1].to_string()]));
        }
    }

    /// `text` with every match hidden, overlapping ones too.
    fn hide_in(&mut self, text: &str) -> String {
        if self.searcher.is_none() {
            let compiled = self.values.iter().filter(|value| (SHORTEST..=LONGEST_COMPILED).contains(&value.len()));
            self.searcher = AhoCorasick::new(compiled).ok();
            self.long = self.values.iter().filter(|value| value.len() > LONGEST_COMPILED).cloned().collect();
        }
        let Some(searcher) = &self.searcher else { return HIDDEN.into() };
        let mut spans: Vec<_> = searcher.find_overlapping_iter(text).map(|found| found.range()).collect();
        for value in self.long.iter().filter(|value| value.len() <= text.len()) {
            spans.extend(text.match_indices(value).map(|(start, found)| start..start + found.len()));
        }
        spans.sort_by_key(|span| span.start);
        let (mut shown, mut done) = (String::new(), 0);
        for span in spans {
            if span.start >= done {
                shown.extend([&text[done..span.start], HIDDEN]);
            }
            done = done.max(span.end);
        }
        shown + &text[done..]
    }
}

fn leaves(value: &Value, visit: &mut impl FnMut(&str)) {
    match value {
        Value::String(text) => visit(text),
        Value::Number(number) => visit(&number.to_string()),
        Value::Array(items) => items.iter().for_each(|item| leaves(item, visit)),
        // How a state wraps a value of dynamic type.
        Value::Object(fields) if fields.len() == 2 && fields.contains_key("type") && fields.contains_key("value") => {
            leaves(&fields["value"], visit);
        }
        Value::Object(fields) => fields.values().for_each(|field| leaves(field, visit)),
        Value::Bool(_) | Value::Null => {}
    }
}

impl Secrets {
    /// Adds a Secret's value. One that is JSON is often a whole key file, of which a module uses the parts.
    pub fn add_text(&self, text: &str) {
        self.0.borrow_mut().add(text);
        if let Ok(parts @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(text) {
            self.add(&parts);
        }
    }

    pub fn add(&self, value: &Value) {
        leaves(value, &mut |leaf| self.add_text(leaf));
    }

    /// Adds an attribute that the engine marks. A whole block may be marked, so its short values mean nothing.
    pub fn add_marked(&self, value: &Value) {
        leaves(value, &mut |leaf| {
            if leaf.len() >= SHORTEST {
                self.0.borrow_mut().add(leaf);
            }
        });
    }

    pub fn are_in(&self, value: &Value) -> bool {
        let mut all = self.0.borrow_mut();
        let whole = value.to_string();
        let mut found = all.hide_in(&whole) != whole;
        leaves(value, &mut |leaf| found |= all.values.contains(leaf.trim()));
        found
    }

    pub fn scrub(&self, text: &str) -> String {
        let mut all = self.0.borrow_mut();
        let hidden = all.hide_in(text);
        let printable = text::printable(&hidden);
        if printable == hidden { hidden } else { all.hide_in(&printable) }
    }

    /// Scrubs only the instance keys in `text`. The rest of an address is written in the module, and no secret.
    pub fn scrub_keys(&self, text: &str) -> String {
        let mut pieces = text.split("[\"");
        let start = pieces.next().unwrap_or_default().to_string();
        pieces.fold(start, |done, piece| {
            let (key, rest) = piece.split_at(piece.rfind("\"]").unwrap_or(piece.len()));
            format!("{done}[\"{}{rest}", self.scrub(key))
        })
    }

    pub fn log(&self, text: &str) {
        println!("{}", self.scrub(text));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn knowing(values: &[&str]) -> Secrets {
        let secrets = Secrets::default();
        for value in values {
            secrets.add_text(value);
        }
        secrets
    }

    #[test]
    fn a_value_is_hidden_in_the_forms_that_tools_print() {
        let secrets = knowing(&["p@ss\"word\n", "first-line\nsecond-line", r#"{"key": "inner-value"}"#]);
        for shown in [
            "p@ss\"word",
            "p@ss\\\"word",
            "p%40ss%22word",
            "cEBzcyJ3b3Jk",
            "second-line",
            "inner-value",
            "p@ss\u{7}\"word",
        ] {
            assert_eq!(secrets.scrub(&format!("a {shown} b")), "a *** b");
        }
    }

    #[test]
    fn a_long_value_is_hidden_whole() {
        for length in [LONGEST_COMPILED, LONGEST_COMPILED + 1, 100_000] {
            let value = "x".repeat(length);
            assert_eq!(knowing(&[&value]).scrub(&format!("<{value}>")), "<***>");
        }
    }

    #[test]
    fn overlapping_values_leave_nothing_of_either() {
        assert_eq!(knowing(&["abcdef", "defghi"]).scrub("<abcdefghi> é"), "<***> é");
    }

    #[test]
    fn an_output_holds_a_short_value_only_if_it_is_that_value() {
        let secrets = knowing(&["42", "hunter2"]);
        assert!(secrets.are_in(&json!({"port": 42})) && secrets.are_in(&json!(["db://u:hunter2@host"])));
        assert!(secrets.are_in(&json!({"hunter2": true})));
        assert!(!secrets.are_in(&json!("vpc-0421")));
    }

    #[test]
    fn only_the_keys_of_an_address_are_scrubbed() {
        assert_eq!(knowing(&["postgres"]).scrub_keys(r#"db.postgres["postgres"].x[0]"#), r#"db.postgres["***"].x[0]"#);
    }
}
