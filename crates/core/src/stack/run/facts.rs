//! Defines what a driver tells the run's machine about the cluster and the engine.

use std::collections::BTreeMap;

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::Value;

use super::{apply::ApplyFailure, ending::Ending, remarks::Warnings};
use crate::{
    api::{
        signature::{Deed, Signature},
        stack::{
            Gate,
            record::{Outputs, Record, Run, StateIdentity},
        },
    },
    stack::command::Instance,
    wire::observed::or_default,
};

/// What a run's Pod has been told.
#[derive(Default)]
pub struct Assignment {
    pub stack: String,
    pub namespace: String,
    /// The entry with which it would take the Stack.
    pub run: Run,
}

/// A Stack as the API server has it now. It deserializes from the object's JSON.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct LiveStack {
    pub(super) metadata: LiveMetadata,
    /// It stays untyped here, since someone may have edited it into something that cannot be read.
    pub(super) spec: Value,
    #[serde(deserialize_with = "or_default")]
    pub(super) status: LiveStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct LiveMetadata {
    pub uid: String,
    pub generation: i64,
    pub deletion_timestamp: Option<IgnoredAny>,
    #[serde(deserialize_with = "or_default")]
    pub labels: BTreeMap<String, String>,
    #[serde(deserialize_with = "or_default")]
    pub annotations: BTreeMap<String, String>,
    #[serde(deserialize_with = "or_nothing")]
    pub managed_fields: Vec<LiveManager>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct LiveManager {
    pub manager: String,
    pub fields_v1: Value,
}

impl LiveStack {
    /// Who has asked for the run in this Job to stop.
    pub fn canceller(&self, job: &str) -> Option<String> {
        self.signer(Deed::Cancellation, job)
    }

    pub(super) fn signer(&self, deed: Deed, subject: &str) -> Option<String> {
        deed.signer(subject, &self.metadata.annotations, &self.metadata.uid)
    }

    pub(super) fn opened_window(&self) -> Option<Signature> {
        Signature::parse(self.metadata.annotations.get(Deed::OpenWindow.annotation())?, &self.metadata.uid)
    }

    /// The field manager of `spec.approvedPlan`.
    pub(super) fn writer_of_approval(&self) -> Option<&str> {
        let has_written = |it: &&LiveManager| it.fields_v1["f:spec"].get("f:approvedPlan").is_some();
        Some(&self.metadata.managed_fields.iter().find(has_written)?.manager)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct LiveStatus {
    #[serde(deserialize_with = "or_nothing")]
    pub conditions: Vec<LiveCondition>,
    #[serde(deserialize_with = "or_nothing")]
    pub resource_count: Option<u64>,
    #[serde(deserialize_with = "or_nothing")]
    pub gate: Option<Gate>,
    #[serde(deserialize_with = "or_nothing")]
    pub upstream: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct LiveCondition {
    pub message: String,
}

/// The status is only a report, and another version of Terrace may have written it. A part of it that cannot be read
/// must not stop a run.
fn or_nothing<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(deserializer: D) -> Result<T, D::Error> {
    Ok(T::deserialize(Value::deserialize(deserializer)?).unwrap_or_default())
}

/// The record, as its ConfigMap has it.
pub struct StoredRecord {
    pub record: Record,
    pub version: RecordVersion,
    /// The value of `terrace.dev/confirmed`, with which a person vouches for a record that was restored.
    pub confirmed: Option<String>,
}

/// Which ConfigMap holds the record, and which version of it.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct RecordVersion {
    pub uid: String,
    pub resource_version: String,
}

/// How the engine's `plan` ended, before its result is read.
pub struct PlanCall {
    /// The host that holds the state's lock, if that was in the way.
    pub locked_by: Option<String>,
    /// Whether the engine may have failed to release its own lock.
    pub may_leave_lock: bool,
}

/// How the engine's `apply` ended, before anything that it printed is shown.
pub struct ApplyCall {
    pub succeeded: bool,
    /// How many resources it has reported as created. The state has them even if it failed afterwards.
    pub created: u64,
    /// Whether the engine may have failed to release its own lock.
    pub may_leave_lock: bool,
    /// Whether it has left the new state in a file, because the backend did not take it.
    pub left_unsaved_state: bool,
}

/// What the engine said about its apply.
pub enum ApplyReport {
    Succeeded(Warnings),
    Failed(Box<FailedApply>),
}

pub struct FailedApply {
    pub ending: Ending,
    /// How the engine or a provider died, if one did. Calls that were in flight may then have made resources.
    pub crash: Option<String>,
    /// Whether the engine said that it could not save the state.
    pub could_not_save: bool,
    /// What the record is to keep of it, with no secret in the message.
    pub for_record: ApplyFailure,
}

/// How one try at giving the backend an unsaved state ended.
pub struct Push {
    pub was_accepted: bool,
    /// Whether the backend will never take it, for example because it is too large.
    pub was_refused: bool,
}

/// What writing the outputs to their Secrets has given.
pub struct Published {
    /// Its `version` is left for the machine to choose.
    pub outputs: Outputs,
    /// What the spec asked for and did not get. It is empty if there is nothing.
    pub shortfall: String,
    /// What a person should know even though the Stack is Ready.
    pub warning: Option<String>,
}

/// Why the approved plan is not the one that this run has made.
#[derive(Clone, Default)]
pub struct OutdatedPlan {
    pub explanation: String,
    /// Whether only values differ, which may be ones that differ in every plan.
    pub may_be_volatile: bool,
    /// Whether the explanation names those values.
    pub names_values: bool,
}

/// What is to be kept of a run that has an entry in the history.
pub struct Archive {
    pub run: u64,
    /// The id of its plan, whose text is in the Stack's plan Secret. It is empty if there was none.
    pub plan: String,
    /// The Pod that has its log, if that is not this one.
    pub dead_pod: Option<String>,
    /// The runs whose texts stay. Those of other, earlier runs are deleted.
    pub kept: Vec<u64>,
}

/// A state, as far as it bears on a command.
#[derive(Clone, Default)]
pub struct StateContents {
    pub identity: StateIdentity,
    pub instances: Vec<Instance>,
    /// A keyed digest of each output, by its name.
    pub outputs: BTreeMap<String, String>,
    /// A keyed digest of the whole text, if it is a state to push.
    pub digest: String,
    /// Whether it is the very state that a run has rescued.
    pub is_rescued: bool,
}

/// How a command has ended.
#[derive(Clone, Default)]
pub struct CommandCall {
    /// There is none if a signal has ended it.
    pub exit_code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// Whether the engine may have failed to release its own lock.
    pub may_leave_lock: bool,
}
