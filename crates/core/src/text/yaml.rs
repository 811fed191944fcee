//! Parses YAML as Kubernetes' tools do, within limits, and says in plain words what is wrong with a text.

use serde::de::DeserializeOwned;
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
/// The keys and values that the aliases of a small file may repeat.
const SMALL_REPEATS: usize = 1000;

pub fn from_yaml<T: DeserializeOwned>(text: &str, repeats: DuplicateKeyPolicy) -> Result<Vec<T>, String> {
    read_yaml(text, repeats).map_err(|error| in_words(&error))
}

/// For a small file that anyone may have written, and that the server reads on every sync.
pub(crate) fn from_small_yaml<T: DeserializeOwned>(text: &str) -> Result<Vec<T>, String> {
    let mut options = options(DuplicateKeyPolicy::Error);
    options.alias_limits.max_total_replayed_events = SMALL_REPEATS;
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| in_words(&error))
}

fn in_words(error: &Error) -> String {
    match (error, error.location()) {
        // The library would quote the value.
        (Error::NonFiniteFloat { .. }, Some(at)) => {
            format!("line {} has a value that reads as an infinite number. Put it in quotes", at.line())
        }
        _ => past_a_limit(error)
            .unwrap_or_else(|| format!("malformed YAML: {}", error.render_with_formatter(&UserMessageFormatter))),
    }
}

pub fn read_yaml<T: DeserializeOwned>(text: &str, repeats: DuplicateKeyPolicy) -> Result<Vec<T>, Error> {
    serde_saphyr::from_multiple_with_options(text, options(repeats))
}

fn options(repeats: DuplicateKeyPolicy) -> serde_saphyr::Options {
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
    serde_saphyr::options! { budget: budget, duplicate_keys: repeats, legacy_octal_numbers: true, with_snippet: false }
}

/// The library's own words for these are the names of its types.
pub fn past_a_limit(error: &Error) -> Option<String> {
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
