//! Writes an approval, and says what will come of it.

use serde_json::json;
use terrace_core::api::stack::{Mode, Verdict};

use super::review::Review;
use crate::{owners::Rivals, parent::Parent, stack::Stack};

pub struct Approval {
    pub outlook: Outlook,
    pub rivals: Rivals,
}

/// What the Stack will do with an approval.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outlook {
    Applies,
    /// Another plan, with this verdict, has replaced the one that was reviewed. The approval does not cover it.
    PlanChanged(Verdict),
    /// Nothing is applied until the Stack is resumed.
    Suspended,
    /// Nothing is applied while the Stack is in `mode: Plan`.
    OnlyPlans,
}

/// Approves exactly the plan in `review`.
pub async fn approve(stack: &Stack, review: &Review) -> anyhow::Result<Approval> {
    review.check_approvable(stack)?;
    let id = &review.plan.id;
    let after = Stack::of(&stack.cluster, &stack.target, stack.edit(json!({"approvedPlan": id})).await?)?;
    let parent = Parent::of(&after.object);
    let outlook = match &after.status.plan {
        Some(newer) if newer.id != *id => Outlook::PlanChanged(newer.verdict),
        _ if parent.spec.suspend => Outlook::Suspended,
        _ if parent.spec.mode == Mode::Plan && !parent.is_deleted() => Outlook::OnlyPlans,
        _ => Outlook::Applies,
    };
    Ok(Approval { outlook, rivals: Rivals::of_edit(&stack.object, &after.object, "approvedPlan") })
}
