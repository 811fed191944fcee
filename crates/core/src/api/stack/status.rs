//! Defines a Stack's status.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Action, PastRun, Verdict};
use crate::api::{common::Condition, duration::Duration, verbatim::any_value};

/// A view of the Stack's record and Jobs. It may lag behind them.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct StackStatus {
    /// The generation that this status describes.
    pub observed_generation: i64,
    /// `Ready`, `Reconciling` and `Stalled`, and `Drifted` once there has been an apply to drift from.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// The controller of the shard that has asked to serve it next.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub handover: String,
    /// The latest plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<PlanStatus>,
    /// An apply has begun with that plan, so it can no longer be approved.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub plan_used: bool,
    /// The module's outputs.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub outputs: BTreeMap<String, OutputStatus>,
    /// The Secret with every output: strings as they are, other types as JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outputs_secret: Option<String>,
    /// Changes whenever an output does. The Stacks that need this one run again when it changes.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub outputs_version: String,
    /// The managed resource instances in the state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_count: Option<u64>,
    /// The last run that ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_run: Option<LastRun>,
    /// The last 20 runs that did or held something, newest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<PastRun>,
    /// The `terrace replan` whose options every plan has, until one is applied or it is withdrawn.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub replan: String,
    /// When the next of `spec.windows` opens. It is absent while one is open.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub next_window: Option<Timestamp>,
    /// Present while the next run waits for a place in `spec.queue`, or for its Job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<QueueStatus>,
    /// The last apply, if it failed. It stays until an apply succeeds or a plan is clean.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_apply: Option<FailedApplyStatus>,
    /// Present after a failed run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry: Option<RetryStatus>,
    /// When a check or a `Failed` Stack's next try starts, if its moment was missed, as in an outage.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub postponed_until: Option<Timestamp>,
    /// What was really run, in the order of `spec.sources`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<SourceStatus>,
    /// With a Repository among the sources: the folders and files that a push must change to start a run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub loaded: Vec<String>,
    /// What is saved for a destroy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved_inputs: Option<SavedInputs>,
    /// After a crash in mid-apply or a failed create, up to 50 addresses that may exist without being in the state.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub untracked: Vec<String>,
    /// Tells a run that waits for `beforeApply` Jobs and `waitFor` whether it may apply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gate: Option<Gate>,
    /// The last run's `afterApply` Jobs that have succeeded. They do not run again, even if they are deleted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub succeeded_hooks: Vec<String>,
    /// A run's Pod has started, but Terrace has not seen the record that it writes. A deletion then waits for that.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub awaits_record: bool,
    /// It waits for Metacontroller to write one of its children. If that lasts, its `SyncError` Events say why.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub awaits_write: bool,
    /// The shortest path to each Stack that this one depends on, directly or not, as `a/b/c`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub upstream: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PlanStatus {
    /// What `spec.approvedPlan` takes. A plan with nothing to approve has none.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub id: String,
    /// The commit of the first Git source, or else the revision of the first Flux source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// Resources to create, replacements included.
    pub add: u64,
    /// Resources to update in place.
    pub change: u64,
    /// Resources to destroy, replacements included.
    pub destroy: u64,
    /// Resources to import.
    pub import: u64,
    /// Resources to drop from the state without destroying them.
    pub forget: u64,
    /// Resources that get a new address.
    #[serde(rename = "move")]
    pub moved: u64,
    /// Invocations of Terraform's `action` blocks, if there are any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invoke: Option<u64>,
    /// In a plan that only refreshes: the resources that it would update in the state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refresh: Option<u64>,
    /// Whether any output changes.
    pub outputs_changed: bool,
    /// Allow, Ask or Deny.
    pub verdict: Verdict,
    /// The rule or the doubt behind a verdict other than Allow.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub held_by: String,
    /// Each of `spec.policy.checks` that has failed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub objections: Vec<Objection>,
    /// The first 50 changes that delete, replace, forget or invoke.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub destructive: Vec<Destructive>,
    /// How many more there are than `destructive` lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub destructive_omitted: Option<u64>,
    /// The Secret whose key `plan.txt` has the readable plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
    /// Whether it leaves out a part of the module, as with `-target`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
    /// The `check` blocks that failed, each with its place and its message.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_checks: Vec<String>,
    /// The engine's other warnings.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The providers whose version is not the one that the Stack last used.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub provider_upgrades: Vec<ProviderUpgrade>,
}

/// What one of `spec.policy.checks` has against a plan.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Objection {
    /// The check's name.
    pub check: String,
    /// The check's `then`.
    pub verdict: Verdict,
    /// The start of what it printed. The run's log has all of it.
    pub message: String,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct QueueStatus {
    /// When it got its place. A run whose Job does not appear soon after gives the place up.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub admitted_at: Option<Timestamp>,
}

/// A provider whose version changes, up or down.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct ProviderUpgrade {
    /// The provider's source address.
    pub provider: String,
    /// The version that the Stack last used.
    pub from: String,
    /// The version that made this plan.
    pub to: String,
}

/// An apply that ended in an error.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct FailedApplyStatus {
    /// The run's Job, which has the whole log.
    pub job: String,
    /// The error.
    pub message: String,
    /// Whether it had changed the state by then. The outputs are still those from before it.
    pub partial: bool,
}

/// A change that loses something.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Destructive {
    /// The resource instance.
    pub address: String,
    /// What happens to it.
    pub action: Action,
}

/// One output.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct OutputStatus {
    /// Absent if the output is sensitive or large, or holds a value that came from a Secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "any_value")]
    pub value: Option<Value>,
    /// Whether the module marks it sensitive.
    pub sensitive: bool,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LastRun {
    /// The run's Job.
    pub job: String,
    /// How it ended.
    pub result: String,
    /// When it began.
    #[schemars(with = "String")]
    pub started_at: Timestamp,
    /// When it ended.
    #[schemars(with = "String")]
    pub finished_at: Timestamp,
    /// How long it took.
    pub duration: Duration,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RetryStatus {
    /// Failed runs in a row.
    pub count: u32,
    /// When the next one starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub next_at: Option<Timestamp>,
}

/// One source, as it was fetched.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct SourceStatus {
    /// `git`, `module`, `flux`, `configMap` or `files`.
    #[serde(rename = "type")]
    pub kind: String,
    /// The commit of a Git source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// The revision of a Flux source's artifact.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// A digest of the files' names and content.
    pub hash: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum SavedInputs {
    Complete,
    CommitOnly,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Gate {
    /// The Job of the run that this answers.
    pub job: String,
    /// Whether it may apply.
    pub open: bool,
    /// Why it may not.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
}
