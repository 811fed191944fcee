//! Defines a Release's spec.

use kube_derive::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::ReleaseStatus;
use crate::api::{
    common::{Hook, WaitFor},
    duration::Duration,
    verbatim::open_objects,
};

/// The version to run, its manifests, and the Jobs around a change of version.
#[derive(Clone, Debug, CustomResource, Deserialize, Serialize, JsonSchema)]
#[kube(
    crates(kube_core = "::kube_core"),
    group = "terrace.dev",
    version = "v1alpha1",
    kind = "Release",
    doc = "An application's manifests at a version, upgraded around its migrations.",
    namespaced,
    status = "ReleaseStatus",
    category = "terrace",
    shortname = "rel",
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name":"State","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].reason"}"#,
    printcolumn = r#"{"name":"Current","type":"string","jsonPath":".status.current.image"}"#,
    printcolumn = r#"{"name":"Target","type":"string","jsonPath":".status.target.image"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#,
    printcolumn = r#"{"name":"Message","type":"string","priority":1,"jsonPath":".status.conditions[?(@.type==\"Ready\")].message"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct ReleaseSpec {
    /// The version. Every container of this repository, in Jobs too, gets this reference.
    #[schemars(length(min = 1, max = 512))]
    pub image: String,
    /// More references to set in the same way. A change among them is no change of version.
    #[serde(default)]
    #[schemars(length(max = 100))]
    pub extra_images: Vec<String>,
    /// Plain manifests, of the kinds that the controller declares.
    #[serde(default)]
    #[schemars(schema_with = "open_objects")]
    pub resources: Vec<Value>,
    /// What must be there before a change begins. The Pods roll when the outputs of one of these Stacks change.
    #[serde(default)]
    #[schemars(length(max = 100))]
    pub needs: Vec<ReleaseNeed>,
    /// Objects of others that must be healthy before a change begins, and before its post Jobs.
    #[serde(default)]
    #[schemars(length(max = 100))]
    pub wait_for: Vec<WaitFor>,
    /// Jobs around a change of version.
    #[serde(default)]
    pub hooks: ReleaseHooks,
    /// Says what is already there. Read only while the Release has no revision.
    pub adopt: Option<Adopt>,
    /// Whether to Allow (the default) or Deny a lower version.
    #[serde(default)]
    pub downgrade: Downgrade,
    /// Whether to Hold (the default) after a failure, or Rollback to the last healthy revision.
    #[serde(default)]
    pub on_failure: OnFailure,
    /// How long a rollout may take. A Job has only its own deadline. The default is 10m; 0s is no limit.
    #[serde(default = "ten_minutes")]
    pub timeout: Duration,
    /// Takes no further step, and leaves hand edits alone. A running Job finishes.
    #[serde(default)]
    pub suspend: bool,
}

fn ten_minutes() -> Duration {
    Duration::seconds(600)
}

/// Exactly one of a Stack, a Release and a Secret, in the same namespace.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ReleaseNeed {
    /// A Stack that must be Applied.
    pub stack: Option<String>,
    /// A Release that must be Deployed.
    pub release: Option<String>,
    /// A Secret that must exist.
    pub secret: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ReleaseHooks {
    /// Run in order before the first version's workloads are created.
    #[schemars(length(max = 50))]
    pub pre_install: Vec<Hook>,
    /// Run in order once the first version is healthy.
    #[schemars(length(max = 50))]
    pub post_install: Vec<Hook>,
    /// Run in order while the old version still runs.
    #[schemars(length(max = 50))]
    pub pre_upgrade: Vec<Hook>,
    /// Run in order once the new version is healthy.
    #[schemars(length(max = 50))]
    pub post_upgrade: Vec<Hook>,
    /// Run in order before this version is left for a lower one.
    #[schemars(length(max = 50))]
    pub pre_downgrade: Vec<Hook>,
    /// Run in order after this version is left for a lower one, once that is healthy.
    #[schemars(length(max = 50))]
    pub post_downgrade: Vec<Hook>,
}

impl ReleaseHooks {
    /// Each list with the name of its field.
    pub fn lists(&self) -> [(&'static str, &[Hook]); 6] {
        [
            ("preInstall", &self.pre_install),
            ("postInstall", &self.post_install),
            ("preUpgrade", &self.pre_upgrade),
            ("postUpgrade", &self.post_upgrade),
            ("preDowngrade", &self.pre_downgrade),
            ("postDowngrade", &self.post_downgrade),
        ]
    }
}

/// Exactly one of `image` and `install`.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Adopt {
    /// The version whose migrations the data has had.
    #[schemars(length(min = 1, max = 512))]
    pub image: Option<String>,
    /// Runs the install Jobs although claims or workloads are already there.
    #[serde(default)]
    pub install: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum Downgrade {
    #[default]
    Allow,
    Deny,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum OnFailure {
    #[default]
    Hold,
    Rollback,
}
