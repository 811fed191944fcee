//! Parses JSON and YAML, within limits, and says in plain words what is wrong with a text.

use std::{collections::HashSet, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned, MapAccess, SeqAccess, Visitor},
};
use serde_json::Value;
use serde_saphyr::{
    DuplicateKeyPolicy, Error, ExternalMessageSource, UserMessageFormatter, budget::BudgetBreach,
    granit_parser::ErrorKind,
};

const MOST_LEVELS: usize = 128;
const MOST_DOCUMENTS: usize = 100_000;
const MOST_VALUES: usize = 10_000_000;
const MOST_TEXT_MIB: usize = 64;
/// Of anchors, of aliases, and of merge keys.
const MOST_ALIASES: usize = 50_000;

pub(super) fn is_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
}

pub(super) fn parse(text: &str, repeats: DuplicateKeyPolicy) -> Result<Vec<Value>, String> {
    if !is_json(text) {
        return from_yaml(text, repeats);
    }
    let stream = || serde_json::Deserializer::from_str(text);
    match stream().into_iter().collect() {
        Ok(values) if matches!(repeats, DuplicateKeyPolicy::LastWins) => Ok(values),
        Ok(values) => match stream().into_iter::<UniqueKeys>().find_map(Result::err) {
            Some(error) => Err(format!("malformed JSON: {error}")),
            None => Ok(values),
        },
        // YAML may begin with a bracket too, and it has the limit on levels that is documented.
        Err(error) => read_yaml(text, repeats)
            .map_err(|as_yaml| past_a_limit(&as_yaml).unwrap_or_else(|| format!("malformed JSON: {error}"))),
    }
}

pub(crate) fn from_yaml<T: DeserializeOwned>(text: &str, repeats: DuplicateKeyPolicy) -> Result<Vec<T>, String> {
    read_yaml(text, repeats).map_err(|error| match (&error, error.location()) {
        // The library would quote the value.
        (Error::NonFiniteFloat { .. }, Some(at)) => {
            format!("line {} has a value that reads as an infinite number. Put it in quotes", at.line())
        }
        _ => past_a_limit(&error)
            .unwrap_or_else(|| format!("malformed YAML: {}", error.render_with_formatter(&UserMessageFormatter))),
    })
}

fn read_yaml<T: DeserializeOwned>(text: &str, repeats: DuplicateKeyPolicy) -> Result<Vec<T>, Error> {
    let budget = serde_saphyr::budget! {
        max_depth: MOST_LEVELS,
        max_documents: MOST_DOCUMENTS,
        max_nodes: MOST_VALUES,
        // A list or a map takes two events, so the limit on values is met first.
        max_events: 3 * MOST_VALUES,
        max_total_scalar_bytes: MOST_TEXT_MIB << 20,
        max_aliases: MOST_ALIASES,
        max_anchors: MOST_ALIASES,
        max_merge_keys: MOST_ALIASES,
        enforce_alias_anchor_ratio: false,
    };
    // A snippet could show a secret.
    let options = serde_saphyr::options! { budget: budget, duplicate_keys: repeats, legacy_octal_numbers: true, with_snippet: false };
    serde_saphyr::from_multiple_with_options(text, options)
}

/// The library's own words for these are the names of its types.
fn past_a_limit(error: &Error) -> Option<String> {
    let expands = || "has aliases that expand to too much. Write out what they repeat, or split the file".to_string();
    let too_many = |most: usize, what: &str| format!("has more than {most} {what}. Split the file");
    let too_deep = || format!("is nested more than {MOST_LEVELS} levels deep");
    let cause = match error {
        Error::AliasError { error, .. } => return past_a_limit(error),
        Error::ExternalMessage { source, .. } => match &**source {
            ExternalMessageSource::Parser(scan) if matches!(scan.kind(), ErrorKind::RecursionLimitExceeded) => {
                too_deep()
            }
            _ => return None,
        },
        Error::Budget { breach, .. } => match breach {
            BudgetBreach::Depth { .. } => too_deep(),
            BudgetBreach::Documents { .. } => too_many(MOST_DOCUMENTS, "documents"),
            BudgetBreach::Nodes { .. } | BudgetBreach::Events { .. } => too_many(MOST_VALUES, "keys and values"),
            BudgetBreach::ScalarBytes { .. } => too_many(MOST_TEXT_MIB, "MiB of text"),
            BudgetBreach::Aliases { .. } | BudgetBreach::MergeKeys { .. } => too_many(MOST_ALIASES, "aliases"),
            BudgetBreach::Anchors { .. } => too_many(MOST_ALIASES, "anchors"),
            BudgetBreach::RecordedAnchorEvents { .. } | BudgetBreach::RecordedAnchorBytes { .. } => expands(),
            _ => "is too large. Split the file".into(),
        },
        Error::AliasReplayLimitExceeded { .. } | Error::AliasReplayStackDepthExceeded { .. } => expands(),
        _ => return None,
    };
    let place = error.location().map(|at| format!("at line {}, ", at.line())).unwrap_or_default();
    Some(format!("{place}it {cause}"))
}

/// Any JSON in which no object has a key twice. A `Value` would keep the last without a word.
struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = Self;

    accept_scalars!();

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self, A::Error> {
        let mut seen = HashSet::new();
        while let Some(key) = fields.next_key::<String>()? {
            if let Some(key) = seen.replace(key) {
                return Err(de::Error::custom(format_args!(
                    "the key {} is repeated",
                    terrace_core::text::shorten(&key, 320)
                )));
            }
            fields.next_value::<Self>()?;
        }
        Ok(self)
    }
}
