//! Defines what a check reports: what it has found, and how to mend that.

use serde::Serialize;

use crate::{cluster::plain, objects};

pub(super) const INSTALL: &str = "Apply Terrace's manifests: `kubectl apply -k manifests`.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
pub enum Verdict {
    Pass,
    Warn,
    Fail,
    /// It cannot be seen from here.
    Unknown,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub result: Verdict,
    pub message: String,
    /// What a person can do about it. It may be empty.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub fix: String,
}

impl Verdict {
    pub(super) fn because(self, message: impl Into<String>, fix: impl Into<String>) -> Finding {
        Finding { result: self, message: message.into(), fix: fix.into() }
    }
}

pub(super) fn pass(message: impl Into<String>) -> Finding {
    Verdict::Pass.because(message, "")
}

pub(super) fn unseen(error: kube::Error) -> Finding {
    let fix = if objects::is_forbidden(&error) { "Run this as someone who may." } else { "Run this again." };
    Verdict::Unknown.because(format!("Cannot see: {}", plain(error)), fix)
}

/// What was read, or the finding that says why it could not be.
pub(super) type Seen<T> = Result<T, Finding>;
