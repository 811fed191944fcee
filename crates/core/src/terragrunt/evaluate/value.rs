//! Holds what an expression comes to, or why that cannot be said.

use std::collections::BTreeMap;

use crate::text;

/// How many bytes of text weigh as much as one value.
pub(super) const BYTES_PER_STEP: usize = 32;
const DEEPEST: usize = 32;

pub(crate) type Outcome<T = Value> = Result<T, Fault>;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Fault {
    /// The file with the innermost expression that has failed.
    pub file: Option<String>,
    /// What that file does, as in `calls run_cmd()`.
    pub cause: String,
    /// Whether Terragrunt would fail too. Only then may `try` go on to its next argument.
    pub is_certain: bool,
    /// How the text would begin, as far as that is known.
    pub start: String,
}

impl Fault {
    pub(crate) fn unknown(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), ..Self::default() }
    }

    pub(crate) fn certain(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), is_certain: true, ..Self::default() }
    }

    pub(crate) fn within(mut self, file: &str) -> Self {
        self.file.get_or_insert_with(|| file.into());
        self
    }

    pub(crate) fn clause(&self) -> String {
        let file = self.file.as_deref().unwrap_or_default();
        text::printable(&format!("{} {}", text::shorten(file, 200), text::shorten(&self.cause, 200))).replace('\n', " ")
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Null,
    Bool(bool),
    Number(i64),
    Text(String),
    List(Vec<Value>),
    Map(BTreeMap<String, Value>),
    /// An item that is not known, which does not keep its neighbours from being used.
    Unknown(Fault),
    /// The locals of the scope with this number, none of which is evaluated yet.
    Locals(usize),
    /// A whole file, as `read_terragrunt_config` or an exposed include gives it.
    Config(usize),
}

impl Value {
    /// An item of a list or a map.
    pub(super) fn item(outcome: Outcome) -> Outcome {
        match outcome {
            Err(fault) if !fault.is_certain => Ok(Self::Unknown(fault)),
            other => other,
        }
    }

    pub(super) fn known(self) -> Outcome {
        if let Self::Unknown(fault) = self { Err(fault) } else { Ok(self) }
    }

    pub(crate) fn text(&self) -> Outcome<String> {
        match self {
            Self::Text(text) => Ok(text.clone()),
            Self::Number(number) => Ok(number.to_string()),
            Self::Bool(flag) => Ok(flag.to_string()),
            Self::Null => Err(Fault::certain("has null in place of a string")),
            other => Err(other.is_not("a string")),
        }
    }

    pub(crate) fn flag(&self) -> Outcome<bool> {
        self.text()?.parse().map_err(|_| self.is_not("true or false"))
    }

    pub(super) fn number(&self) -> Outcome<i64> {
        self.text()?.parse().map_err(|_| self.is_not("a whole number"))
    }

    pub(crate) fn list(&self) -> Outcome<&[Self]> {
        if let Self::List(items) = self { Ok(items) } else { Err(self.is_not("a list")) }
    }

    pub(super) fn map(&self) -> Outcome<&BTreeMap<String, Self>> {
        if let Self::Map(fields) = self { Ok(fields) } else { Err(self.is_not("a map")) }
    }

    fn is_not(&self, wanted: &str) -> Fault {
        match self {
            Self::Unknown(fault) => fault.clone(),
            _ => Fault::unknown(format!("has something else in place of {wanted}")),
        }
    }

    /// Collections may hold what is not known, so only single values are compared.
    pub(super) fn equals(&self, other: &Self) -> Outcome<bool> {
        let is_single = |value: &Self| matches!(value, Self::Null | Self::Bool(_) | Self::Number(_) | Self::Text(_));
        match (self, other) {
            (Self::Unknown(fault), _) | (_, Self::Unknown(fault)) => Err(fault.clone()),
            _ if is_single(self) || is_single(other) => Ok(self == other),
            _ => Err(Fault::unknown("compares two collections")),
        }
    }

    /// The work that a copy takes. One that is too deep to be copied safely weighs more than any budget.
    pub(super) fn weight(&self, depth: usize) -> usize {
        let add = |sum: usize, item: &Self| sum.saturating_add(item.weight(depth + 1));
        match self {
            _ if depth > DEEPEST => usize::MAX,
            Self::Text(text) => 1 + text.len() / BYTES_PER_STEP,
            Self::Unknown(fault) => 1 + (fault.start.len() + fault.cause.len()) / BYTES_PER_STEP,
            Self::List(items) => items.iter().fold(1, add),
            Self::Map(fields) => {
                fields.values().fold(1 + fields.keys().map(String::len).sum::<usize>() / BYTES_PER_STEP, add)
            }
            _ => 1,
        }
    }

    pub(super) fn whole(number: Option<i64>) -> Outcome {
        number.map(Self::Number).ok_or_else(|| Fault::unknown("has a number that is not whole, or too large"))
    }
}

impl From<serde_json::Value> for Value {
    fn from(json: serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Bool(flag),
            Json::Number(number) => Self::whole(number.as_i64()).unwrap_or_else(Self::Unknown),
            Json::String(text) => Self::Text(text),
            Json::Array(items) => Self::List(items.into_iter().map(Self::from).collect()),
            Json::Object(fields) => Self::Map(fields.into_iter().map(|(name, field)| (name, field.into())).collect()),
        }
    }
}
