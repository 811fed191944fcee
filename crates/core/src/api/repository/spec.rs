//! Defines a Repository's spec.

use k8s_openapi::api::core::v1 as core;
use kube_derive::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use strum::Display;

use super::RepositoryStatus;
use crate::api::{
    common::Named,
    duration::Duration,
    stack::{PodMetadata, Runner, Scheduling},
    verbatim::{Verbatim, open_object},
};

/// Where the repository is, and what follows from its pushes and pull requests.
#[derive(Clone, Debug, CustomResource, Deserialize, Serialize, JsonSchema)]
#[kube(
    crates(kube_core = "::kube_core"),
    group = "terrace.dev",
    version = "v1alpha1",
    kind = "Repository",
    plural = "repositories",
    doc = "A Git repository whose pushes and pull requests Stacks and Releases follow.",
    namespaced,
    status = "RepositoryStatus",
    category = "terrace",
    shortname = "trepo",
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name":"State","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].reason"}"#,
    printcolumn = r#"{"name":"URL","type":"string","jsonPath":".spec.url"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#,
    printcolumn = r#"{"name":"Message","type":"string","priority":1,"jsonPath":".status.conditions[?(@.type==\"Ready\")].message"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct RepositorySpec {
    /// The repository: `https://host/path`, `ssh://user@host/path` or `user@host:path`.
    #[schemars(length(min = 1))]
    pub url: String,
    /// A Secret with the keys of a Stack's `credentials`. Runs and Proposals get it too, so let it only read.
    #[serde(default)]
    pub secret_name: String,
    /// How often to look for pushes and pull requests. The default is 1m.
    #[serde(default = "one_minute")]
    pub interval: Duration,
    /// Takes signed webhooks on the Service `terrace-watcher-<name>`. One only hurries the next look.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub webhook: Option<Webhook>,
    /// Plans each pull request, and posts the result on it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull_requests: Option<PullRequests>,
    /// Makes a Stack for each folder that matches. A folder belongs to the first entry that it matches.
    #[serde(default)]
    #[schemars(length(max = 50))]
    pub stacks: Vec<StackSet>,
    /// The Pod that looks at the repository.
    #[serde(default)]
    pub watcher: WatcherPod,
}

fn one_minute() -> Duration {
    Duration::seconds(60)
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Webhook {
    /// A Secret whose key `secret` has what the webhooks are signed with.
    pub secret_name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PullRequests {
    /// GitHub, GitLab or Gitea.
    pub forge: ForgeKind,
    /// The forge's API, such as `https://git.example.com/api/v1`. The default is derived from `url`.
    #[serde(default)]
    pub api_url: String,
    /// A Secret with the bot's `token`, or a GitHub App's `appId` and `privateKey`; and `ca.crt` if needed.
    pub secret_name: String,
    /// A review approves the plans that the comment showed when it was given, once the pull request is merged.
    #[serde(default)]
    pub reviews_approve: bool,
    /// Whether comments have the Full plans (the default), or only a Summary with counts and addresses.
    #[serde(default)]
    pub detail: Detail,
    /// Names the comment and the commit status. The default is `<namespace>/<name>`. Clusters must not share one.
    #[serde(default)]
    pub title: String,
    /// The most Proposals that are started at once. The default is 10.
    #[serde(default = "ten")]
    #[schemars(range(min = 1, max = 500))]
    pub parallelism: u32,
}

fn ten() -> u32 {
    10
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema, Display)]
pub enum ForgeKind {
    GitHub,
    GitLab,
    Gitea,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum Detail {
    #[default]
    Full,
    Summary,
}

/// The Stacks of some folders.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StackSet {
    /// Patterns of folders, such as `envs/*/*`. `*` stays within one name, `**` spans any number, and `.` is the top.
    #[schemars(length(min = 1, max = 100))]
    pub folders: Vec<String>,
    /// Patterns of folders to leave out.
    #[serde(default)]
    #[schemars(length(max = 100))]
    pub exclude: Vec<String>,
    /// The branch or tag that the Stacks follow. The default is the repository's default branch.
    #[serde(default, rename = "ref")]
    pub reference: String,
    /// The `metadata` and `spec` of each Stack. `{{name}}` and `{{folder}}` in a value stand for its own.
    #[serde(default)]
    #[schemars(schema_with = "open_object")]
    pub template: Map<String, Value>,
    /// What a folder's `terrace.yaml` may set although it weakens a guard: policy, runner or deletionPolicy.
    #[serde(default)]
    pub allow: Vec<Privilege>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema, Display)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum Privilege {
    Policy,
    Runner,
    DeletionPolicy,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct WatcherPod {
    /// Any image with Git 2.38 or later, and SSH if `url` needs it. The default is the one for OpenTofu.
    pub image: String,
    /// As on a container, except that a `value` is taken literally: `$(NAME)` is not expanded.
    pub env: Vec<Verbatim<core::EnvVar>>,
    /// Labels and annotations for the Pod.
    pub pod_metadata: PodMetadata,
    /// As on a container. The default requests 10m of CPU and 64Mi of memory.
    pub resources: Option<Verbatim<core::ResourceRequirements>>,
    /// As on a Pod.
    pub image_pull_secrets: Vec<Named>,
    /// Where the Pod may run.
    pub scheduling: Scheduling,
}

impl WatcherPod {
    /// The same as a runner's settings, from which all of Terrace's Pods are built.
    pub(crate) fn as_runner(&self, account: String) -> Runner {
        Runner {
            service_account_name: account,
            env: self.env.clone(),
            pod_metadata: self.pod_metadata.clone(),
            resources: self.resources.clone(),
            image_pull_secrets: self.image_pull_secrets.clone(),
            scheduling: self.scheduling.clone(),
            termination_grace_period_seconds: 30,
            ..Runner::default()
        }
    }
}
