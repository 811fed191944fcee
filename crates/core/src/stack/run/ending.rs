//! Defines how a run ends, and how its process exits.

use crate::api::stack::record::{MetLock, Outcome};

/// How a run ends, well or badly. The record keeps it.
#[derive(Clone, Debug)]
pub struct Ending {
    pub outcome: Outcome,
    pub message: String,
    /// The lock behind [`Outcome::Locked`], if the backend named it.
    pub lock: Option<Box<MetLock>>,
}

/// The result of anything that can end a run early.
pub type Attempt<T> = Result<T, Ending>;

impl Ending {
    pub fn new(outcome: Outcome, message: impl Into<String>) -> Self {
        Self { outcome, message: message.into(), lock: None }
    }

    /// Someone else holds the state's lock.
    pub fn locked(lock: MetLock, message: String) -> Self {
        Self { outcome: Outcome::Locked, message, lock: Some(Box::new(lock)) }
    }

    /// A failure that may pass, so the run is tried again.
    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(Outcome::Failed, message)
    }

    /// A failure that trying again cannot mend.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Outcome::Invalid, message)
    }

    pub fn cancelled(by: &str) -> Self {
        Self::new(Outcome::Cancelled, format!("The run was cancelled by {by}."))
    }

    /// A step needs something that no earlier step has given it, which only a mistake in their order can cause.
    pub fn out_of_turn() -> Self {
        Self::failed("A step of the run came out of turn. This is a bug in Terrace.")
    }

    /// Says in which field or step it happened.
    pub fn within(self, place: &str) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }
}

impl From<anyhow::Error> for Ending {
    fn from(error: anyhow::Error) -> Self {
        Self::failed(format!("{error:#}"))
    }
}

impl From<std::io::Error> for Ending {
    fn from(error: std::io::Error) -> Self {
        Self::failed(error.to_string())
    }
}

/// How a run's process ends.
#[derive(Debug)]
pub enum Exit {
    /// The Stack is gone, or another run has done this one's work.
    NothingToDo,
    /// The record says how the run ended.
    Recorded(Outcome),
    /// The record could not be read or written, so only the Pod can say why the run failed.
    Unrecorded(String),
}

impl Exit {
    pub fn is_success(&self) -> bool {
        match self {
            Self::NothingToDo => true,
            Self::Recorded(outcome) => !outcome.is_failure(),
            Self::Unrecorded(_) => false,
        }
    }
}
