//! Defines a Release's status.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::api::{
    common::Condition,
    health::{Container, Endpoint, Health, Rollout},
};

/// A view of the Release's journal and resources. It may lag behind them.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ReleaseStatus {
    /// The generation that this status describes.
    pub observed_generation: i64,
    /// `Ready`, `Reconciling` and `Stalled`. With a runner, also `Drifted`.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// The controller of the shard that has asked to serve it next.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub handover: String,
    /// The last revision that became healthy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current: Option<CurrentStatus>,
    /// It has taken on data from before it, and has no current revision yet. If its journal is lost, it does not install.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub adopted: bool,
    /// The revision that is under way, or that failed and is held.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<TargetStatus>,
    /// The Job whose failure keeps the spec from being deployed. Unlike `target.job`, it stays after a rollback.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_job: Option<String>,
    /// The value of `terrace.dev/succeeded` that counts `failedJob` as a success, if that is not simply its name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_job_id: Option<String>,
    /// The live secret values that the last revision changes or has changed, each as `secret/key`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed_secrets: Vec<String>,
    /// It waits for Metacontroller to write one of its children. If that lasts, its `SyncError` Events say why.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub awaits_write: bool,
    /// It has found signs of an earlier Release or of existing data, and waits for a person. The message says what to do.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub awaits_confirmation: bool,
    /// When the next of `spec.windows` opens. It is absent while one is open.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub next_window: Option<Timestamp>,
    /// The resources as they are now.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<ResourceStatus>,
    /// The addresses of the load balancers and Ingresses.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub endpoints: Vec<Endpoint>,
    /// The commit of each `repository` source that the Release has taken in, whatever came of it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commits: Vec<String>,
    /// The paths among the sources that the chart and its values are made of. Without any, every push counts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub loaded: Vec<String>,
    /// The last 10 revisions that ended, newest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Ending>,
    /// The shortest path to each Release that this one needs, directly or not, as `a/b/c`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub upstream: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct CurrentStatus {
    /// The revision's number.
    pub revision: u64,
    /// Its version.
    pub image: String,
    /// Its chart, as `shop-2.1.0`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chart: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct TargetStatus {
    /// The revision's number.
    pub revision: u64,
    /// Its version.
    pub image: String,
    /// Its chart, as `shop-2.1.0`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chart: Option<String>,
    /// Measured from the last revision whose pre Jobs succeeded.
    pub direction: Direction,
    /// The hook that is running or has failed, as `preUpgrade/migrate`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hook: Option<String>,
    /// That hook's Job.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema, Display)]
pub enum Direction {
    Install,
    Upgrade,
    Downgrade,
    Update,
    Rollback,
    Removal,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ResourceStatus {
    /// The object's kind.
    pub kind: String,
    /// The object's name.
    pub name: String,
    /// Its namespace, if that is not the Release's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// How it is doing.
    pub health: Health,
    /// What it waits for, or a warning.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// A workload's Pods, counted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollout: Option<Rollout>,
    /// A workload's containers, then its init containers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub containers: Vec<Container>,
}

/// How a revision ended.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ending {
    /// The revision's number.
    pub revision: u64,
    /// Its version.
    pub image: String,
    /// Its chart, as `shop-2.1.0`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chart: Option<String>,
    /// Measured from the last revision whose pre Jobs succeeded.
    pub direction: Direction,
    /// Superseded means that another target came first.
    pub result: Outcome,
    /// When it was pinned.
    #[schemars(with = "String")]
    pub started_at: Timestamp,
    /// When it ended.
    #[schemars(with = "String")]
    pub finished_at: Timestamp,
    /// Why it failed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// How it differs from the revision that was applied before it, in a few words. It has names, and never a value.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub changes: String,
    /// The hooks whose Jobs have succeeded, and the one that a person has counted as done.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub hooks: String,
    /// Who let it begin outside `spec.windows`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub window_opened_by: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema, Display)]
pub enum Outcome {
    Deployed,
    Failed,
    Superseded,
}
