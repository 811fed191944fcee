//! Defines the watcher's list of pull requests, with what it has posted on each. Only the Repository's own syncs read it.
//!
//! It is apart from the index because it changes far more often, and each change of the index wakes every Stack.
//!
//! This is a stored format: a field may be added with a default, but never renamed or given a new meaning.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::{Folder, Showing};

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Pulls {
    pub version: u32,
    /// The repository that the numbers belong to.
    pub url: String,
    /// The generation of the Repository that the last look was for.
    pub generation: i64,
    /// What went wrong in the last look, in sentences.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub troubles: Vec<String>,
    /// The Secret that Git uses has the forge's token too, so no pull request's code may run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub exposes_token: bool,
    /// Those that are open, and those whose end is yet to be posted, by number.
    pub pulls: BTreeMap<u64, Pull>,
}

impl Pulls {
    /// The key in its ConfigMap.
    pub const KEY: &str = "pulls.json";
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Pull {
    pub state: PullState,
    pub base: String,
    pub branch: String,
    pub head: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_fork: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merged_at: Option<Timestamp>,
    /// What merging `head` would change.
    pub effect: Effect,
    pub posted: Posted,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema, Display)]
pub enum PullState {
    #[default]
    Open,
    Merged,
    Closed,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Effect {
    /// The commit that this is about, and the commit of the base that it was merged into.
    pub head: String,
    pub base: String,
    /// As in a push.
    pub paths: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_conflict: bool,
    /// The folders with a Stack that would differ from the base's. One that would go has nothing.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub folders: BTreeMap<String, Option<Folder>>,
    /// Why Git could not say.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub failure: String,
}

/// What the watcher has written on a pull request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Posted {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comment: Option<OwnComment>,
    /// How many pushes the watcher has seen. The comment holds it, so one that restores an earlier commit is news too.
    pub pushes: u32,
    /// A digest of the report that the comment is of.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub report: String,
    /// What the comment has shown, since the last push and since anyone else last touched it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub showings: Vec<Showing>,
    /// A write that may or may not have reached the forge.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub intent: Option<Intent>,
    /// A digest of the commit status.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub status: String,
    /// When that status was sent, for as long as the forge has not answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status_sent_at: Option<Timestamp>,
}

/// The comment, as the watcher has left it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OwnComment {
    pub id: u64,
    /// A digest of its body.
    pub body: String,
    pub updated_at: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Intent {
    /// By the watcher's clock.
    pub at: Timestamp,
    /// Digests, as above.
    pub report: String,
    pub body: String,
    /// The id of each plan that the body shows and that could be approved, by its Stack.
    pub plans: BTreeMap<String, String>,
}
