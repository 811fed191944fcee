//! Defines what the server can decide for a Stack: its next step, and when to look at it again.

use jiff::Timestamp;

use crate::api::{
    decision::DecisionName,
    duration::Duration,
    stack::{
        QueueStatus,
        record::{Ended, Order, Purpose},
    },
};

/// How long one cache is given to catch up with another before an absence is believed.
pub(crate) const CATCH_UP: Duration = Duration::seconds(5);
/// How long a Job may lack a Pod, or outlast its run, before that is taken as a fault.
pub(crate) const PATIENCE: Duration = Duration::seconds(30);

pub(crate) struct Decision {
    pub step: Step,
    pub wake_at: Option<Timestamp>,
    /// The turn that a missed run has been put off to.
    pub postponed_until: Option<Timestamp>,
    /// The runs whose tickets in the queue are to exist.
    pub tickets: Vec<u64>,
    pub queue: Option<QueueStatus>,
}

pub(crate) enum Step {
    /// Create the Job of a new run.
    Start {
        number: u64,
        order: Order,
    },
    /// A run is under way, or the request does not yet show how it ended.
    Follow {
        job: String,
        purpose: Purpose,
        obstacle: Option<String>,
    },
    /// A run is due, and waits for a place in the queue. The text says what keeps it.
    Queue {
        purpose: Purpose,
        cause: String,
    },
    /// A hook's Job must end first.
    Hook,
    /// Something else must happen first, which the text names.
    Wait(String),
    /// The spec must be mended first.
    Invalid(String),
    /// Only a person can get it going.
    Stop(String),
    Suspend,
    /// Nothing is due before `wake_at`, and this run says how things stand.
    Rest(Box<Ended>),
    /// Nothing is left to do for a Stack that is going, so its finalizer is removed.
    Finalize,
}

impl Step {
    /// The word for logs and metrics.
    pub(crate) fn name(&self) -> DecisionName {
        match self {
            Self::Start { .. } => DecisionName::Start,
            Self::Follow { .. } => DecisionName::Follow,
            Self::Hook => DecisionName::Hook,
            Self::Wait(_) | Self::Queue { .. } => DecisionName::Wait,
            Self::Invalid(_) => DecisionName::Invalid,
            Self::Stop(_) => DecisionName::Stop,
            Self::Suspend => DecisionName::Suspend,
            Self::Rest(_) => DecisionName::Rest,
            Self::Finalize => DecisionName::LetGo,
        }
    }

    pub(super) fn follow(job: &str, purpose: Purpose) -> Self {
        Self::Follow { job: job.into(), purpose, obstacle: None }
    }

    /// Has the Stack looked at again at `wake_at`, even if nothing changes.
    pub(super) fn until(self, wake_at: Timestamp) -> Decision {
        Decision { wake_at: Some(wake_at), ..self.into() }
    }
}

impl From<Step> for Decision {
    fn from(step: Step) -> Self {
        Self { step, wake_at: None, postponed_until: None, tickets: Vec::new(), queue: None }
    }
}
