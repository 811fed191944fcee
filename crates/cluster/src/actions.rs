//! Says what a person can do to an object now: what its state calls for, and their rights allow.

use anyhow::{Context, ensure};
use k8s_openapi::api::authorization::v1::{ResourceAttributes, SelfSubjectAccessReview, SelfSubjectAccessReviewSpec};
use kube::{
    Api, ResourceExt,
    api::{DynamicObject, Patch},
};
use serde::Serialize;
use serde_json::json;
use terrace_core::api::{names, reason::Reason};

use crate::{
    cluster::{Cluster, our_patch, our_post, plain},
    objects::is_forbidden,
    parent::Parent,
    release::journal::Journal,
    target::{Kind, Target},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Approve,
    Retry,
    Suspend,
    Resume,
    Rollback,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Offers {
    pub actions: Vec<Action>,
    /// Why the user is not offered all that the state calls for, in a sentence.
    pub withheld: Option<String>,
    /// The revision to roll back to, unless the person chooses another.
    pub way_back: Option<u64>,
    /// Stands for the object as it was when these were offered. [`check`] takes it.
    pub basis: String,
}

pub async fn offered(cluster: &Cluster, target: &Target) -> anyhow::Result<Offers> {
    let object = cluster.get(target).await?;
    let way_back = way_back(cluster, target.kind, &object).await;
    let (mut actions, mut withheld) = (called_for(target.kind, &object, way_back.is_some()), None);
    if !actions.is_empty() && !may(cluster, target, "patch").await? {
        actions.clear();
        withheld = Some(format!("You may read this {}, but not change it.", target.kind));
    }
    if actions.contains(&Action::Approve) && !may_approve(cluster, target).await? {
        actions.retain(|action| *action != Action::Approve);
        withheld = Some("You may not approve here. That takes the verb `approve` on the Stack.".into());
    }
    Ok(Offers { actions, withheld, way_back, basis: basis(target.kind, &object) })
}

/// Fails unless the object still calls for `action`, and is what it was when that was offered with `offered_on`.
pub async fn check(cluster: &Cluster, target: &Target, action: Action, offered_on: &str) -> anyhow::Result<()> {
    let object = cluster.get(target).await?;
    let has_way_back = action == Action::Rollback && way_back(cluster, target.kind, &object).await.is_some();
    let due = called_for(target.kind, &object, has_way_back);
    ensure!(
        basis(target.kind, &object) == offered_on && due.contains(&action),
        "{target} has changed since it was shown, so nothing was done. It is now {}",
        Parent::of(&object).standing().state
    );
    Ok(())
}

/// Whoever may not read the journal could not roll back either.
async fn way_back(cluster: &Cluster, kind: Kind, object: &DynamicObject) -> Option<u64> {
    let journal = if kind == Kind::Release { Journal::of(cluster, object).await.ok()? } else { return None };
    journal.ways_back().next().map(|revision| revision.number)
}

fn called_for(kind: Kind, object: &DynamicObject, has_way_back: bool) -> Vec<Action> {
    let parent = Parent::of(object);
    let is_suspendable = matches!(kind, Kind::Stack | Kind::Release);
    let is_suspended = is_suspendable && parent.spec.suspend;
    let may_help = match (kind, parent.reason()) {
        (Kind::Environment, _) | (_, None | Some(Reason::InvalidSpec | Reason::Running)) => false,
        // A runner then looks at the chart and at the live objects.
        (Kind::Release, Some(Reason::Deployed)) => {
            ["chart", "runner"].iter().any(|field| object.data["spec"][field].is_object())
        }
        (Kind::Release, reason) => matches!(reason, Some(Reason::Failed | Reason::RolledBack)),
        (Kind::Stack | Kind::Proposal | Kind::Repository, _) => true,
    };
    let all = [
        (Action::Approve, kind == Kind::Stack && parent.has_open_plan()),
        (Action::Retry, may_help && !is_suspended),
        (Action::Rollback, has_way_back && !is_suspended && !parent.is_deleted()),
        (Action::Suspend, is_suspendable && !is_suspended),
        (Action::Resume, is_suspended),
    ];
    all.into_iter().filter_map(|(action, is_due)| is_due.then_some(action)).collect()
}

/// Retrying a Release runs a migration again, so the consent to that must not outlast the failure that was shown.
fn basis(kind: Kind, object: &DynamicObject) -> String {
    let status = &object.data["status"];
    let progress =
        json!([object.metadata.generation, status["history"][0], status["target"]["revision"], status["failedJob"]]);
    let progress = if kind == Kind::Release { progress.to_string() } else { String::new() };
    names::digest([object.uid().unwrap_or_default(), progress], 16)
}

async fn may(cluster: &Cluster, target: &Target, verb: &str) -> anyhow::Result<bool> {
    let resource = target.kind.resource();
    let attributes = ResourceAttributes {
        group: Some(resource.group),
        resource: Some(resource.plural),
        namespace: Some(cluster.namespace.clone()),
        name: Some(target.name.clone()),
        verb: Some(verb.into()),
        ..ResourceAttributes::default()
    };
    let spec = SelfSubjectAccessReviewSpec { resource_attributes: Some(attributes), ..Default::default() };
    let review = SelfSubjectAccessReview { spec, ..SelfSubjectAccessReview::default() };
    let answer = Api::all(cluster.client.clone()).create(&our_post(), &review).await;
    Ok(answer.map_err(plain).context("cannot ask the cluster for your rights")?.status.is_some_and(|it| it.allowed))
}

/// The verb counts only where an optional admission policy is installed, and most users may not read whether it is. So
/// for those who lack the verb, a dry run with an id that no plan has finds that out.
async fn may_approve(cluster: &Cluster, target: &Target) -> anyhow::Result<bool> {
    if may(cluster, target, "approve").await? {
        return Ok(true);
    }
    let patch = Patch::Merge(json!({"spec": {"approvedPlan": "plan-00000000000000000000"}}));
    match cluster.parents(target.kind).patch(&target.name, &our_patch().dry_run(), &patch).await {
        Ok(_) => Ok(true),
        Err(error) if is_forbidden(&error) => Ok(false),
        Err(error) => Err(plain(error).context("cannot ask the cluster for your rights")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::{Action::*, *};

    fn object(reason: &str, spec: &Value, mut status: Value) -> DynamicObject {
        status["conditions"] = json!([{"type": "Ready", "status": "False", "reason": reason, "observedGeneration": 1}]);
        serde_json::from_value(json!({"metadata": {"uid": "a", "generation": 1}, "spec": spec, "status": status}))
            .unwrap()
    }

    #[test]
    fn each_state_calls_for_its_own_actions() {
        let asks = json!({"plan": {"id": "plan-1", "verdict": "Ask"}});
        for (kind, reason, spec, status, actions) in [
            (Kind::Stack, "AwaitingApproval", json!({}), asks.clone(), &[Approve, Retry, Suspend][..]),
            (Kind::Stack, "Running", json!({"approvedPlan": "plan-1"}), asks, &[Suspend]),
            (Kind::Stack, "Denied", json!({}), json!({"plan": {"id": "plan-1", "verdict": "Deny"}}), &[Retry, Suspend]),
            (Kind::Stack, "Suspended", json!({"suspend": true}), json!({}), &[Resume]),
            (Kind::Release, "Deployed", json!({}), json!({}), &[Rollback, Suspend]),
            (Kind::Release, "Deployed", json!({"chart": {}}), json!({}), &[Retry, Rollback, Suspend]),
            (Kind::Release, "Failed", json!({}), json!({}), &[Retry, Rollback, Suspend]),
            (Kind::Release, "Suspended", json!({"suspend": true}), json!({}), &[Resume]),
            (Kind::Repository, "Retrying", json!({}), json!({}), &[Retry]),
            (Kind::Environment, "Failed", json!({}), json!({}), &[]),
        ] {
            assert_eq!(
                called_for(kind, &object(reason, &spec, status), kind == Kind::Release),
                actions,
                "{kind} {reason}"
            );
        }
    }

    #[test]
    fn an_offer_to_retry_a_release_does_not_cover_a_later_failure() {
        let failed = |job: &str| basis(Kind::Release, &object("Failed", &json!({}), json!({"failedJob": job})));
        assert!(failed("release-a-7") == failed("release-a-7") && failed("release-a-7") != failed("release-a-9"));
    }
}
