//! Defines a Release's journal: numbered, immutable ControllerRevisions, of which the highest holds the whole state.
//!
//! This is a stored format. Fields may be added with defaults; anything else needs a new [`VERSION`] and a migration.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Direction, Ending};
use crate::api::triggers::Triggers;

pub const VERSION: u32 = 1;

/// A ControllerRevision's `data`.
#[derive(Debug, Deserialize, Serialize)]
pub struct Entry {
    pub version: u32,
    pub state: State,
    /// In the entry that pins a revision: its resources and hooks, as JSON in gzip in base64.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct State {
    /// The highest revision number that has been given out.
    pub last_revision: u64,
    /// The highest revision whose marks were found after an earlier journal was lost.
    pub inherited: u64,
    /// The generation of the spec that was last pinned, or a later one with the same content.
    pub generation: i64,
    /// A digest of the UID of the Release that carries this journal on, if an earlier one began it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub heir: String,
    /// Digests of the values of `terrace.dev/run` that are used up.
    #[serde(skip_serializing_if = "Triggers::is_empty")]
    pub triggers: Triggers,
    /// The digest of the content of the spec that was last pinned.
    pub pinned: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
    /// What the resources have been switched to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub serving: Option<Revision>,
    /// The last revision that became healthy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current: Option<Revision>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<Schema>,
    /// The change that led to `schema`, until its post Jobs are done, and those tried from there. Oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    /// Why the pinned spec is not deployed. It outlasts a rollback.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lost_job: Option<LostJob>,
    /// A digest of the outputs that the Pods were started with, by Stack.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub outputs: BTreeMap<String, String>,
    /// Goes on the Pod templates, so that they change with the outputs. There is none until those first change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stamp: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Ending>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Revision {
    pub number: u64,
    pub image: String,
    pub direction: Direction,
    /// The number of the entry that holds its content.
    pub entry: u64,
    pub digest: String,
}

/// What the database looks like: the last version whose pre Jobs succeeded.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Schema {
    pub image: String,
    /// The entry with its downgrade hooks. An adopted version has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entry: Option<u64>,
}

/// A change of version, which may take several revisions to complete.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Change {
    /// Empty for an install.
    pub from: String,
    pub to: String,
    pub direction: Direction,
    /// For a downgrade, the entry of the revision that is left.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<u64>,
    /// As `preUpgrade/migrate`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub succeeded: Vec<String>,
    /// It was unfinished when the journal was handed over, so the earlier Release may have run any of its hooks since.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub doubted: bool,
    /// The hooks of a doubted change that a person has been asked about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub asked: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    pub revision: Revision,
    pub stage: Stage,
    pub started_at: Timestamp,
    /// When the present wait began. There is none while the Release stands still.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<HookJob>,
    /// It stays at its stage, and takes no further step.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Stage {
    Needs,
    Prerequisites,
    PreJobs,
    Rollout,
    PostJobs,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct HookJob {
    /// As `preUpgrade/migrate`.
    pub hook: String,
    pub name: String,
    /// The one Job of that name that may run. Until it is known, the Job is suspended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uid: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Failure {
    pub revision: Revision,
    pub stage: Stage,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<HookJob>,
    /// A digest of `terrace.dev/run` at the time. A value that has not been used retries.
    #[serde(default)]
    pub trigger: String,
}

/// A Job that was deleted while it ran. Its Pod outlives it.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LostJob {
    pub name: String,
    pub stopped_by: Timestamp,
    /// A digest of its hook. Only an edit of that asks for another run.
    pub digest: String,
}
