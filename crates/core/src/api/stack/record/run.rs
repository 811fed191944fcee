//! Defines one run in the record: what it was ordered to do, how far it has got, and how it ended.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::{Addresses, is_zero};
use crate::api::stack::Account;

/// What the server asked of a run, and what it knew when it asked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Order {
    pub purpose: Purpose,
    pub generation: i64,
    /// A digest of the `terrace.dev/run` annotation.
    pub trigger: String,
    /// A digest of the versions of the ConfigMaps, Secrets and outputs in use.
    pub references: String,
    /// A digest of the digests of Flux's artifacts, if any are in use. A run that finds others puts those here.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub artifacts: String,
    /// The commit of each `repository` source. A run that finds others puts those here.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commits: Vec<String>,
    /// A digest of the versions of the outputs of the Stacks in `needs`. It is empty while one of those is unknown.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub upstream: String,
    /// A digest of the server's settings that shape the run's Pod, unless they are the defaults. They are no input: a
    /// change to them starts no run, and only replaces a Job that cannot start.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub settings: String,
    /// The failed runs just before this one.
    pub failures: u32,
    /// The last run that the server knew to have ended. If a later one has, the order is void.
    pub follows: u64,
    /// The record's epoch. A run that raises that, and answers for it too, puts the new one here.
    #[serde(skip_serializing_if = "is_zero")]
    pub epoch: u64,
    /// The id of the request that this run is to take.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub request: String,
    /// The smallest limit among the Stacks of its queue.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<u32>,
}

impl Order {
    /// Whether the inputs that a run would have `now` are the ones that this order had.
    pub(crate) fn has_same_inputs(&self, now: &Self) -> bool {
        self.generation == now.generation
            && self.trigger == now.trigger
            && self.references == now.references
            && self.artifacts == now.artifacts
            && self.commits == now.commits
            && self.epoch == now.epoch
            && (self.request == now.request || now.request.is_empty())
            && (self.upstream == now.upstream || now.upstream.is_empty())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, Display)]
pub enum Purpose {
    /// The inputs changed, or the last run failed.
    #[default]
    Change,
    /// Nothing is known to have changed: look for drift and new commits, and put back missing outputs.
    Check,
    /// Wait for a run whose Job has ended or vanished, and record how it ended. The engine does not run.
    Recover,
    /// Run one of the engine's own commands. Such a run never becomes the record's `last`.
    Command,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Run {
    pub number: u64,
    pub job: String,
    pub stack_uid: String,
    pub order: Order,
    pub pod: String,
    pub pod_uid: String,
    /// The engines name a lock's holder by this.
    pub host: String,
    pub started_at: Timestamp,
    pub phase: Phase,
    pub destroying: bool,
    /// The Stack had been deleted when this run began.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub for_deletion: bool,
    /// The `beforeApply` and `afterApply` hooks that this run is owed, by name. Later edits add none.
    pub before: Vec<String>,
    pub after: Vec<String>,
    /// What its apply set out to create.
    pub creates: Addresses,
    /// Its apply has succeeded, so nothing is lost if it dies now.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_applied: bool,
    /// What the history is to say of it.
    #[serde(skip_serializing_if = "Account::is_empty")]
    pub account: Account,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, Display)]
pub enum Phase {
    #[default]
    Planning,
    /// The plan is allowed, and waits for `status.gate`.
    Gated,
    Applying,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Ended {
    pub run: Run,
    pub finished_at: Timestamp,
    pub outcome: Outcome,
    #[serde(default)]
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, Display)]
pub enum Outcome {
    Applied,
    Unchanged,
    Planned,
    Destroyed,
    /// Drift was found and only reported.
    Drifted,
    Held,
    Denied,
    /// The Stack changed before the apply began.
    Withdrawn,
    /// Someone else holds the state's lock.
    Locked,
    /// An upstream must run first, or a destroy found Pods of deleted Releases still running.
    Postponed,
    Failed,
    /// A failure that trying again cannot mend.
    Invalid,
    /// The apply died without saving the state.
    Crashed,
    /// The backend refused the new state, which is in Secrets instead.
    Rescued,
    /// The plan may be applied, but no window is open.
    Deferred,
    /// A person has stopped it.
    Cancelled,
    /// Its command has succeeded.
    Executed,
}

impl Outcome {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Invalid | Self::Crashed | Self::Rescued)
    }
}
