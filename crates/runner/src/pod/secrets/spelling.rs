//! Collects the words that a module's files spell out.
//!
//! Whoever reads the module knows them, so hiding them protects nothing.

use serde_json::{Map, Value};

use super::{keys::names_a_secret, leaves};
use crate::pod::hcl_blocks::bodies;

#[derive(Default)]
pub(crate) struct Spelling {
    /// The names and values in the files, one on each line. Comments and descriptions are left out.
    open: String,
    /// The values that the files themselves treat as secret, such as a default password.
    guarded: Vec<String>,
}

impl Spelling {
    /// Adds a configuration file, in the form of JSON.
    pub(crate) fn add_file(&mut self, file: &Map<String, Value>) {
        for (kind, blocks) in file {
            let labels = match kind.as_str() {
                "resource" | "data" | "ephemeral" | "action" => 2,
                "module" | "provider" | "check" => 1,
                "variable" | "output" => {
                    self.add_declarations(blocks);
                    continue;
                }
                _ => 0,
            };
            self.add_blocks(blocks, labels);
        }
    }

    /// A label such as `aws_kms_key` says nothing about the values in its block, so labels are passed first.
    fn add_blocks(&mut self, blocks: &Value, labels: usize) {
        if labels == 0 {
            return self.add_value(blocks);
        }
        for (label, inner) in bodies(Some(blocks)).into_iter().flatten() {
            self.add_open(label);
            self.add_blocks(inner, labels - 1);
        }
    }

    fn add_declarations(&mut self, blocks: &Value) {
        for (name, declarations) in bodies(Some(blocks)).into_iter().flatten() {
            self.add_open(name);
            for body in bodies(Some(declarations)) {
                let is_marked = |flag: &str| body.get(flag) == Some(&Value::Bool(true));
                let is_secret = names_a_secret(name) || is_marked("sensitive") || is_marked("ephemeral");
                for (_, value) in body.iter().filter(|(attribute, _)| *attribute != "description") {
                    if is_secret { self.guard(value) } else { self.add_value(value) }
                }
            }
        }
    }

    fn add_value(&mut self, value: &Value) {
        match value {
            Value::String(text) if text.contains("sensitive(") || has_password_in_url(text) => self.guard(value),
            Value::String(text) => self.add_open(text),
            Value::Number(number) => self.add_open(&number.to_string()),
            Value::Array(items) => items.iter().for_each(|item| self.add_value(item)),
            Value::Object(fields) => {
                for (name, field) in fields {
                    self.add_open(name);
                    if names_a_secret(name) { self.guard(field) } else { self.add_value(field) }
                }
            }
            Value::Bool(_) | Value::Null => {}
        }
    }

    pub(super) fn add_open(&mut self, text: &str) {
        self.open.extend([text, "\n"]);
    }

    fn guard(&mut self, value: &Value) {
        leaves(value, &mut |leaf| self.guarded.push(leaf.into()));
    }

    /// Whether the files have `word` as a whole word, and nowhere as the value of something secret.
    pub(crate) fn spells(&self, word: &str) -> bool {
        let quoted = format!("\"{word}\"");
        if self.guarded.iter().any(|text| text == word || text.contains(&quoted)) {
            return false;
        }
        self.open.match_indices(word).any(|(start, _)| {
            let (before, after) = (&self.open[..start], &self.open[start + word.len()..]);
            !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric)
        })
    }
}

/// A password that is interpolated is not spelt out, so the words around it still count.
fn has_password_in_url(text: &str) -> bool {
    let Some((_, after_scheme)) = text.split_once("://") else { return false };
    let Some((user_and_password, _)) = after_scheme.split_once('@') else { return false };
    user_and_password.split_once(':').is_some_and(|(_, password)| !password.starts_with("${"))
}
