//! Runs a user's Job at most once, however stale the view.
//!
//! A Job is created suspended, and started only after its UID has been recorded. A copy that a stale view creates again
//! has another UID, so it never runs. Its result is recorded too, and so outlasts the Job.
//!
//! This module has the rule. A Stack records those two facts in receipts, and a Release in its journal.

use serde_json::{Value, json};

use super::Job;
use crate::manifest;

/// How a Job whose result is not yet recorded stands.
pub(crate) enum Turn<'j, 'a> {
    /// There is no Job and no recorded UID. Create the Job, suspended.
    Create,
    /// The Job is there. Record its UID. Someone else may have started it already.
    Choose(&'j Job<'a>),
    /// It has the recorded UID, and has not ended. Send it as [`started`].
    Run(&'j Job<'a>),
    /// It has the recorded UID, and has succeeded. Record that.
    Succeeded,
    /// It has the recorded UID, and has failed. Record that.
    Failed(&'j Job<'a>),
    /// The Job with the recorded UID is gone, and nobody knows how it ended. Record that, and never run it again.
    ///
    /// The UID was recorded after the Job had been seen, so a Job that is absent now cannot merely be late.
    Vanished,
}

/// `job` is the Job in view that has the name, and `chosen` the UID that has been recorded for that name.
pub(crate) fn turn<'j, 'a>(job: Option<&'j Job<'a>>, chosen: Option<&str>) -> Turn<'j, 'a> {
    match (job, chosen) {
        (None, None) => Turn::Create,
        (Some(job), None) => Turn::Choose(job),
        (None, Some(_)) => Turn::Vanished,
        (Some(job), Some(_)) if is_copy(job, chosen) => Turn::Vanished,
        (Some(job), Some(_)) => match &job.end {
            None => Turn::Run(job),
            Some(end) if end.succeeded => Turn::Succeeded,
            Some(_) => Turn::Failed(job),
        },
    }
}

/// Whether another Job of this name has been chosen. This one must then never start, and can be deleted.
pub(crate) fn is_copy(job: &Job, chosen: Option<&str>) -> bool {
    chosen.is_some_and(|uid| job.object.metadata.uid != uid)
}

/// The manifest that starts a suspended Job, or keeps it running.
pub(crate) fn started(job: &Job) -> Value {
    let mut manifest = manifest::kept_job(job.object);
    if !manifest["spec"].is_object() {
        manifest["spec"] = json!({});
    }
    manifest["spec"]["suspend"] = false.into();
    manifest
}
