//! Defines a Proposal, which asks what a Stack or a Release would do with other sources, and the result that its Job leaves.

use jiff::Timestamp;
use kube_derive::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{
    common::Condition,
    stack::{PlanStatus, Source},
    verbatim::open_object,
};

/// The Stack or the Release to plan, and what is to differ.
#[derive(Clone, Debug, Default, CustomResource, Deserialize, Serialize, JsonSchema)]
#[kube(
    crates(kube_core = "::kube_core"),
    group = "terrace.dev",
    version = "v1alpha1",
    kind = "Proposal",
    doc = "What a Stack or a Release would do with other sources. It never applies.",
    namespaced,
    status = "ProposalStatus",
    category = "terrace",
    shortname = "prop",
    printcolumn = r#"{"name":"Stack","type":"string","jsonPath":".spec.stack"}"#,
    printcolumn = r#"{"name":"Release","type":"string","jsonPath":".spec.release"}"#,
    printcolumn = r#"{"name":"State","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].reason"}"#,
    printcolumn = r#"{"name":"Verdict","type":"string","jsonPath":".status.plan.verdict"}"#,
    printcolumn = r#"{"name":"Plan","type":"string","jsonPath":".status.plan.id"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#,
    printcolumn = r#"{"name":"Message","type":"string","priority":1,"jsonPath":".status.conditions[?(@.type==\"Ready\")].message"}"#
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.stack) != has(self.release)",
    "message": "give exactly one of stack and release",
}]))]
pub struct ProposalSpec {
    /// The Stack's name, in this namespace.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(min = 1, max = 253))]
    pub stack: String,
    /// The name of a Release in this namespace, in place of `stack`. The other fields are then about its chart.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(min = 1, max = 253))]
    pub release: String,
    /// A branch, a tag or a full commit hash, for the Stack's first Git source and any other of the same repository.
    #[serde(default, rename = "ref", skip_serializing_if = "String::is_empty")]
    pub reference: String,
    /// Sources in place of all the Stack's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100))]
    pub sources: Vec<Source>,
    /// The root module's folder among them, in place of the Stack's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Plans a pull request, merged into its base. A Repository makes such Proposals.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merge: Option<ProposedMerge>,
    /// A spec in place of the Stack's. If the Stack does not exist, the plan is made against an empty state.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schemars(schema_with = "open_object")]
    pub stack_spec: Map<String, Value>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ProposedMerge {
    /// The Repository's name.
    pub repository: String,
    /// The branch to merge into. The merge is made in each source that follows it.
    pub base: String,
    /// The full hash of the commit to merge.
    pub head: String,
}

/// What the Proposal's last Job has found.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ProposalStatus {
    /// The generation that this status describes.
    pub observed_generation: i64,
    /// `Ready`, `Reconciling` and `Stalled`.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// The plan, with the id and the verdict that the Stack would give it. It is absent while it is out of date.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<PlanStatus>,
    /// For a Release: the Jobs that would run, such as its migrations, in their order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub jobs: Vec<String>,
    /// When that plan was made.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub planned_at: Option<Timestamp>,
}

/// What the server asks of a Proposal's Job, and what it knew when it asked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub struct ProposalOrder {
    pub number: u64,
    /// A digest of what the Proposal itself asks for.
    pub question: String,
    /// A digest of all that the Stack or the Release brings to the plan, its state above all.
    pub basis: String,
}

impl ProposalOrder {
    pub(crate) fn asks_the_same(&self, other: &Self) -> bool {
        self.question == other.question && self.basis == other.basis
    }
}

/// What a Job leaves in the Proposal's ConfigMap. This is a stored format.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ProposalResult {
    pub version: u32,
    pub order: ProposalOrder,
    pub finished_at: Timestamp,
    /// There is none if it has failed.
    pub plan: Option<PlanStatus>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub jobs: Vec<String>,
    pub failure: String,
}

impl ProposalResult {
    pub const VERSION: u32 = 1;
    /// Its key in the ConfigMap.
    pub const KEY: &str = "result.json";

    /// One that cannot be read counts as missing, and is simply made again.
    pub fn parse(text: &str) -> Option<Self> {
        serde_json::from_str::<Self>(text).ok().filter(|result| result.version == Self::VERSION)
    }
}
