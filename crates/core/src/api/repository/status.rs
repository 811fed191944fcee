//! Defines a Repository's status. It also tells the watcher what to look at, and what to post.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::PullState;
use crate::api::common::Condition;

/// A view of the Repository's index, its Stacks and its Proposals. It may lag behind them.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RepositoryStatus {
    /// The generation that this status describes.
    pub observed_generation: i64,
    /// `Ready`, `Reconciling` and `Stalled`.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// The branches and tags that Stacks and Releases follow.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refs: Vec<RefStatus>,
    /// How many Stacks it has made from folders.
    pub stacks: usize,
    /// The first 100 folders and Stacks that need a person.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<FolderProblem>,
    /// What each pull request's comment and commit status are to say.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pull_requests: Vec<PullReport>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct RefStatus {
    /// The branch or tag. `HEAD` is the default branch, until its name is known.
    pub name: String,
    /// Its commit, once the watcher has seen it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub commit: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct FolderProblem {
    /// The folder.
    pub folder: String,
    /// What is wrong, and what a person can do.
    pub message: String,
}

/// What Terrace has to say about one pull request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PullReport {
    /// The pull request's number.
    pub number: u64,
    /// The commit that this is about.
    pub head: String,
    /// Open, Merged or Closed.
    pub state: PullState,
    /// The commit status: Pending, Success or Failure.
    pub check: CheckState,
    /// The commit status, in a few words.
    pub summary: String,
    /// Nothing more will happen.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_final: bool,
    /// The Stacks and Releases that it affects, with the destructive ones first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Part>,
    /// What else a reviewer should know.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema, Display)]
pub enum CheckState {
    #[default]
    Pending,
    Success,
    Failure,
}

/// What a pull request does to one Stack or Release.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Part {
    /// Stack or Release.
    pub kind: PartKind,
    /// Its name.
    pub name: String,
    /// How it stands.
    pub state: PartState,
    /// The Proposal that has the details.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub proposal: String,
    /// The id of the plan, or of a Release's preview.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub plan: String,
    /// Its counts, in words.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub changes: String,
    /// Whether it deletes, replaces or forgets something.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_destructive: bool,
    /// Who approved what was applied.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub approved_by: String,
    /// What a reviewer should know of it, in Terrace's own words and names.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub note: String,
    /// The start of its error or of what it waits for, which may quote the module.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema, Display)]
pub enum PartKind {
    #[default]
    Stack,
    Release,
}

// Declared in the order in which a comment lists them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema, Display)]
pub enum PartState {
    Denied,
    Failed,
    Asks,
    Allowed,
    Applied,
    Waiting,
    #[default]
    Running,
    NotPlanned,
    Unchanged,
}
