//! What the tests share.

pub mod description;
pub mod programs;
mod schema;
pub mod server;

use jiff::Timestamp;
use terrace_core::{
    api::repository::{CheckState, ForgeKind, Review},
    watcher::forge::CommitStatus,
};
use terrace_forge::Access;

pub const MARKER: &str = "<!-- terrace -->";

pub fn access(kind: ForgeKind, git_url: &str, secret: &[(&str, &str)]) -> Access {
    let secret = secret.iter().map(|(key, value)| (key.to_string(), value.as_bytes().into())).collect();
    Access { kind, git_url: git_url.into(), api_url: String::new(), secret_name: "the-bot".into(), secret }
}

pub fn status(state: CheckState, description: &str) -> CommitStatus {
    CommitStatus { state, description: description.into() }
}

/// The time of a model's event.
pub fn time(tick: u64) -> Timestamp {
    Timestamp::from_second(1_700_000_000 + i64::try_from(tick).unwrap()).unwrap()
}

/// Who gave each, whether it approves, and whether that person may write.
pub fn verdicts(reviews: &[Review]) -> Vec<(&str, bool, bool)> {
    let mut verdicts: Vec<_> = reviews.iter().map(|it| (it.by.as_str(), it.approves, it.is_writer)).collect();
    verdicts.sort_unstable();
    verdicts
}

#[track_caller]
pub fn assert_says(message: &str, words: &str) {
    assert!(message.contains(words), "{message:?} does not say {words:?}");
}
