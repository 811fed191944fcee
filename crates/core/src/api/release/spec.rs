//! Defines a Release's spec.

use k8s_openapi::api::batch::v1::JobSpec;
use kube_derive::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Chart, ReleaseRunner, ReleaseStatus};
use crate::api::{
    common::WaitFor,
    duration::Duration,
    stack::{Credential, DriftMode},
    verbatim::{Verbatim, open_objects},
    window::Window,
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
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.image) || has(self.chart)",
    "message": "give image, or chart",
}]))]
pub struct ReleaseSpec {
    /// The version. Every container of this repository, in Jobs too, gets this reference. With `chart`, it is optional.
    #[serde(default)]
    #[schemars(length(min = 1, max = 512))]
    pub image: String,
    /// More references to set in the same way. A change among them is no change of version.
    #[serde(default)]
    #[schemars(length(max = 100))]
    pub extra_images: Vec<String>,
    /// Plain manifests, of the kinds that the controller declares. With `runner`, of any kind.
    #[serde(default)]
    #[schemars(schema_with = "open_objects")]
    pub resources: Vec<Value>,
    /// A Helm chart, in place of `resources` and `hooks`.
    pub chart: Option<Chart>,
    /// Credentials for the chart and its dependencies.
    #[serde(default)]
    pub credentials: Vec<Credential>,
    /// The Pod that applies the objects. A `chart` always has one. With it, `resources` may hold whatever it may write.
    pub runner: Option<ReleaseRunner>,
    /// How often the runner looks for hand edits, and for a new chart in a range or on a branch. The default is 1h; 0s is never.
    #[serde(default = "one_hour")]
    pub interval: Duration,
    /// Whether the runner is to Correct hand edits (the default), or only to Report them.
    #[serde(default = "correct")]
    pub drift: DriftMode,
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
    /// When a change or a deletion may begin. One that has begun is seen through. The default is always.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub windows: Vec<Window>,
    /// Takes no further step, and leaves hand edits alone. A running Job finishes.
    #[serde(default)]
    pub suspend: bool,
}

impl ReleaseSpec {
    /// Whether a runner applies its objects, and not Metacontroller.
    pub fn has_runner(&self) -> bool {
        self.chart.is_some() || self.runner.is_some()
    }
}

fn one_hour() -> Duration {
    Duration::seconds(3600)
}

fn correct() -> DriftMode {
    DriftMode::Correct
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
    pub pre_install: Vec<ReleaseHook>,
    /// Run in order once the first version is healthy.
    #[schemars(length(max = 50))]
    pub post_install: Vec<ReleaseHook>,
    /// Run in order while the old version still runs.
    #[schemars(length(max = 50))]
    pub pre_upgrade: Vec<ReleaseHook>,
    /// Run in order once the new version is healthy.
    #[schemars(length(max = 50))]
    pub post_upgrade: Vec<ReleaseHook>,
    /// Run in order before this version is left for a lower one.
    #[schemars(length(max = 50))]
    pub pre_downgrade: Vec<ReleaseHook>,
    /// Run in order after this version is left for a lower one, once that is healthy.
    #[schemars(length(max = 50))]
    pub post_downgrade: Vec<ReleaseHook>,
}

impl ReleaseHooks {
    /// Each list with the name of its field.
    pub fn lists(&self) -> [(&'static str, &[ReleaseHook]); 6] {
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

/// A Job that runs before or after a rollout.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ReleaseHook {
    /// Names the hook in messages. Unique within its list.
    #[schemars(length(min = 1, max = 63))]
    pub name: String,
    /// A Job's spec. `backoffLimit` is 0 and `restartPolicy` is Never unless it says otherwise.
    pub job: Verbatim<JobSpec>,
    /// An upgrade hook runs at each new Version (the default). With Changed, it also runs when its own Job has changed.
    #[serde(default)]
    pub when: When,
    /// A post hook runs once the objects are Healthy (the default), or as soon as they are Applied.
    #[serde(default)]
    pub after: After,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum When {
    #[default]
    Version,
    Changed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum After {
    #[default]
    Healthy,
    Applied,
}

/// Exactly one of `image`, `install` and `helm`.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Adopt {
    /// The version whose migrations the data has had.
    #[schemars(length(min = 1, max = 512))]
    pub image: Option<String>,
    /// Runs the install Jobs although claims or workloads are already there.
    #[serde(default)]
    pub install: bool,
    /// Takes over the Helm release of this name, with the manifests that Helm has stored. It needs `chart`.
    #[serde(default)]
    pub helm: bool,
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
