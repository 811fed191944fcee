//! Writes an approval, and says what will come of it.

use anyhow::ensure;
use jiff::Timestamp;
use kube::ResourceExt;
use serde_json::json;
use terrace_core::api::{
    signature::Deed,
    stack::{Mode, PlanStatus, Verdict},
};

use super::review::Review;
use crate::{owners::Rivals, parent::Parent, signing, stack::Stack};

pub struct Approval {
    pub outlook: Outlook,
    pub rivals: Rivals,
    /// Why the history will not have the approver's name, if it will not.
    pub unsigned: Option<anyhow::Error>,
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
    /// Nothing is applied before the next window, which opens then.
    OutsideWindow(Timestamp),
}

impl Outlook {
    /// What the Stack would do now with an approval of the plan `id`.
    pub(super) fn of(stack: &Stack, id: &str) -> Self {
        let parent = Parent::of(&stack.object);
        match &stack.status.plan {
            Some(newer) if newer.id != id => Self::PlanChanged(newer.verdict),
            _ if parent.spec.suspend => Self::Suspended,
            _ if parent.spec.mode == Mode::Plan && !parent.is_deleted() => Self::OnlyPlans,
            _ => stack.status.next_window.map_or(Self::Applies, Self::OutsideWindow),
        }
    }

    /// Why an approval of the latest plan is not applied at once, in a sentence.
    pub fn delay(self) -> Option<String> {
        match self {
            Self::Applies | Self::PlanChanged(_) => None,
            Self::Suspended => Some("The Stack is suspended, so nothing is applied until it is resumed.".into()),
            Self::OnlyPlans => {
                Some("The Stack is in `mode: Plan`, so nothing is applied until that is changed.".into())
            }
            Self::OutsideWindow(opens_at) => {
                Some(format!("No window is open, so nothing is applied before {opens_at}."))
            }
        }
    }
}

/// Approves exactly the plan in `review`.
pub async fn approve(stack: &Stack, review: &Review) -> anyhow::Result<Approval> {
    review.check_approvable(stack)?;
    write(stack, &review.plan.id).await
}

/// Approves the plan with this id, which a person was shown some time ago. If it is no longer the latest, nothing is written.
pub async fn approve_shown(stack: &Stack, id: &str) -> anyhow::Result<Approval> {
    let review = Review::read(stack).await?;
    ensure!(review.plan.id == id, "the plan has changed since {id} was shown, so nothing was approved");
    ensure!(!review.has_open_approval(), "{id} is already approved");
    approve(stack, &review).await
}

/// Approves the plan of one of the Stack's Proposals, for when the Stack makes that same plan.
pub async fn approve_ahead(stack: &Stack, proposed: &PlanStatus) -> anyhow::Result<Approval> {
    let PlanStatus { id, held_by, .. } = proposed;
    ensure!(proposed.verdict != Verdict::Deny, "{id} would be denied by {held_by}, and cannot be approved");
    write(stack, id).await
}

/// Takes back the approval, whoever gave it. It fails if the Stack has changed since it was read.
pub(crate) async fn withdraw(stack: &Stack) -> anyhow::Result<Rivals> {
    let annotations = json!({Deed::Approval.annotation(): null});
    let metadata = json!({"resourceVersion": stack.object.resource_version(), "annotations": annotations});
    let after =
        stack.cluster.edit(&stack.target, &json!({"metadata": metadata, "spec": {"approvedPlan": null}})).await?;
    Ok(Rivals::of_edit(&stack.object, &after, "approvedPlan"))
}

async fn write(stack: &Stack, id: &str) -> anyhow::Result<Approval> {
    // A cluster that does not tell users their names must still take their approvals.
    let (mut patch, unsigned) = match stack.cluster.user().await {
        Ok(name) => (signing::patch(&stack.object, Deed::Approval, id, &name), None),
        Err(cause) => (json!({"metadata": {"uid": stack.object.uid()}}), Some(cause)),
    };
    patch["spec"] = json!({"approvedPlan": id});
    let after = Stack::of(&stack.cluster, &stack.target, stack.cluster.edit(&stack.target, &patch).await?)?;
    let outlook = Outlook::of(&after, id);
    Ok(Approval { outlook, rivals: Rivals::of_edit(&stack.object, &after.object, "approvedPlan"), unsigned })
}
