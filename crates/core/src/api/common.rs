//! Defines the API types that do not belong to one kind.

use jiff::Timestamp;
use k8s_openapi::api::batch::v1::JobSpec;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::verbatim::Verbatim;

/// An object in the same namespace.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Named {
    /// The object's name.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
}

/// An object in the same namespace that must be healthy.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WaitFor {
    /// The object's API version, such as `apps/v1`.
    pub api_version: String,
    /// The object's kind. It must be among the Terrace server's `--related-kinds`.
    pub kind: String,
    /// The object's name.
    pub name: String,
}

/// A Job that runs at a fixed point.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Hook {
    /// Names the hook in messages. Unique within its list.
    #[schemars(length(min = 1, max = 63))]
    pub name: String,
    /// A Job's spec. `backoffLimit` is 0 and `restartPolicy` is Never unless it says otherwise.
    pub job: Verbatim<JobSpec>,
}

/// One aspect of an object's state.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// `Ready`, `Reconciling`, `Stalled` or `Drifted`.
    #[serde(rename = "type")]
    pub kind: String,
    /// `True` or `False`.
    pub status: String,
    /// The state, in one word.
    pub reason: String,
    /// What the object waits for, and what a person can do about it.
    pub message: String,
    /// When `status` last changed.
    #[schemars(with = "String")]
    pub last_transition_time: Timestamp,
    /// The generation that this describes.
    pub observed_generation: i64,
}
