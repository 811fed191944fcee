//! Finds secret values in a text, in the forms that tools print them in.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
    ops::Range,
};

use aho_corasick::AhoCorasick;
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use percent_encoding::utf8_percent_encode;
use serde_json::Value;
use terrace_core::api::stack::record::HIDDEN;

use super::{SHORTEST, URL_UNSAFE};

/// A shorter line of a value with several lines counts only where it stands alone.
const SHORTEST_LINE: usize = 8;
/// Longer needles would make the automaton huge, and few texts are long enough to hold one.
pub(crate) const LONGEST_COMPILED: usize = 256;

pub(super) struct Search {
    values: Vec<String>,
    /// It is absent if it could not be built, and then every text counts as secret.
    automaton: Option<AhoCorasick>,
    /// For each of the automaton's patterns, the index of the value that it is a form of.
    owners: Vec<usize>,
    long_needles: Vec<(String, usize)>,
    short_lines: BTreeMap<String, usize>,
}

/// A place in a text, and the index of the value that is there.
type Match = (Range<usize>, usize);

impl Search {
    /// `values` must be sorted.
    pub(super) fn new(values: Vec<String>) -> Self {
        let (mut patterns, mut owners) = (Vec::new(), Vec::new());
        let (mut long_needles, mut short_lines) = (Vec::new(), BTreeMap::new());
        for (owner, value) in values.iter().enumerate().filter(|(_, value)| value.len() >= SHORTEST) {
            let mut needles: BTreeSet<String> = forms(value).iter().map(|form| Unwrapped::new(form).text).collect();
            for line in value.lines().map(str::trim) {
                if line.len() >= SHORTEST_LINE {
                    needles.insert(Unwrapped::new(line).text);
                } else if line.len() >= SHORTEST {
                    short_lines.insert(line.to_string(), owner);
                }
            }
            for needle in needles {
                if needle.len() > LONGEST_COMPILED {
                    long_needles.push((needle, owner));
                } else {
                    patterns.push(needle);
                    owners.push(owner);
                }
            }
        }
        Self { values, automaton: AhoCorasick::new(patterns).ok(), owners, long_needles, short_lines }
    }

    /// Whether `text` is one of the values, which may be too short to be searched for.
    pub(crate) fn is_value(&self, text: &str) -> bool {
        self.values.binary_search_by(|value| value.as_str().cmp(text)).is_ok()
    }

    pub(crate) fn values_in(&self, text: &str) -> impl Iterator<Item = String> {
        self.matches(text).into_iter().map(|(_, owner)| self.values[owner].clone())
    }

    /// `text` with every match hidden, overlapping ones too.
    pub(crate) fn hide_in(&self, text: &str) -> String {
        let mut matches = self.matches(text);
        matches.sort_by_key(|(place, _)| place.start);
        let (mut shown, mut done) = (String::new(), 0);
        for (place, _) in matches {
            if place.start >= done {
                shown.extend([&text[done..place.start], HIDDEN]);
            }
            done = done.max(place.end);
        }
        shown + &text[done..]
    }

    fn matches(&self, text: &str) -> Vec<Match> {
        if self.values.is_empty() {
            return Vec::new();
        }
        let Some(automaton) = &self.automaton else { return vec![(0..text.len(), 0)] };
        let unwrapped = Unwrapped::new(text);
        let mut matches = Vec::new();
        for found in automaton.find_overlapping_iter(&unwrapped.text) {
            matches.push((unwrapped.original(found.range()), self.owners[found.pattern()]));
        }
        for (needle, owner) in self.long_needles.iter().filter(|(needle, _)| needle.len() <= text.len()) {
            for (start, _) in unwrapped.text.match_indices(needle) {
                matches.push((unwrapped.original(start..start + needle.len()), *owner));
            }
        }
        let mut line_start = 0;
        for line in text.split_inclusive('\n') {
            if let Some(owner) = self.short_lines.get(line.trim()) {
                let indent = line.len() - line.trim_start().len();
                matches.push((line_start + indent..line_start + line.trim_end().len(), *owner));
            }
            line_start += line.len();
        }
        matches
    }
}

/// A text in which each run of white space is one space. The engines wrap and indent what they print, and that must not
/// keep a value with spaces in it from being found.
struct Unwrapped {
    text: String,
    /// From each of these offsets in `text` on, this many bytes of the original have been dropped.
    dropped: Vec<(usize, usize)>,
}

impl Unwrapped {
    fn new(original: &str) -> Self {
        let (mut text, mut dropped) = (String::with_capacity(original.len()), Vec::new());
        let mut dropped_so_far = 0;
        for (offset, character) in original.char_indices() {
            if !character.is_ascii_whitespace() {
                if offset - text.len() > dropped_so_far {
                    dropped_so_far = offset - text.len();
                    dropped.push((text.len(), dropped_so_far));
                }
                text.push(character);
            } else if !text.ends_with(' ') {
                text.push(' ');
            }
        }
        Self { text, dropped }
    }

    /// Where `place` is in the original. It must neither begin nor end with a space.
    fn original(&self, place: Range<usize>) -> Range<usize> {
        let locate = |offset: usize| match self.dropped.partition_point(|(from, _)| *from <= offset) {
            0 => offset,
            after => offset + self.dropped[after - 1].1,
        };
        let last_byte = locate(place.end - 1);
        locate(place.start)..last_byte + 1
    }
}

fn forms(value: &str) -> [String; 7] {
    let (json, hcl) = (json_escaped(value), hcl_escaped(value));
    [
        value.into(),
        BASE64_STANDARD_NO_PAD.encode(value),
        utf8_percent_encode(value, URL_UNSAFE).to_string(),
        // Go's JSON, which `jsonencode` writes, escapes these characters as well.
        json.replace('<', r"\u003c").replace('>', r"\u003e").replace('&', r"\u0026"),
        json,
        // An address that is quoted has its keys escaped twice.
        json_escaped(&hcl),
        hcl,
    ]
}

fn json_escaped(value: &str) -> String {
    let quoted = Value::from(value).to_string();
    quoted[1..quoted.len() - 1].into()
}

/// As the engines write an instance's key in its address.
fn hcl_escaped(value: &str) -> String {
    let mut escaped = String::new();
    for character in value.replace("${", "$${").replace("%{", "%%{").chars() {
        let code = u32::from(character);
        match character {
            '\n' | '\r' | '\t' | '"' | '\\' => escaped.extend(character.escape_default()),
            _ if is_printable(character) => escaped.push(character),
            _ if code <= 0xffff => _ = write!(escaped, "\\u{code:04x}"),
            _ => _ = write!(escaped, "\\U{code:08x}"),
        }
    }
    escaped
}

fn is_printable(character: char) -> bool {
    if character.is_ascii() {
        return !character.is_ascii_control();
    }
    // Rust and Go escape the same characters, except that Rust also escapes an accent with no letter before it.
    format!("a{character}").escape_debug().count() == 2
}
