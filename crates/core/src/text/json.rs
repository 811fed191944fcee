//! Reads JSON, with errors that name the field's path and never a value, which may be a secret.

use std::fmt;

use serde::Deserialize;
use serde_ignored::Path;
use serde_json::Value;

/// Separates a path from its cause inside the message of an error that was found one level down.
const NESTED: char = '\u{1f}';

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldError {
    pub path: String,
    pub cause: String,
}

impl FieldError {
    pub fn new(path: impl Into<String>, cause: impl Into<String>) -> Self {
        Self { path: path.into(), cause: cause.into() }
    }

    pub fn within(self, outer: &str) -> Self {
        Self { path: join(outer, &self.path), ..self }
    }

    /// The message for a `Deserialize` that reads its value in two steps. The outer reader joins the paths.
    pub fn nested(&self) -> String {
        format!("{NESTED}{}{NESTED}{}", self.path, self.cause)
    }

    fn from_serde(path: &str, error: &serde_json::Error) -> Self {
        let path = if path == "." { "" } else { path.trim_end_matches(['?', '.']) };
        let message = error.to_string();
        if error.is_syntax() || error.is_eof() {
            return Self::new(path, format!("malformed JSON: {message}"));
        }
        let place = format!(" at line {} column {}", error.line(), error.column());
        let message = message.strip_suffix(&place).unwrap_or(&message);
        match message.strip_prefix(NESTED).and_then(|rest| rest.split_once(NESTED)) {
            Some((inner, cause)) => Self::new(join(path, inner), cause),
            None => Self::new(path, without_value(message)),
        }
    }
}

impl fmt::Display for FieldError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.path.is_empty() { f.write_str(&self.cause) } else { write!(f, "{}: {}", self.path, self.cause) }
    }
}

impl std::error::Error for FieldError {}

pub fn join(outer: &str, inner: &str) -> String {
    let dot = if outer.is_empty() || inner.is_empty() || inner.starts_with('[') { "" } else { "." };
    format!("{outer}{dot}{inner}")
}

/// Serde quotes the value that it found. What it expected comes last, and is our own text.
fn without_value(message: &str) -> String {
    let Some((found, expected)) = message.rsplit_once(", expected ") else { return message.into() };
    let expected = if expected.starts_with("struct ") { "an object" } else { expected };
    match found.strip_prefix("invalid type: ").and_then(|found| found.split(['"', '`']).next()) {
        Some(kind) => format!("expected {expected}, found {}", kind.trim()),
        None if found.starts_with("invalid ") || found.starts_with("unknown ") => format!("expected {expected}"),
        None => message.into(),
    }
}

pub fn from_str<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, FieldError> {
    // Tracking the path is slow, so only a failure pays for it.
    serde_json::from_str(text).map_err(|plain| {
        match serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text)) {
            Err(tracked) => FieldError::from_serde(&tracked.path().to_string(), tracked.inner()),
            Ok(_) => FieldError::from_serde("", &plain),
        }
    })
}

pub fn from_value<'a, T: Deserialize<'a>>(value: &'a Value) -> Result<T, FieldError> {
    T::deserialize(value).or_else(|_| tracked(value, &mut |_| {}))
}

/// `on_unknown` is not generic, or each caller would get its own copy of the code that reads Kubernetes' types.
fn tracked<'a, T: Deserialize<'a>>(value: &'a Value, on_unknown: &mut dyn FnMut(Path)) -> Result<T, FieldError> {
    let mut track = serde_path_to_error::Track::new();
    serde_ignored::deserialize(serde_path_to_error::Deserializer::new(value, &mut track), on_unknown)
        .map_err(|error| FieldError::from_serde(&track.path().to_string(), &error))
}

/// Adds to `next`, a stored format's new value, the fields of `stored` that a later Terrace has written.
///
/// `known` is `stored` as this Terrace would write it. A part that has changed since is a new fact, of which the old
/// part's unknown fields say nothing, so those are dropped.
pub fn keep_unknown(stored: &Value, known: &Value, next: &mut Value) {
    let (Some(stored), Some(next)) = (stored.as_object(), next.as_object_mut()) else { return };
    for (name, value) in stored {
        if next.get(name) == known.get(name) {
            next.insert(name.clone(), value.clone());
        }
    }
}

pub(crate) const UNKNOWN_FIELD: &str = "unknown field: is it misspelt?";

/// Like [`from_value`], but refuses a field that `T` does not have.
pub fn strictly<'a, T: Deserialize<'a>>(value: &'a Value) -> Result<T, FieldError> {
    unknown_fields::<T>(value)?
        .first()
        .map_or_else(|| from_value(value), |path| Err(FieldError::new(path, UNKNOWN_FIELD)))
}

/// The paths of the fields in `value` that `T` does not have.
pub(crate) fn unknown_fields<'a, T: Deserialize<'a>>(value: &'a Value) -> Result<Vec<String>, FieldError> {
    fn spell(path: &Path) -> String {
        match path {
            Path::Root => String::new(),
            Path::Seq { parent, index } => format!("{}[{index}]", spell(parent)),
            Path::Map { parent, key } => join(&spell(parent), &super::shorten(key, 320)),
            Path::Some { parent } | Path::NewtypeStruct { parent } | Path::NewtypeVariant { parent } => spell(parent),
        }
    }
    let mut unknown = Vec::new();
    tracked::<T>(value, &mut |path| unknown.push(spell(&path)))?;
    Ok(unknown)
}

/// The items of a list. Any other value has none.
pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::stack::StackSpec;

    fn error(spec: &str) -> String {
        from_str::<StackSpec>(spec).unwrap_err().within("spec").to_string()
    }

    #[test]
    fn errors_name_the_path_and_not_the_value() {
        for (spec, message) in [
            (r#"{"sources": "hunter2, expected x"}"#, "spec.sources: expected a sequence, found string"),
            (r#"{"sources": [], "mode": "hunter2"}"#, "spec.mode: expected one of `Apply`, `Plan`, `Destroy`"),
            (r#"{"sources": [], "retry": {"maxAttempts": -42}}"#, "spec.retry.maxAttempts: expected u32"),
            (r#"{"sources": [{"git": 42}]}"#, "spec.sources[0].git: expected an object, found integer"),
            (
                r#"{"sources": [], "runner": {"env": [{"name": "A", "value": 42}]}}"#,
                "spec.runner.env[0].value: expected a string, found integer",
            ),
            ("{}", "spec: missing field `sources`"),
        ] {
            assert_eq!(error(spec), message);
        }
    }
}
