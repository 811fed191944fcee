//! `terrace retry`, `suspend` and `resume`.

use anyhow::{Context, ensure};
use jiff::Timestamp;
use serde_json::json;
use terrace_core::api::release::ReleaseStatus;

use super::{owners, terminal};
use crate::cli::{
    cluster::{
        Connection,
        target::{Kind, Target},
    },
    output::Exit,
};

pub const RUN: &str = "terrace.dev/run";

pub async fn retry(target: &Target, cluster: &Connection) -> anyhow::Result<Exit> {
    let after = cluster.edit(target, &json!({"metadata": {"annotations": {RUN: Timestamp::now()}}})).await?;
    terminal::say(format!("{target} is asked to try again."))?;
    if after.data["spec"]["suspend"] == true {
        terminal::warn("It is suspended, so nothing starts until `terrace resume`.");
    }
    Ok(Exit::Done)
}

/// Leaves `terrace.dev/run` alone: if the Job were not taken as done, that would run it again.
pub async fn count_as_done(target: &Target, expected: &str, cluster: &Connection) -> anyhow::Result<Exit> {
    ensure!(target.kind == Kind::Release, "--succeeded is for a Release's Job: give release/NAME");
    let status: Option<ReleaseStatus> =
        terrace_core::text::json::from_value(&cluster.get(target).await?.data["status"])?;
    let job = status.and_then(failed_job).with_context(|| format!("{target} has no failed Job"))?;
    ensure!(expected.is_empty() || expected == job, "the failed Job of {target} is {job}, not {expected}");
    cluster.edit(target, &json!({"metadata": {"annotations": {"terrace.dev/succeeded": job}}})).await?;
    terminal::say(format!("Job {job} counts as done, and {target} goes on."))?;
    Ok(Exit::Done)
}

fn failed_job(status: ReleaseStatus) -> Option<String> {
    let has_failed = |reason: &str| ["Failed", "RolledBack"].contains(&reason);
    let ready = status.conditions.iter().find(|it| it.kind == "Ready" && has_failed(&it.reason))?;
    // After a rollback there is no target, and only the message names the Job.
    let named = || Some(ready.message.split_once(" of the hook ")?.0.rsplit_once("Job ")?.1.to_string());
    status.target.and_then(|target| target.job).or_else(named)
}

pub async fn suspend(target: &Target, suspend: bool, cluster: &Connection) -> anyhow::Result<Exit> {
    ensure!(target.kind != Kind::Environment, "an Environment cannot be suspended; its Stacks and Releases can");
    let before = cluster.get(target).await?;
    // Removing a `false` would start a run for nothing.
    let is_so = (before.data["spec"]["suspend"] == true) == suspend;
    let patch = json!({"spec": {"suspend": suspend.then_some(true)}});
    let after = if is_so { before.clone() } else { cluster.edit(target, &patch).await? };
    let state = match (suspend, is_so) {
        (true, false) => "suspended",
        (true, true) => "already suspended",
        (false, false) => "resumed",
        (false, true) => "not suspended",
    };
    terminal::say(format!("{target} is {state}."))?;
    owners::warn_of_undoing(&before, &after, "suspend");
    Ok(Exit::Done)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_failed_job_is_found_after_a_rollback_and_not_while_one_runs() {
        let job = |reason: &str, message: &str| {
            let ready = json!({
                "type": "Ready", "status": "False", "reason": reason, "message": message,
                "lastTransitionTime": "2026-01-01T00:00:00Z", "observedGeneration": 1,
            });
            failed_job(serde_json::from_value(json!({"conditions": [ready]})).unwrap())
        };
        let message = "Revision 2 failed: Job release-a-7 of the hook postUpgrade/x failed: Job b of the hook c";
        assert_eq!(job("RolledBack", message).as_deref(), Some("release-a-7"));
        assert_eq!((job("RunningHook", message), job("Failed", "Deployment web is late.")), (None, None));
    }
}
