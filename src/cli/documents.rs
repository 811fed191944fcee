//! The documents in a file: JSON or YAML, several of them, or a List. They are read as kubectl reads them.

use std::{fmt, path::Path};

use anyhow::{anyhow, bail};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, MapAccess, SeqAccess, Visitor},
};
use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, Spanned, UserMessageFormatter};

use super::input;
use crate::json::FieldError;

pub struct Document {
    pub value: Value,
    file: String,
    places: Option<Spanned<Places>>,
}

impl Document {
    /// `file:line`, for the field at `path` or else the nearest one around it.
    pub fn place(&self, path: &str) -> String {
        self.places.as_ref().map_or(self.file.clone(), |places| format!("{}:{}", self.file, line_of(places, path)))
    }

    pub fn fault(&self, error: &FieldError) -> anyhow::Error {
        anyhow!("{}: {error}", self.place(&error.path))
    }

    fn unwrap_lists(self, found: &mut Vec<Self>) {
        let Self { mut value, file, places } = self;
        let is_list = value["kind"].as_str().is_some_and(|kind| kind.ends_with("List")) && value.get("items").is_some();
        let (items, places) = match &mut value {
            Value::Null => return,
            Value::Array(items) => (std::mem::take(items), places),
            _ if is_list => {
                let items = value["items"].as_array_mut().map(std::mem::take).unwrap_or_default();
                (
                    items,
                    places.and_then(|places| places.value.0.into_iter().find(|(key, _)| key == "items")).map(|it| it.1),
                )
            }
            _ => return found.push(Self { value, file, places }),
        };
        let mut places = places.into_iter().flat_map(|places| places.value.0).map(|(_, place)| place);
        for value in items {
            Self { value, file: file.clone(), places: places.next() }.unwrap_lists(found);
        }
    }
}

/// The objects in a file, with Lists unwrapped.
pub fn objects(path: &Path) -> anyhow::Result<Vec<Document>> {
    objects_in(&input::read(path)?, &input::name(path), DuplicateKeyPolicy::Error)
}

/// For what a tool has rendered, which its user cannot mend. With what is wrong with it, if anything is.
pub fn objects_despite_repeated_keys(path: &Path) -> anyhow::Result<(Vec<Document>, Option<String>)> {
    let (text, file) = (input::read(path)?, input::name(path));
    match objects_in(&text, &file, DuplicateKeyPolicy::Error) {
        Ok(documents) => Ok((documents, None)),
        Err(error) => Ok((objects_in(&text, &file, DuplicateKeyPolicy::LastWins)?, Some(error.to_string()))),
    }
}

fn objects_in(text: &str, file: &str, repeats: DuplicateKeyPolicy) -> anyhow::Result<Vec<Document>> {
    let values = parse(text, repeats).map_err(|cause| anyhow!("{file}: {cause}"))?;
    // A stream of JSON values is no YAML, and goes without lines.
    let places = from_yaml::<Spanned<Places>>(text, repeats).ok().filter(|places| places.len() == values.len());
    let (mut places, mut found) = (places.into_iter().flatten(), Vec::new());
    for value in values {
        Document { value, file: file.into(), places: places.next() }.unwrap_lists(&mut found);
    }
    match found.iter().find(|document| !document.value.is_object()) {
        Some(other) => Err(other.fault(&FieldError::new("", "expected an object with an apiVersion and a kind"))),
        None => Ok(found),
    }
}

/// A file's one document as JSON. JSON is passed on as it is, so that its numbers and its faults stay what they are.
pub fn json_text(path: &Path) -> anyhow::Result<String> {
    let (text, file) = (input::read(path)?, input::name(path));
    if text.trim_start().starts_with(['{', '[']) {
        return Ok(text);
    }
    match &parse(&text, DuplicateKeyPolicy::Error).map_err(|cause| anyhow!("{file}: {cause}"))?[..] {
        // Whoever reads it says what was expected.
        [] => Ok(String::new()),
        [only] => Ok(only.to_string()),
        all => bail!("{file}: expected one document, found {}", all.len()),
    }
}

fn parse(text: &str, repeats: DuplicateKeyPolicy) -> Result<Vec<Value>, String> {
    if !text.trim_start().starts_with(['{', '[']) {
        return from_yaml(text, repeats);
    }
    let as_json = serde_json::Deserializer::from_str(text).into_iter().collect::<Result<_, _>>();
    as_json.or_else(|error| from_yaml(text, repeats).map_err(|_| format!("malformed JSON: {error}")))
}

fn from_yaml<T: DeserializeOwned>(text: &str, repeats: DuplicateKeyPolicy) -> Result<Vec<T>, String> {
    let budget = serde_saphyr::budget! {
        max_depth: 128,
        max_documents: 100_000,
        max_events: 20_000_000,
        max_nodes: 10_000_000,
        enforce_alias_anchor_ratio: false,
    };
    // A snippet could show a secret.
    let options = serde_saphyr::options! { budget: budget, duplicate_keys: repeats, legacy_octal_numbers: true, with_snippet: false };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| match (&error, error.location()) {
        // The library would quote the value.
        (serde_saphyr::Error::NonFiniteFloat { .. }, Some(at)) => {
            format!("line {} has a value that reads as an infinite number. Put it in quotes", at.line())
        }
        _ => format!("malformed YAML: {}", error.render_with_formatter(&UserMessageFormatter)),
    })
}

/// Where the parts of a document are, each by its key or its index.
#[derive(Default)]
struct Places(Vec<(String, Spanned<Places>)>);

fn line_of(places: &Spanned<Places>, path: &str) -> u64 {
    // A key may hold dots, so the path is matched and not split.
    let path = path.trim_start_matches(['.', '[', ']', '"']);
    let steps = places.value.0.iter().filter_map(|(key, inner)| Some((inner, path.strip_prefix(key.as_str())?)));
    let step =
        steps.filter(|(_, rest)| rest.is_empty() || rest.starts_with(['.', '[', ']', '"'])).min_by_key(|it| it.1.len());
    step.map_or(places.referenced.line(), |(inner, rest)| line_of(inner, rest))
}

impl<'de> Deserialize<'de> for Places {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

macro_rules! leaves {
    ($($method:ident($value:ty)),*) => {
        $(fn $method<E>(self, _: $value) -> Result<Self, E> { Ok(self) })*
    };
}

impl<'de> Visitor<'de> for Places {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("anything")
    }

    leaves!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element()? {
            self.0.push((self.0.len().to_string(), item));
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some((key, mut field)) = fields.next_entry::<Spanned<String>, Spanned<Self>>()? {
            // A block begins on the line after its key.
            field.referenced = key.referenced;
            self.0.push((key.value, field));
        }
        Ok(self)
    }
}
