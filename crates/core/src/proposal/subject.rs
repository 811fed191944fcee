//! Defines what a Proposal is to plan, or why it cannot.

use crate::{
    api::{
        proposal::ProposalOrder,
        stack::{Runner, StackSpec},
    },
    text::json::FieldError,
};

pub(super) struct Subject {
    pub name: String,
    pub planned: Planned,
    /// What a Job would be ordered to plan now. It has no number yet.
    pub order: ProposalOrder,
    /// Whether the Stack's state, or the Release's objects, are about to move again.
    pub is_applying: bool,
}

/// What shapes the Job.
pub(super) enum Planned {
    /// As the engine's container would get it.
    Stack(Box<StackSpec>),
    Release(Box<Runner>),
}

/// What the Stack or the Release brings to the plan.
pub(super) struct Ground {
    pub planned: Planned,
    pub basis: String,
    pub is_applying: bool,
}

/// Why nothing can be planned.
pub(super) enum Obstacle {
    Invalid(FieldError),
    Wait(String),
}
