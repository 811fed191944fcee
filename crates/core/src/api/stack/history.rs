//! Defines an entry of a Stack's history. The record stores it, and the status shows it.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A run that did or held something.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PastRun {
    /// Its number, which `terrace plan --run` and `terrace logs --run` take.
    pub run: u64,
    /// Its Job, which may be gone.
    pub job: String,
    /// The Stack's generation.
    pub generation: i64,
    /// Why it was started: `Change`, `Check` or `Command`.
    pub purpose: String,
    /// How it ended.
    pub result: String,
    #[serde(flatten)]
    pub account: Account,
    /// When it began.
    #[schemars(with = "String")]
    pub started_at: Timestamp,
    /// When it ended.
    #[schemars(with = "String")]
    pub finished_at: Timestamp,
    /// The start of its error.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// How many runs just before it changed nothing and ended in the same way. They have no entries of their own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeats: Option<u64>,
}

// A run fills this in as it goes, so that one which dies has already said what it was doing, and for whom.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Account {
    /// The id of its plan.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub plan: String,
    /// The plan's counts, in words.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub changes: String,
    /// The commit of the first Git source, or else the revision of the first Flux source.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub commit: String,
    /// Who approved the plan. An admission policy has checked the name, unless it is a reviewer's login on the forge.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub approved_by: String,
    /// The pull request whose review was the approval.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub approved_in: String,
    /// For an approval that bears no name: the field manager that wrote it, such as `kustomize-controller`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub approved_through: String,
    /// The `terrace replan` or `terrace exec` that it carried out.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub request: String,
    /// Who asked for that.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub requested_by: String,
    /// Who let it start outside `spec.windows`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub window_opened_by: String,
    /// Who cancelled it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cancelled_by: String,
}

impl Account {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
