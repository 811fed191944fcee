//! Collects the secret values that a run comes across, and hides them. Text that may hold one must leave through here.
//!
//! A Secret often holds settings beside its credentials, and hiding those would leave no plan readable. So each value
//! has a [`Standing`], and a value that comes up twice keeps the stricter one.

mod keys;
mod search;
mod spelling;
#[cfg(test)]
mod tests;

use std::{
    cell::{OnceCell, RefCell},
    collections::{BTreeMap, BTreeSet},
};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};
use serde_json::Value;
use terrace_core::text;

use self::search::Search;
use super::transcript::Transcript;

pub(crate) use keys::names_a_secret;
pub(crate) use spelling::Spelling;

/// Shorter values turn up in any text by chance, and hiding them there would give them away.
const SHORTEST: usize = 4;
pub(crate) const URL_UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    /// A boolean, a region, or the value of a key that the user lists. It is shown.
    Public,
    /// A word that came from a Secret, under a key that says nothing. It is hidden unless the module spells it out.
    Word,
    /// It is hidden, whatever else is known of it.
    Secret,
}

#[derive(Default)]
pub(crate) struct Secrets(RefCell<Known>, RefCell<Transcript>);

#[derive(Default)]
struct Known {
    values: BTreeMap<String, Standing>,
    public_keys: Vec<String>,
    spelling: Spelling,
    /// It is built when it is needed, and dropped when what it must find changes.
    search: OnceCell<Search>,
}

impl Known {
    fn add(&mut self, value: &str, standing: Standing) {
        let value = value.trim();
        let standing = if keys::is_keyword(value) { Standing::Public } else { standing };
        if !value.is_empty() && self.values.get(value).is_none_or(|known| *known < standing) {
            self.values.insert(value.into(), standing);
            self.search.take();
        }
    }

    /// Text that is JSON is often a whole key file, of which a module uses the parts.
    fn add_with_parts(&mut self, text: &str, standing: Standing) {
        self.add(text, standing);
        if let Some(parts) = as_collection(text) {
            leaves(&parts, &mut |leaf| self.add_with_parts(leaf, standing));
        }
    }

    /// `names` are what the value itself is called. `in_secret` says whether what holds it is called a secret.
    fn add_named(&mut self, names: &[&str], value: &Value, in_secret: bool) {
        if names.iter().any(|name| self.public_keys.iter().any(|listed| listed == name)) {
            return leaves(value, &mut |leaf| self.add_with_parts(leaf, Standing::Public));
        }
        let in_secret = in_secret || names.iter().any(|name| names_a_secret(name));
        match value {
            Value::String(text) => {
                self.add(text, standing_of(names, text.trim(), in_secret));
                if let Some(parts) = as_collection(text) {
                    self.add_named(names, &parts, in_secret);
                }
            }
            Value::Number(number) => self.add_named(names, &number.to_string().into(), in_secret),
            Value::Array(items) => items.iter().for_each(|item| self.add_named(names, item, in_secret)),
            Value::Object(fields) => {
                for (name, field) in fields {
                    // The user lists the keys of Secrets. A field inside a value only happens to have such a name.
                    let is_listed = self.public_keys.contains(name);
                    let own_name = if is_listed { "" } else { name.as_str() };
                    self.add_named(&[own_name], field, in_secret || names_a_secret(name));
                }
            }
            Value::Bool(_) | Value::Null => {}
        }
    }

    fn is_hidden(&self, value: &str, standing: Standing) -> bool {
        match standing {
            Standing::Public => false,
            Standing::Word => !self.spelling.spells(value),
            Standing::Secret => true,
        }
    }

    fn search(&self) -> &Search {
        self.search.get_or_init(|| {
            let hidden = self.values.iter().filter(|(value, standing)| self.is_hidden(value, **standing));
            Search::new(hidden.map(|(value, _)| value.clone()).collect())
        })
    }
}

fn standing_of(names: &[&str], value: &str, in_secret: bool) -> Standing {
    let is_place = |name: &&str| keys::is_place(name, value);
    let is_called_a_secret = names.iter().any(|name| names_a_secret(name) && !is_place(name));
    if names.iter().any(is_place) && !is_called_a_secret {
        Standing::Public
    } else if in_secret {
        Standing::Secret
    } else if keys::is_switch(value) {
        Standing::Public
    } else if keys::is_word(value) {
        Standing::Word
    } else {
        Standing::Secret
    }
}

fn as_collection(text: &str) -> Option<Value> {
    serde_json::from_str(text).ok().filter(|value: &Value| value.is_object() || value.is_array())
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

/// Learning values.
impl Secrets {
    /// Takes `spec.publicKeys`. It must come before the entries that it names.
    pub(crate) fn list_as_public(&self, keys: &[String]) {
        self.0.borrow_mut().public_keys = keys.to_vec();
    }

    /// Adds an entry of a Secret, which may be no secret. `names` are its key, and the variables that receive it.
    pub(crate) fn add_entry(&self, names: &[&str], value: impl Into<Value>) {
        self.0.borrow_mut().add_named(names, &value.into(), false);
    }

    /// Adds a text that is known to be secret.
    pub(crate) fn add_text(&self, text: &str) {
        self.0.borrow_mut().add_with_parts(text, Standing::Secret);
    }

    /// Adds a value that is known to be secret.
    pub(crate) fn add(&self, value: &Value) {
        leaves(value, &mut |leaf| self.add_text(leaf));
    }

    /// Adds an attribute that the engine marks. A whole block may be marked, so its short values mean nothing.
    pub(crate) fn add_marked(&self, value: &Value) {
        leaves(value, &mut |leaf| {
            if leaf.len() >= SHORTEST {
                self.0.borrow_mut().add(leaf, Standing::Secret);
            }
        });
    }

    /// Notes a value that its origin calls public, so that an output which was hidden for it can be shown again.
    pub(crate) fn add_public(&self, value: &Value) {
        leaves(value, &mut |leaf| self.0.borrow_mut().add_with_parts(leaf, Standing::Public));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.borrow().values.is_empty()
    }

    /// Adds words that are known to all who can read the log.
    pub(crate) fn learn_words(&self, text: &str) {
        let mut known = self.0.borrow_mut();
        known.spelling.add_open(text);
        known.search.take();
    }

    pub(crate) fn learn_spelling(&self, spelling: Spelling) {
        let mut known = self.0.borrow_mut();
        known.spelling = spelling;
        known.search.take();
    }
}

/// Judging values.
impl Secrets {
    pub(crate) fn are_in(&self, value: &Value) -> bool {
        !self.found_in(value).is_empty()
    }

    /// The secret values that `value` holds.
    pub(crate) fn found_in(&self, value: &Value) -> BTreeSet<String> {
        let known = self.0.borrow();
        let search = known.search();
        let mut found: BTreeSet<String> = search.values_in(&value.to_string()).collect();
        leaves(value, &mut |leaf| {
            found.extend(search.values_in(leaf));
            if search.is_value(leaf.trim()) {
                found.insert(leaf.trim().into());
            }
        });
        found
    }

    /// The values that could have been secret, and have turned out not to be.
    pub(crate) fn public_values(&self) -> Vec<String> {
        let known = self.0.borrow();
        known.values.keys().filter(|value| !known.search().is_value(value)).cloned().collect()
    }

    /// Whether `value` holds a public value, and leaves no room for a secret beside those and the module's own words.
    pub(crate) fn is_plain_throughout(&self, value: &Value) -> bool {
        const ACCOUNTED_FOR: &str = "\n";
        let mut public = self.public_values();
        let mut rest = value.to_string();
        // A short value such as `1` would cut a secret into pieces that look harmless.
        public.retain(|value| value.len() >= SHORTEST || value == rest.trim_matches('"'));
        public.sort_by_key(|value| std::cmp::Reverse(value.len()));
        if !public.iter().any(|value| rest.contains(value)) {
            return false;
        }
        for value in &public {
            rest = rest.replace(value, ACCOUNTED_FOR);
        }
        let spelling = &self.0.borrow().spelling;
        let mut unexplained = String::new();
        for piece in rest.split_inclusive(|character: char| !character.is_alphanumeric()) {
            let word = piece.trim_end_matches(|character: char| !character.is_alphanumeric());
            let is_known = keys::is_keyword(word) || (word.len() > 1 && spelling.spells(word));
            unexplained.extend([if is_known { ACCOUNTED_FOR } else { word }, &piece[word.len()..]]);
        }
        // Quotes that are not escaped are JSON's own, and no secret reaches across one.
        unexplained.replace("\\\"", "??").split(['\n', '"']).all(|stretch| stretch.len() < SHORTEST)
    }
}

/// Letting text out.
impl Secrets {
    pub(crate) fn scrub(&self, text: &str) -> String {
        let known = self.0.borrow();
        let hidden = known.search().hide_in(text);
        let printable = text::printable(&hidden);
        if printable == hidden { hidden } else { known.search().hide_in(&printable) }
    }

    /// Scrubs only the instance keys in `text`. The rest of an address is written in the module, and no secret.
    pub(crate) fn scrub_keys(&self, text: &str) -> String {
        let (mut scrubbed, mut rest) = (String::new(), text);
        while let Some((before, from_key)) = rest.split_once("[\"") {
            let (key, after) = from_key.split_at(closing_quote(from_key));
            scrubbed.extend([before, "[\"", &self.scrub(key)]);
            rest = after;
        }
        scrubbed + rest
    }

    pub(crate) fn log(&self, text: &str) {
        self.log_scrubbed(&self.scrub(text));
    }

    pub(crate) fn log_scrubbed(&self, text: &str) {
        println!("{text}");
        self.1.borrow_mut().add(text);
    }

    /// What has been logged so far.
    pub(crate) fn transcript(&self) -> String {
        self.1.borrow().text()
    }
}

/// The offset of the first quote that is not escaped, or else the end.
fn closing_quote(text: &str) -> usize {
    let mut is_escaped = false;
    for (offset, character) in text.char_indices() {
        if character == '"' && !is_escaped {
            return offset;
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    text.len()
}
