//! Defines the part of a Release's spec that shapes the Pod which applies its objects.

use k8s_openapi::api::core::v1 as core;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::{
    common::Named,
    stack::{PodMetadata, Runner, Scheduling},
    verbatim::Verbatim,
};

/// The ServiceAccount that `manifests/deployer` and an Environment make.
pub const DEPLOYER: &str = "terrace-deployer";

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ReleaseRunner {
    /// Its rights decide what the Release may hold. The default is `terrace-deployer`.
    pub service_account_name: Option<String>,
    /// As on a container, except that a `value` is taken literally: `$(NAME)` is not expanded.
    pub env: Vec<Verbatim<core::EnvVar>>,
    /// As on a container.
    pub env_from: Vec<Verbatim<core::EnvFromSource>>,
    /// Labels and annotations for the Pod.
    pub pod_metadata: PodMetadata,
    /// As on a container. The default requests 50m of CPU and 128Mi of memory.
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
}

impl From<ReleaseRunner> for Runner {
    fn from(own: ReleaseRunner) -> Self {
        Self {
            service_account_name: own.service_account_name.unwrap_or_else(|| DEPLOYER.into()),
            env: own.env,
            env_from: own.env_from,
            pod_metadata: own.pod_metadata,
            resources: own.resources,
            volumes: own.volumes,
            volume_mounts: own.volume_mounts,
            image_pull_secrets: own.image_pull_secrets,
            scheduling: own.scheduling,
            security_context: own.security_context,
            prepare: Vec::new(),
            // It has nothing to save, since its successor takes up any task.
            termination_grace_period_seconds: 30,
        }
    }
}
