//! Reads the documents in a file as kubectl does: JSON or YAML, several of them, or a List.

/// The methods of a `Visitor` that cares only about lists and maps.
macro_rules! accept_scalars {
    () => {
        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("anything")
        }

        fn visit_unit<E>(self) -> Result<Self, E> {
            Ok(self)
        }

        accept_scalars!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));
    };
    ($($method:ident($value:ty)),+) => {
        $(fn $method<E>(self, _: $value) -> Result<Self, E> { Ok(self) })+
    };
}

mod places;
mod syntax;

use std::{cell::OnceCell, path::Path, rc::Rc};

use anyhow::bail;
use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, Spanned};
use terrace_core::text::{json::FieldError, yaml::from_yaml};

use self::{
    places::{Places, line_of},
    syntax::{is_json, parse},
};
use super::input::{self, Flaw};

pub(super) struct Document {
    pub value: Value,
    source: Rc<Source>,
    /// Its position among the file's documents, and then the keys and indexes that lead to it through Lists.
    position: (usize, Vec<String>),
}

struct Source {
    file: String,
    text: String,
    documents: usize,
    /// Finding them takes longer than reading the values, so only a fault pays for it.
    places: OnceCell<Vec<Spanned<Places>>>,
}

impl Source {
    /// Empty for a stream of JSON values, which is no YAML and goes without lines.
    fn places(&self) -> &[Spanned<Places>] {
        self.places.get_or_init(|| {
            let places: Option<Vec<_>> = from_yaml(&self.text, DuplicateKeyPolicy::LastWins).ok();
            places.filter(|places| places.len() == self.documents).unwrap_or_default()
        })
    }
}

impl Document {
    /// The line of the field at `path`, or else of the nearest one around it.
    fn line(&self, path: &str) -> Option<u64> {
        let (index, steps) = &self.position;
        let top = self.source.places().get(*index)?;
        Some(line_of(steps.iter().try_fold(top, |outer, step| outer.value.get(step))?, path))
    }

    /// `file:line`, or only the file if it goes without lines.
    pub(super) fn place(&self, path: &str) -> String {
        match self.line(path) {
            Some(line) => format!("{}:{line}", self.source.file),
            None => self.source.file.clone(),
        }
    }

    pub(super) fn fault(&self, error: &FieldError) -> anyhow::Error {
        Flaw { file: self.source.file.clone(), line: self.line(&error.path), cause: error.to_string() }.into()
    }

    fn unwrap_lists(mut self, found: &mut Vec<Self>) {
        let is_list = self.value["kind"].as_str().is_some_and(|kind| kind.ends_with("List"))
            && self.value.get("items").is_some_and(|items| items.is_array() || items.is_null());
        if is_list {
            self.value = self.value["items"].take();
            self.position.1.push("items".into());
        }
        match self.value {
            Value::Null => {}
            Value::Array(items) => {
                for (index, value) in items.into_iter().enumerate() {
                    let mut position = self.position.clone();
                    position.1.push(index.to_string());
                    Self { value, source: self.source.clone(), position }.unwrap_lists(found);
                }
            }
            _ => found.push(self),
        }
    }
}

/// The objects in a file, with Lists unwrapped.
pub(super) fn objects(path: &Path) -> anyhow::Result<Vec<Document>> {
    objects_in(&input::read(path)?, &input::name(path), DuplicateKeyPolicy::Error)
}

/// For what a tool has rendered, which its user cannot mend. With what is wrong with it, if anything is.
pub(crate) fn objects_despite_repeated_keys(path: &Path) -> anyhow::Result<(Vec<Document>, Option<String>)> {
    let (text, file) = (input::read(path)?, input::name(path));
    match objects_in(&text, &file, DuplicateKeyPolicy::Error) {
        Ok(documents) => Ok((documents, None)),
        Err(error) => Ok((objects_in(&text, &file, DuplicateKeyPolicy::LastWins)?, Some(error.to_string()))),
    }
}

fn objects_in(text: &str, file: &str, repeats: DuplicateKeyPolicy) -> anyhow::Result<Vec<Document>> {
    let values = parse(text, repeats).map_err(|cause| Flaw::new(file, cause))?;
    let source = Source { file: file.into(), text: text.into(), documents: values.len(), places: OnceCell::new() };
    let (source, mut found) = (Rc::new(source), Vec::new());
    for (index, value) in values.into_iter().enumerate() {
        Document { value, source: source.clone(), position: (index, Vec::new()) }.unwrap_lists(&mut found);
    }
    match found.iter().find(|document| !document.value.is_object()) {
        Some(other) => Err(other.fault(&FieldError::new("", "expected an object with an apiVersion and a kind"))),
        None => Ok(found),
    }
}

/// A file's one document as JSON. JSON is passed on as it is, so that its numbers and its faults stay what they are.
pub(crate) fn json_text(path: &Path) -> anyhow::Result<String> {
    let (text, file) = (input::read(path)?, input::name(path));
    if is_json(&text) {
        return Ok(text);
    }
    match &parse(&text, DuplicateKeyPolicy::Error).map_err(|cause| Flaw::new(&file, cause))?[..] {
        // Whoever reads it says what was expected.
        [] => Ok(String::new()),
        [only] => Ok(only.to_string()),
        all => bail!("{file}: expected one document, found {}", all.len()),
    }
}
