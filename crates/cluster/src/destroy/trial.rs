//! Has a run plan a destroy without applying it, and puts the spec back however that ends.

use anyhow::{bail, ensure};
use serde_json::{Value, json};

use super::deletion;
use crate::{owners, plan::Review, stack::Stack};

/// The Stack is in `mode: Destroy`, and a `maxDestroy` of 0 holds its plan.
///
/// Follow the Stack to that plan, and then call [`Trial::delete`] or [`Trial::withdraw`], after an error too.
#[must_use = "the Stack stays in `mode: Destroy` until the trial is ended"]
pub struct Trial {
    /// The Stack as it was before the trial.
    before: Stack,
    was_onlooker: bool,
}

impl Trial {
    pub(super) async fn begin(before: Stack) -> anyhow::Result<Self> {
        // If the parent put its own limit back, nothing would hold the plan, and the destroy would not be asked about.
        let theirs = owners::parents_spec(&before.object);
        let sets_either = !theirs["mode"].is_null() || theirs["policy"]["maxDestroy"].as_u64().is_some_and(|it| it > 0);
        if sets_either && let Some(keeper) = owners::keeper_of_edits(&before.cluster, &before.object).await {
            bail!(
                "{} comes from {keeper}, which would put its own mode or maxDestroy back. Remove it there first",
                before.target
            );
        }
        let was_onlooker = deletion::is_onlooker(&before).await?;
        before.edit(json!({"mode": "Destroy", "policy": {"maxDestroy": 0}, "approvedPlan": null})).await?;
        Ok(Self { before, was_onlooker })
    }

    /// Deletes the Stack. Give the plan that a person has read and `approved`, if one has: that answers the rules that
    /// ask, and no other plan can then be applied.
    pub async fn delete(self, approved: Option<&Review>) -> anyhow::Result<()> {
        if let Err(error) = deletion::delete(&self.before).await {
            self.withdraw().await?;
            return Err(error);
        }
        let mut fields = self.earlier_fields().await;
        if self.was_onlooker {
            fields["mode"] = json!("Destroy");
        }
        if let Some(review) = approved {
            fields["policy"] = json!({"maxDestroy": 0});
            fields["approvedPlan"] = json!(review.plan.id);
        }
        self.put_back(fields).await
    }

    /// Leaves the Stack as it was before the trial.
    pub async fn withdraw(self) -> anyhow::Result<()> {
        self.put_back(self.earlier_fields().await).await
    }

    /// The merge patch for the spec that undoes the trial's edit.
    async fn earlier_fields(&self) -> Value {
        let Stack { cluster, target, object, .. } = &self.before;
        let before = &object.data["spec"];
        // A rule that someone has added meanwhile stays.
        let is_only_ours =
            cluster.get(target).await.is_ok_and(|now| now.data["spec"]["policy"] == json!({"maxDestroy": 0}));
        let policy = if is_only_ours && before.get("policy").is_none() {
            Value::Null
        } else {
            json!({"maxDestroy": before["policy"]["maxDestroy"]})
        };
        json!({"mode": before["mode"], "policy": policy, "approvedPlan": before["approvedPlan"]})
    }

    async fn put_back(&self, fields: Value) -> anyhow::Result<()> {
        let Err(error) = self.before.edit(fields.clone()).await else { return Ok(()) };
        let is_gone = matches!(self.before.cluster.find(&self.before.target).await, Ok(None));
        ensure!(is_gone, "{error:#}. It is left in `mode: Destroy`: merge {fields} into its spec");
        Ok(())
    }
}
