//! Defines the few fields that notices are read from, for all kinds at once.
//!
//! The core's own types are not used, since they would refuse a reason or a result that only a newer server knows.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;

#[derive(Deserialize)]
pub(super) struct Object {
    pub metadata: Metadata,
    #[serde(default)]
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Metadata {
    pub name: String,
    pub namespace: Option<String>,
    pub uid: String,
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    creation_timestamp: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Spec {
    pub approved_plan: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Status {
    conditions: Vec<Condition>,
    pub history: Vec<Entry>,
    pub awaits_write: bool,
    // Stacks and Proposals have these.
    pub plan: Plan,
    pub plan_used: bool,
    pub last_run: LastRun,
    // A Release has this.
    pub current: Current,
    // An Environment has this.
    pub namespace: String,
    // A Repository has this.
    pub problems: Vec<Problem>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Problem {
    pub folder: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Condition {
    #[serde(rename = "type")]
    kind: String,
    status: String,
    pub reason: String,
    pub message: String,
    pub observed_generation: i64,
    pub last_transition_time: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Plan {
    pub id: String,
    pub commit: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct LastRun {
    pub result: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Current {
    pub revision: u64,
}

/// A run of a Stack, or a revision of a Release.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Entry {
    pub result: String,
    pub message: String,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    // A run has these.
    pub job: String,
    pub plan: Option<String>,
    pub changes: Option<String>,
    pub commit: Option<String>,
    pub approved_by: Option<String>,
    pub approved_in: Option<String>,
    pub approved_through: Option<String>,
    pub requested_by: Option<String>,
    pub request: Option<String>,
    // A revision has these.
    pub revision: u64,
    pub image: String,
    pub chart: Option<String>,
    pub direction: String,
}

impl Object {
    /// The condition of this type, if it is true.
    pub(super) fn holding(&self, kind: &str) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.kind == kind && condition.status == "True")
    }

    /// The condition `Ready`, true or not.
    pub(super) fn ready(&self) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.kind == "Ready")
    }

    /// An object that is restored or made again has a new UID, and inherits a history that has been told already.
    pub(super) fn has_lived_through(&self, entry: &Entry) -> bool {
        entry.finished_at >= self.metadata.creation_timestamp
    }
}
