//! Defines the report, a ConfigMap in which a Release's runner tells the server how its task has gone.
//!
//! It is no memory. If it is lost, the task is done again. This is a stored format, to which fields may be added with
//! defaults.

use serde::{Deserialize, Serialize};

use super::tasks::{Address, Cause, Checkout, Rendered};
use crate::api::health::{Endpoint, Health};

pub const VERSION: u32 = 1;
/// How many changed secret values the report and the journal name.
pub(crate) const MOST_CHANGED_SECRETS: usize = 50;
/// The ConfigMap's key.
pub const KEY: &str = "report.json";

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RunnerReport {
    pub version: u32,
    pub release_uid: String,
    /// The one Pod that may act for the Release.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holder: Option<HoldingPod>,
    /// The id of the task that `progress` and `answer` are about.
    pub task: String,
    /// What the task waits for, as a clause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<Answer>,
    /// What the answer to a `Prepare` is about, even if that is a refusal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkout: Option<Checkout>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub survey: Option<Survey>,
}

impl RunnerReport {
    /// One that is damaged, or has another version, counts as lost.
    pub fn parse(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok().filter(|report: &Self| report.version == VERSION)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HoldingPod {
    pub pod: String,
    pub pod_uid: String,
    pub job: String,
    /// It does nothing more. Kubernetes takes some seconds to notice that.
    pub has_left: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all_fields = "camelCase")]
pub enum Answer {
    Done,
    Failed {
        message: String,
    },
    /// A Job among the revision's objects has failed, or is gone with no result.
    JobFailed {
        name: String,
        uid: String,
        message: String,
    },
    Prepared(Prepared),
    Refused {
        cause: Cause,
        message: String,
    },
    /// The next hook's Job exists, and is suspended.
    Created {
        hook: String,
        name: String,
        uid: String,
    },
    /// The Job with the journal's UID is gone, and nobody knows how it ended.
    Vanished,
    Applied {
        changed_secrets: Vec<String>,
        /// How a rollback's revision differs from the one that it leaves, in sentences.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        changes: String,
    },
}

impl Answer {
    /// The message of a failure. Any other answer that gets here does not fit its task.
    pub(crate) fn into_failure(self) -> String {
        match self {
            Self::Failed { message } | Self::JobFailed { message, .. } | Self::Refused { message, .. } => message,
            _ => "The runner's answer does not fit its task. This is a bug in Terrace.".into(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Prepared {
    pub rendered: Rendered,
    /// `spec.image`, or else the chart's name and version, written as an image is.
    pub version: String,
    /// The version of the Helm release that is adopted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adopted: Option<String>,
    /// The live secret values that the revision would change, each as `secret/key`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed_secrets: Vec<String>,
    /// How the revision differs from the one that serves, in sentences.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub changes: String,
}

/// How a revision's objects stood when the runner last looked.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Survey {
    pub revision: u64,
    pub objects: Vec<Sighting>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub endpoints: Vec<Endpoint>,
    /// The hand edits that were found, each as `Deployment web (spec.replicas)`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub are_edits_corrected: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Sighting {
    #[serde(flatten)]
    pub address: Address,
    pub health: Health,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// Set for a workload that the server can see by its label, and so judges itself from now on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workload: Option<SeenWorkload>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SeenWorkload {
    pub uid: String,
    pub generation: i64,
    /// Set if an autoscaler changes its generation. An edit is then told by a digest of its images.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub images: Option<String>,
}
