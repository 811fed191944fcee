//! Defines what the server can decide for a Release: its next state, whether to record that, and what it waits for.

use jiff::Timestamp;

use crate::{
    api::{decision::DecisionName, release::journal::State},
    release::damage::Damage,
    text::json::FieldError,
};

pub(crate) struct Decision {
    pub state: State,
    pub entry: NextEntry,
    /// The packed content of a revision that it pins.
    pub content: Option<String>,
    pub wait: Wait,
    pub wake_at: Option<Timestamp>,
}

/// Whether the decided state is to be written to the journal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NextEntry {
    None,
    /// It only brings the journal up to date, and so holds up no report.
    Bookkeeping,
    /// It has a step in it, which takes effect once it has come back in a request.
    Step,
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
    /// There are signs of an earlier life, and a person must say what the data is at. The sentences say how.
    Confirmation(String),
    /// The status of a journal that is lost must be cleared, so that a new one can begin.
    CleanSlate,
    /// A change or a deletion must not begin before the next window, which opens at this time.
    Window(Timestamp),
    /// This prerequisite must become healthy.
    Prerequisite(String),
    /// This object of the rollout must become healthy.
    Rollout(String),
    /// A hook's Job must start or end.
    Job,
    /// The runner must carry out the state's task.
    Runner,
    /// The runner has found that the spec cannot become a revision. The state says why.
    Refused,
    /// The Release is going, and waits for this Job, or for nothing.
    Leaving(Option<String>),
    /// The next entry must come back. It is written even if the state is as it was.
    Entry,
}

impl Wait {
    /// The word for logs and metrics.
    pub(crate) fn name(&self) -> DecisionName {
        match self {
            Self::Nothing => DecisionName::Rest,
            Self::Invalid(_) => DecisionName::Invalid,
            Self::Suspended => DecisionName::Suspend,
            Self::Denied(_) => DecisionName::Deny,
            Self::Damaged(_) | Self::Refused => DecisionName::Stop,
            Self::Needs(_)
            | Self::Confirmation(_)
            | Self::CleanSlate
            | Self::Window(_)
            | Self::Leaving(Some(_))
            | Self::Entry => DecisionName::Wait,
            Self::Runner => DecisionName::Delegate,
            Self::Prerequisite(_) => DecisionName::Prepare,
            Self::Rollout(_) => DecisionName::RollOut,
            Self::Job => DecisionName::Hook,
            Self::Leaving(None) => DecisionName::LetGo,
        }
    }

    /// Whether the Release stands still until a person acts, so that its clock stops.
    pub(crate) fn is_standstill(&self) -> bool {
        matches!(self, Self::Invalid(_) | Self::Suspended | Self::Denied(_) | Self::Refused)
    }
}

impl Decision {
    /// A decision that writes no entry.
    pub(crate) fn waiting(state: State, wait: Wait) -> Self {
        Self { state, entry: NextEntry::None, content: None, wait, wake_at: None }
    }
}
