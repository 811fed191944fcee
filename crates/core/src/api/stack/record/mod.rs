//! Defines the record, which holds what a Stack must not forget. The runner alone writes it, and the server reads it.
//!
//! These are stored formats: a field may be added with a default, but never renamed or given a new meaning.

mod addresses;
mod outputs;
mod run;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{PastRun, PlanOptions, PlanStatus, SavedInputs, SourceStatus};
use crate::api::triggers::Triggers;

pub use addresses::*;
pub use outputs::*;
pub use run::*;

pub const VERSION: u32 = 1;
/// The record's key in its ConfigMap.
pub const KEY: &str = "record.json";
/// Lists of addresses are cut to this length, which keeps the record and the status small.
pub(crate) const LISTED_ADDRESSES: usize = 50;
/// What stands in for a secret value.
pub const HIDDEN: &str = "***";

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    pub version: u32,
    /// The highest run number that is used up. A Job at or below it never runs the engine.
    pub sequence: u64,
    /// The run that holds the Stack.
    pub active: Option<Run>,
    pub last: Option<Ended>,
    /// The state as of the last apply or clean plan.
    pub state: Option<StateIdentity>,
    /// The resources in the state that was last read, whether it is the known one or not.
    pub resource_count: Option<u64>,
    /// The Secret of a `kubernetes` backend in the Stack's own namespace.
    pub state_secret: Option<String>,
    /// Applies and commands that changed the state or crashed.
    pub applies: u64,
    /// How many of those were commands.
    #[serde(skip_serializing_if = "is_zero")]
    pub edits: u64,
    /// The number of the last run that applied, whose Job is kept for its log.
    pub last_apply: Option<u64>,
    /// The inputs that the real world last matched. Changes under the same inputs are drift.
    pub settled: Option<Inputs>,
    pub crash: Option<Crash>,
    pub drift: Option<Drift>,
    pub plan: Option<PlanRecord>,
    pub outputs: Option<Outputs>,
    pub sources: Vec<SourceStatus>,
    /// What the last `init` has found the module to load, if the Stack follows a Repository.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub loaded: Vec<String>,
    pub saved_inputs: Option<SavedInputs>,
    /// Host names of this Stack's runs that have ended and may have left the state locked.
    pub dead_hosts: Vec<String>,
    /// The lock that was in the last run's way, if the backend named it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub met_lock: Option<MetLock>,
    /// The Secrets that hold a state which the backend refused, in order.
    pub rescued: Vec<String>,
    /// A destroy has succeeded, and only the tidying up after it is left.
    pub emptied: bool,
    /// What a person should know even though the Stack is Ready.
    pub warning: Option<String>,
    /// What the last plan would change, or found changed, although nobody asked for it or edited anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub habits: Option<Habits>,
    /// The last apply, if it failed and no apply or clean plan has followed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_apply: Option<FailedApply>,
    /// What the last apply created after an earlier try had failed to.
    #[serde(skip_serializing_if = "Addresses::is_empty")]
    pub created_again: Addresses,
    /// The version of each provider when the real world last matched the module.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub providers: BTreeMap<String, String>,
    /// The runs that this Stack has asked its upstreams for, by their names.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub requested_runs: BTreeMap<String, RequestedRun>,
    /// The Stack had resources before this record was made, so an earlier record was lost.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub replaces_lost: bool,
    /// The values of `terrace.dev/run` that a run has answered.
    #[serde(skip_serializing_if = "Triggers::is_empty")]
    pub triggers: Triggers,
    /// The UID of the ConfigMap that this was written to. It is not yet known to the write that creates it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub written_to: String,
    /// It has come back from a backup, and no person has confirmed that or approved an apply since.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub restored: bool,
    /// Newest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<PastRun>,
    /// How many requests for a replan have been taken.
    #[serde(skip_serializing_if = "is_zero")]
    pub replans: u64,
    /// How many requests for a command have been taken.
    #[serde(skip_serializing_if = "is_zero")]
    pub commands: u64,
    /// The replan that has been taken, and neither applied nor withdrawn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replan: Option<Replan>,
    /// Rises when a replan begins or ends, a command changes the state, or a run is cancelled. That outdates the last
    /// run's result, and the id of every earlier plan.
    #[serde(skip_serializing_if = "is_zero")]
    pub epoch: u64,
    /// What a person has done that makes the next plan with changes ask, whatever the policy says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caution: Option<String>,
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
fn is_zero(count: &u64) -> bool {
    *count == 0
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Replan {
    /// The id of its request.
    pub id: String,
    pub options: PlanOptions,
    /// Who asked for it, if the request was signed.
    pub by: String,
}

/// Someone else's lock on the state.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct MetLock {
    pub id: String,
    /// Who took it, and when, in the backend's words. A `cloud` or `remote` backend says neither.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub who: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<String>,
}

/// What can be read of any version of a stored format.
#[derive(Deserialize)]
pub struct Versioned {
    pub version: u32,
}

impl Record {
    pub fn new() -> Self {
        Self { version: VERSION, ..Self::default() }
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let parsed = crate::text::json::from_str::<Self>(text);
        let version = match &parsed {
            Ok(record) => Some(record.version),
            Err(_) => serde_json::from_str::<Versioned>(text).ok().map(|versioned| versioned.version),
        };
        match version {
            Some(other) if other != VERSION => {
                Err(format!("it has format version {other}, and this Terrace reads version {VERSION}"))
            }
            _ => parsed.map_err(|error| error.to_string()),
        }
    }

    /// Whether Terrace has neither made nor found anything that a destroy could remove. A [lost](StateIdentity::lost)
    /// state counts as having a resource, so that it is never blank.
    pub fn is_blank(&self) -> bool {
        self.applies == 0
            && self.resource_count.unwrap_or(0) == 0
            && self.state.as_ref().is_none_or(|state| state.resources == 0)
    }

    /// Takes the replan out for good. A run without its options follows.
    pub(crate) fn end_replan(&mut self) {
        if self.replan.take().is_some() {
            self.epoch += 1;
        }
    }

    /// Whether no run has applied anything or taken charge of a state, which is when outputs are first written.
    pub(crate) fn has_only_planned(&self) -> bool {
        self.applies == self.edits && self.outputs.is_none() && !self.replaces_lost
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StateIdentity {
    /// A keyed digest of the backend's type, the settings that say where the state is, and the workspace.
    pub location: String,
    pub lineage: String,
    pub serial: u64,
    pub resources: u64,
}

impl StateIdentity {
    /// Stands for the state of a record that was lost. It may have had resources even if none were counted.
    pub fn lost(resources: u64) -> Self {
        Self { resources: resources.max(1), ..Self::default() }
    }

    pub fn is_lost(&self) -> bool {
        self.location.is_empty() && self.lineage.is_empty() && self.resources > 0
    }
}

/// Keyed digests of what a run was given.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub struct Inputs {
    /// The files, the variables, and the parts of the spec that bear on a plan.
    pub content: String,
    /// The versions of the objects in use, which also move when a credential is rotated.
    pub versions: String,
    /// As in the run's order.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub upstream: String,
    /// The files other than configuration in the modules that `init` downloaded.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub downloads: String,
    /// Only what the module is likely to read: its configuration, its variables, the files within its reach, and its
    /// upstreams' outputs. A commit to a README or to another Stack's folder changes `content`, but not this.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub module: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Crash {
    pub cause: String,
    pub untracked: Addresses,
    /// The engine lived and saved the state, but a create failed after the service may have accepted it.
    #[serde(rename = "inCreate", skip_serializing_if = "std::ops::Not::not")]
    pub in_create: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FailedApply {
    pub job: String,
    pub message: String,
    /// Whether it changed the state before it failed.
    pub partial: bool,
    /// What it, or a failed apply before it, tried in vain to create.
    pub failed_creates: Addresses,
    /// What it created and put into the state, but could not read back.
    #[serde(skip_serializing_if = "Addresses::is_empty")]
    pub unconfirmed: Addresses,
}

/// Differences that providers and modules make by themselves.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Habits {
    /// Resources that every plan wants to change.
    pub perpetual: Addresses,
    /// Files that went away with the Pod that wrote them.
    pub lost_files: Addresses,
    /// Resources in which the provider has normalised or computed a value.
    pub refreshed: Addresses,
    /// Whether outputs would change, and no resource.
    pub only_outputs: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub struct RequestedRun {
    /// The versions of the shared sources that the request was made for.
    pub versions: String,
    /// Any run of the upstream with this number or a higher one answers it.
    pub number: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Drift {
    /// The id of the plan that would undo it.
    pub plan: String,
    pub addresses: Addresses,
    /// The first few of the attributes that were edited.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attributes: Vec<String>,
    /// Nobody has edited these. Something that the module reads, such as a data source, wants them otherwise.
    #[serde(rename = "fromReads", skip_serializing_if = "std::ops::Not::not")]
    pub from_reads: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PlanRecord {
    pub summary: PlanStatus,
    /// A keyed digest of each thing that went into the id, which tells what differs between two plans.
    pub parts: BTreeMap<String, String>,
    /// Whether an apply of it changed the state or crashed, which uses its approval up.
    pub applied: bool,
    /// An approval that came too late for its plan.
    pub outdated: Option<OutdatedApproval>,
    /// The id that version 1 of the digests gives this plan, if that approves it too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub former_id: Option<String>,
}

impl PlanRecord {
    pub fn is_named(&self, id: &str) -> bool {
        !id.is_empty() && (self.summary.id == id || self.former_id.as_deref() == Some(id))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct OutdatedApproval {
    pub id: String,
    pub explanation: String,
}
