//! Counts failed runs, and says when a Stack has had enough of them.

use crate::api::stack::{
    StackSpec,
    record::{Ended, Outcome},
};

/// The failed runs in a row, once `ended` is counted. Waiting for a lock neither adds to them nor clears them.
pub(crate) fn failures_after(ended: &Ended) -> u32 {
    match ended.outcome {
        outcome if outcome.is_failure() => ended.run.order.failures.saturating_add(1),
        Outcome::Locked | Outcome::Postponed => ended.run.order.failures,
        _ => 0,
    }
}

pub(crate) fn has_given_up(spec: &StackSpec, ended: &Ended) -> bool {
    matches!(ended.outcome, Outcome::Invalid | Outcome::Rescued) || failures_after(ended) >= spec.retry.max_attempts
}
