//! Defines one object in the tree. Scripts depend on the names under which these fields are serialised.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;
use terrace_core::api::{
    health::{Container, Health, Rollout},
    repository::{FolderProblem, PullReport, RefStatus},
};

use crate::parent::Mood;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub name: String,
    /// The reason of Terrace's own kinds, and the health of others.
    pub state: String,
    pub ready: bool,
    #[serde(skip)]
    pub mood: Mood,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sync_error: Option<SyncError>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout: Option<Rollout>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub containers: Vec<Container>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// Terrace's and Flux's. `"true"` is a flag, and becomes `true`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub release: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub helm_release: Option<HelmRelease>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub addresses: Vec<String>,
    /// These three are a Repository's, as its status has them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refs: Vec<RefStatus>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<FolderProblem>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pull_requests: Vec<PullReport>,
    /// The Repository that has made a Stack or a Proposal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
    /// The number of the pull request that a Proposal plans.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<u64>,
    /// Below a Repository that has not made it: the refs that it follows there.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub follows: Vec<String>,
    /// A Stack's drift, and what could not be made sense of.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<Entry>,
}

impl Entry {
    pub(super) fn set_health(&mut self, health: Health, message: &str) {
        self.state = health.to_string();
        self.ready = health == Health::Healthy;
        self.message = message.into();
        self.mood = match health {
            Health::Healthy => Mood::Good,
            Health::Failed => Mood::Bad,
            Health::Progressing | Health::Suspended | Health::Terminating => Mood::Busy,
        };
    }
}

/// Metacontroller's last failure, such as a write that was refused.
#[derive(Serialize)]
pub struct SyncError {
    pub at: Timestamp,
    pub message: String,
}

/// The release that Flux's or Helm's labels and annotations name.
#[derive(Serialize)]
pub struct HelmRelease {
    pub namespace: String,
    pub name: String,
}
