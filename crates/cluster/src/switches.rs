//! Makes the small edits: try again, count a failed Job as done, suspend, resume, and open a window. None of them approves
//! anything.

use std::time::Duration;

use anyhow::{Context, ensure};
use jiff::Timestamp;
use kube::api::DynamicObject;
use serde_json::json;
use terrace_core::{
    api::{reason::Reason, release::ReleaseStatus, signature::Deed},
    text::json::from_value,
};

use crate::{
    cluster::Cluster,
    owners::Rivals,
    parent::Parent,
    release::journal::Journal,
    signing,
    target::{Kind, Target},
};

/// Any new value of this annotation means "try again now".
pub(crate) const RUN: &str = "terrace.dev/run";
const SUCCEEDED: &str = "terrace.dev/succeeded";

pub struct Retried {
    /// Nothing starts until it is resumed.
    pub is_suspended: bool,
}

pub struct Switched {
    /// It was already as it was asked to be, so nothing was written.
    pub was_so: bool,
    pub rivals: Rivals,
}

pub async fn retry(cluster: &Cluster, target: &Target) -> anyhow::Result<Retried> {
    let after = cluster.edit(target, &json!({"metadata": {"annotations": {RUN: Timestamp::now()}}})).await?;
    Ok(Retried { is_suspended: Parent::of(&after).spec.suspend })
}

/// Has a Release go on as if its failed Job had succeeded, and returns that Job's name. With `expected`, only if it is
/// that Job.
///
/// It does not also ask for another try: if the Job were not taken as done, that would run it again.
pub async fn count_as_done(cluster: &Cluster, target: &Target, expected: Option<&str>) -> anyhow::Result<String> {
    ensure!(target.kind == Kind::Release, "only a Release's Job can be counted as done");
    let release = cluster.get(target).await?;
    let status: Option<ReleaseStatus> = from_value(&release.data["status"])?;
    let id = status.as_ref().and_then(|status| status.failed_job_id.clone());
    let job = match FailedJob::of(status.unwrap_or_default()) {
        FailedJob::None => None,
        FailedJob::Named(job) => Some(job),
        FailedJob::Unnamed => failed_job_in_journal(cluster, &release).await,
    };
    let job = job.with_context(|| format!("{target} has no failed Job"))?;
    if let Some(expected) = expected {
        ensure!(expected == job, "the failed Job of {target} is {job}, not {expected}");
    }
    cluster.edit(target, &json!({"metadata": {"annotations": {SUCCEEDED: id.as_ref().unwrap_or(&job)}}})).await?;
    Ok(job)
}

/// What a Release's status says of a failed Job.
#[derive(Debug, PartialEq)]
enum FailedJob {
    /// The Release has not failed.
    None,
    Named(String),
    /// Either no Job was the cause, or the server is too old to name it after a rollback.
    Unnamed,
}

impl FailedJob {
    fn of(status: ReleaseStatus) -> Self {
        let ready = status.conditions.iter().find(|condition| condition.kind == "Ready");
        if !matches!(ready.map(|ready| ready.reason.parse()), Some(Ok(Reason::Failed | Reason::RolledBack))) {
            return Self::None;
        }
        match (status.target.and_then(|target| target.job), status.failed_job) {
            (Some(job), _) | (None, Some(job)) => Self::Named(job),
            (None, None) => Self::Unnamed,
        }
    }
}

/// Whoever may not read the journal finds no Job in it.
async fn failed_job_in_journal(cluster: &Cluster, release: &DynamicObject) -> Option<String> {
    Some(Journal::of(cluster, release).await.ok()?.state.failure?.job?.name)
}

/// Sets or clears `spec.suspend`.
pub async fn set_suspended(cluster: &Cluster, target: &Target, suspend: bool) -> anyhow::Result<Switched> {
    ensure!(target.kind != Kind::Environment, "an Environment cannot be suspended; its Stacks and Releases can");
    ensure!(target.kind != Kind::Proposal, "a Proposal cannot be suspended. Delete it instead");
    ensure!(target.kind != Kind::Repository, "a Repository cannot be suspended; its Stacks and Releases can");
    let before = cluster.get(target).await?;
    // Removing a `false` would start a run for nothing.
    let was_so = Parent::of(&before).spec.suspend == suspend;
    let patch = json!({"spec": {"suspend": suspend.then_some(true)}});
    let after = if was_so { before.clone() } else { cluster.edit(target, &patch).await? };
    Ok(Switched { was_so, rivals: Rivals::of_kept_field(cluster, &before, &after, "suspend").await })
}

/// Lets changes start outside `spec.windows` for this long, in the user's name. Returns when that ends.
pub async fn open_window(cluster: &Cluster, target: &Target, length: Duration) -> anyhow::Result<Timestamp> {
    ensure!(target.kind != Kind::Environment, "an Environment has no windows; its Stacks and Releases have");
    ensure!(target.kind != Kind::Repository, "a Repository has no windows; its Stacks and Releases have");
    ensure!(length <= Duration::from_hours(24), "a window can be opened for at most 24h. For more, edit spec.windows");
    let object = cluster.get(target).await?;
    let has_windows = object.data["spec"]["windows"].as_array().is_some_and(|windows| !windows.is_empty());
    ensure!(has_windows, "{target} has no spec.windows, so its changes start at any time");
    let until = Timestamp::from_second(Timestamp::now().as_second())?.checked_add(length)?;
    cluster
        .edit(target, &signing::patch(&object, Deed::OpenWindow, &until.to_string(), &cluster.user().await?))
        .await?;
    Ok(until)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_failed_job_is_found_after_a_rollback_and_not_while_one_runs() {
        let job = |reason: &str, failed_job: Option<&str>| {
            let ready = json!({
                "type": "Ready", "status": "False", "reason": reason, "message": "",
                "lastTransitionTime": "2026-01-01T00:00:00Z", "observedGeneration": 1,
            });
            FailedJob::of(serde_json::from_value(json!({"conditions": [ready], "failedJob": failed_job})).unwrap())
        };
        assert_eq!(job("RolledBack", Some("release-a-7")), FailedJob::Named("release-a-7".into()));
        assert_eq!(job("RunningHook", Some("release-a-7")), FailedJob::None);
        assert_eq!(job("RolledBack", None), FailedJob::Unnamed);
    }
}
