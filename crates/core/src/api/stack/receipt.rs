//! Defines a receipt, which keeps one fact about the Job of a Stack's hook in a ControllerRevision's `data`.
//!
//! This is a stored format.

use serde::{Deserialize, Serialize};

pub(crate) const VERSION: u32 = 1;

/// `<job>-started` names the one Job that may run, and `<job>-ended` keeps its result.
#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Receipt {
    pub version: u32,
    pub job_uid: String,
    /// In a second receipt: why the Job has failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// In a first receipt: this Job is never started, and a stand-in runs in its place.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replaced: bool,
}

impl Receipt {
    pub(crate) fn naming(job_uid: &str) -> Self {
        Self { version: VERSION, job_uid: job_uid.into(), failure: None, replaced: false }
    }
}
