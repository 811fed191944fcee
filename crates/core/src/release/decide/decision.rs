//! What the server can decide for a Release.

use jiff::Timestamp;

use crate::{api::release::journal::State, release::damage::Damage, text::json::FieldError};

pub(crate) struct Decision {
    pub state: State,
    /// Whether `state` is to become the next entry.
    pub is_new: bool,
    /// Whether that entry has a step in it. One that only brings the journal up to date holds up no report.
    pub is_step: bool,
    /// The packed content of a revision that it pins.
    pub content: Option<String>,
    pub wait: Wait,
    pub wake_at: Option<Timestamp>,
}

/// Why it goes no further.
pub(crate) enum Wait {
    /// The state says how things stand: deployed, failed or rolled back.
    Nothing,
    Invalid(FieldError),
    Suspended,
    /// The spec asks for a downgrade from this version, which the data is at.
    Denied(String),
    Damaged(Damage),
    /// Something else must happen first, which the sentence names.
    Needs(String),
    /// The status of a journal that is lost must be cleared, so that a new one can begin.
    CleanSlate,
    /// This prerequisite must become healthy.
    Prerequisite(String),
    /// This object of the rollout must become healthy.
    Rollout(String),
    /// A hook's Job must start or end.
    Job,
    /// The Release is going, and waits for this Job, or for nothing.
    Leaving(Option<String>),
    /// The next entry must come back. It is written even if the state is as it was.
    Entry,
}

impl Wait {
    /// The word for logs and metrics.
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Nothing => "Rest",
            Self::Invalid(_) => "Invalid",
            Self::Suspended => "Suspend",
            Self::Denied(_) => "Deny",
            Self::Damaged(_) => "Stop",
            Self::Needs(_) | Self::CleanSlate | Self::Leaving(Some(_)) | Self::Entry => "Wait",
            Self::Prerequisite(_) => "Prepare",
            Self::Rollout(_) => "RollOut",
            Self::Job => "Hook",
            Self::Leaving(None) => "LetGo",
        }
    }

    /// Whether the Release stands still until a person acts, so that its clock stops.
    pub(crate) fn is_standstill(&self) -> bool {
        matches!(self, Self::Invalid(_) | Self::Suspended | Self::Denied(_))
    }
}

impl Decision {
    /// A decision that writes no entry.
    pub(crate) fn waiting(state: State, wait: Wait) -> Self {
        Self { state, is_new: false, is_step: false, content: None, wait, wake_at: None }
    }
}
