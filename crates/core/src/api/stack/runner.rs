//! Defines the parts of a Stack's spec that choose the engine and shape the Pod that runs it.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1 as core;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::api::{common::Named, verbatim::Verbatim};

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Engine {
    /// OpenTofu (the default) or Terraform.
    pub name: EngineName,
    /// Any image with `tofu` or `terraform` on its PATH. The default is set on the Terrace server.
    pub image: String,
    /// The image's pull policy.
    pub image_pull_policy: Option<PullPolicy>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema, Display)]
pub enum EngineName {
    #[default]
    OpenTofu,
    Terraform,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
pub enum PullPolicy {
    Always,
    IfNotPresent,
    Never,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Runner {
    /// As on a container, except that a `value` is taken literally: `$(NAME)` is not expanded.
    pub env: Vec<Verbatim<core::EnvVar>>,
    /// As on a container.
    pub env_from: Vec<Verbatim<core::EnvFromSource>>,
    /// It needs the Role `terrace-runner`. The default is `terrace-runner`.
    pub service_account_name: String,
    /// A command and its arguments, run in the root module's folder before `init`.
    pub prepare: Vec<String>,
    /// Labels and annotations for the Pod.
    pub pod_metadata: PodMetadata,
    /// As on a container. The default requests 50m of CPU and 1Gi of memory.
    pub resources: Option<Verbatim<core::ResourceRequirements>>,
    /// As on a Pod.
    pub volumes: Vec<Verbatim<core::Volume>>,
    /// As on a container.
    pub volume_mounts: Vec<Verbatim<core::VolumeMount>>,
    /// As on a Pod.
    pub image_pull_secrets: Vec<Named>,
    /// Where the Pod may run.
    pub scheduling: Scheduling,
    /// As on a Pod. Its fields replace the defaults, which run as the Terrace server's `--runner-user`.
    pub security_context: Option<Verbatim<core::PodSecurityContext>>,
    /// How long a stopped engine may take to finish its calls and save the state. The default is 900.
    #[schemars(range(min = 30))]
    pub termination_grace_period_seconds: u32,
}

impl Default for Runner {
    fn default() -> Self {
        Self {
            env: Vec::new(),
            env_from: Vec::new(),
            service_account_name: "terrace-runner".into(),
            prepare: Vec::new(),
            pod_metadata: PodMetadata::default(),
            resources: None,
            volumes: Vec::new(),
            volume_mounts: Vec::new(),
            image_pull_secrets: Vec::new(),
            scheduling: Scheduling::default(),
            security_context: None,
            termination_grace_period_seconds: 900,
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct PodMetadata {
    /// Labels for the Pod.
    pub labels: BTreeMap<String, String>,
    /// Annotations for the Pod.
    pub annotations: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Scheduling {
    /// As on a Pod.
    pub node_selector: Option<BTreeMap<String, String>>,
    /// As on a Pod.
    pub affinity: Option<Verbatim<core::Affinity>>,
    /// As on a Pod.
    pub tolerations: Vec<Verbatim<core::Toleration>>,
    /// As on a Pod.
    pub topology_spread_constraints: Vec<Verbatim<core::TopologySpreadConstraint>>,
    /// As on a Pod.
    pub priority_class_name: Option<String>,
    /// As on a Pod.
    pub runtime_class_name: Option<String>,
}
