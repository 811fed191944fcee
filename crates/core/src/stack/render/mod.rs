//! Turns a decision into the Stack's children and status.

mod children;
mod drift;
pub(super) mod message;
mod notes;
mod status;

use super::{
    decide::{
        decision::{Decision, Step},
        hooks::Hooks,
    },
    observe::View,
};
use crate::{api::stack::StackStatus, text::json::FieldError, windows::Opening, wire::child::Desired};

pub(super) fn render(view: &View, hooks: Hooks, decision: &Decision) -> Result<Desired<StackStatus>, FieldError> {
    let report = message::report(view, &hooks, decision);
    Ok(Desired {
        status: status::render(view, &hooks, decision, &report),
        children: children::render(view, hooks, decision)?,
        // The status says whether a window is open, and no event marks its edges.
        wake_at: decision.wake_at.into_iter().chain(view.opening.as_ref().and_then(Opening::changes_at)).min(),
        finalized: matches!(decision.step, Step::Finalize),
        reason: report.reason,
        decision: decision.step.name(),
    })
}
