//! Defines the spec and the status of an Environment, which is a namespace with Stacks and Releases in it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use kube_derive::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    common::Condition,
    duration::Duration,
    health::{Endpoint, Health},
    verbatim::open_objects,
};

/// The namespace, and what goes in it.
#[derive(Clone, Debug, CustomResource, Deserialize, Serialize, JsonSchema)]
#[kube(
    crates(kube_core = "::kube_core"),
    group = "terrace.dev",
    version = "v1alpha1",
    kind = "Environment",
    doc = "A namespace with Stacks and Releases in it, which is taken down in order.",
    status = "EnvironmentStatus",
    category = "terrace",
    shortname = "tenv",
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name":"State","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].reason"}"#,
    printcolumn = r#"{"name":"Namespace","type":"string","jsonPath":".status.namespace"}"#,
    printcolumn = r#"{"name":"Expires","type":"string","jsonPath":".status.expiresAt"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#,
    printcolumn = r#"{"name":"Message","type":"string","priority":1,"jsonPath":".status.conditions[?(@.type==\"Ready\")].message"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct EnvironmentSpec {
    /// The namespace. It is created if it is missing.
    #[serde(default)]
    pub namespace: NamespaceSpec,
    /// The runner's ServiceAccount.
    #[serde(default)]
    pub service_account: AccountSpec,
    /// Stacks, Releases, and other kinds that the controller declares.
    #[serde(default)]
    #[schemars(schema_with = "open_objects")]
    pub resources: Vec<Value>,
    /// How long after the last change of the spec everything is taken down. The default, and 0s, is never.
    pub ttl: Option<Duration>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct NamespaceSpec {
    /// Immutable. The default is derived from the Environment's name. One that exists needs the label
    /// `terrace.dev/environment` with that name, and is never changed or deleted.
    #[schemars(length(max = 63))]
    pub name: String,
    /// Labels. Pod Security is `baseline` unless they say otherwise.
    pub labels: BTreeMap<String, String>,
    /// Annotations.
    pub annotations: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct AccountSpec {
    /// Annotations, as for a cloud's workload identity.
    pub annotations: BTreeMap<String, String>,
}

/// A view of what is in the Environment. It may lag behind.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct EnvironmentStatus {
    /// The generation that this status describes.
    pub observed_generation: i64,
    /// `Ready`, `Reconciling` and `Stalled`.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// The controller of the shard that has asked to serve it next.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub handover: String,
    /// The namespace's name.
    pub namespace: String,
    /// When this generation of the spec was first seen.
    #[schemars(with = "String")]
    pub changed_at: Timestamp,
    /// When `ttl` ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub expires_at: Option<Timestamp>,
    /// Its Stacks, counted.
    pub stacks: Tally,
    /// Its Releases, counted.
    pub releases: Tally,
    /// It waits for Metacontroller to write one of its children. If that lasts, its `SyncError` Events say why.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub awaits_write: bool,
    /// It, or one of its Releases, has found signs of an earlier life, and waits for a person. The message says what to do.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub awaits_confirmation: bool,
    /// Its resources as they are now.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<MemberStatus>,
    /// The addresses of its Releases' load balancers and Ingresses.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub endpoints: Vec<ReleaseEndpoint>,
    /// What the Environment allows to be deleted, as `Kind/name`. An admission policy refuses to delete the rest.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub released: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct Tally {
    /// How many are Ready.
    pub ready: usize,
    /// How many there are.
    pub total: usize,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct MemberStatus {
    /// The object's kind.
    pub kind: String,
    /// The object's name.
    pub name: String,
    /// How it is doing.
    pub health: Health,
    /// A Stack's or a Release's state, in one word.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// What it waits for.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ReleaseEndpoint {
    /// The Release that it belongs to.
    pub release: String,
    #[serde(flatten)]
    pub endpoint: Endpoint,
}
