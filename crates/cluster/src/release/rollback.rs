//! Sends a Release that has a runner back to one of the revisions that it has pinned.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use jiff::Timestamp;
use kube::{ResourceExt, api::DynamicObject};
use serde_json::json;
use terrace_core::{
    api::{
        names,
        release::{Direction, Outcome, ReleaseStatus, journal::Revision},
        signature::{Deed, Signature},
        window::Window,
    },
    release::rollback::RollbackRequest,
    text::json,
    windows::Opening,
};
use tokio::time::{Instant, sleep};

use super::journal::Journal;
use crate::{
    cluster::Cluster,
    parent::Parent,
    target::{Kind, Target},
};

/// How long the server is given to begin.
const PATIENCE: Duration = Duration::from_mins(1);

/// The status may not yet show a window that a person has just opened, so this goes by the spec and the signature.
fn closed_until(release: &DynamicObject) -> Option<Timestamp> {
    let windows: Vec<Window> = json::from_value(&release.data["spec"]["windows"]).ok()?;
    let signed = release.annotations().get(Deed::OpenWindow.annotation());
    let signature = signed.and_then(|value| Signature::parse(value, &release.uid()?));
    Opening::at(Timestamp::now(), &windows, signature).ok()?.closed_until()
}

pub struct Rollback {
    /// The revision that serves now.
    pub from: Revision,
    pub to: Revision,
    /// A later one that has failed, and may have changed some objects.
    pub failed: Option<Revision>,
    last_revision: u64,
    release_uid: String,
}

impl Rollback {
    /// Without a `revision`, it is the last one that became healthy and differs from what serves.
    pub async fn plan(cluster: &Cluster, target: &Target, revision: Option<u64>) -> anyhow::Result<Self> {
        ensure!(target.kind == Kind::Release, "only a Release can be rolled back: give release/NAME");
        let release = cluster.get(target).await?;
        ensure!(release.metadata.deletion_timestamp.is_none(), "{target} is being deleted");
        ensure!(!Parent::of(&release).spec.suspend, "{target} is suspended. Resume it first");
        if let Some(opens_at) = closed_until(&release) {
            bail!(
                "no window of {target} is open until {opens_at}. To roll back now, first run `terrace open-window release/{}`",
                target.name
            );
        }
        let journal = Journal::of(cluster, &release).await?;
        let state = &journal.state;
        let (Some(runner), Some(from)) = (&state.runner, state.serving.clone().filter(|_| state.is_served_by_runner()))
        else {
            bail!(
                "{target} has no revision from a runner, so it keeps no earlier ones. To go back, apply the earlier spec"
            );
        };
        if let Some(job) = state.target.as_ref().filter(|it| !it.failed).and_then(|it| it.job.as_ref()) {
            bail!("Job {} of {target} is running, and nothing interrupts a hook. Wait for it, or delete it", job.name);
        }
        let numbers: Vec<String> = runner.past.iter().map(|it| it.number.to_string()).collect();
        let to = match revision {
            Some(number) => runner.past.iter().find(|it| it.number == number).with_context(|| {
                format!("{target} cannot go back to revision {number}. It can go to {}", numbers.join(", "))
            })?,
            None => runner
                .past
                .iter()
                .find(|it| it.pin() != from.pin())
                .with_context(|| format!("{target} has no earlier revision that became healthy"))?,
        };
        Ok(Self {
            from,
            to: to.clone(),
            failed: journal.failed().cloned(),
            last_revision: state.last_revision,
            release_uid: release.uid().unwrap_or_default(),
        })
    }

    /// Whether the rollback has ended well.
    pub async fn has_arrived(&self, cluster: &Cluster, target: &Target) -> anyhow::Result<bool> {
        let status: Option<ReleaseStatus> = json::from_value(&cluster.get(target).await?.data["status"])?;
        let history = status.unwrap_or_default().history;
        Ok(history.iter().any(|ending| ending.revision == self.last_revision + 1 && ending.result == Outcome::Deployed))
    }

    /// Returns once the rollback has ended well, and whoever follows the Release has had the time to see that.
    pub async fn arrival(&self, cluster: &Cluster, target: &Target) {
        const PAUSE: Duration = Duration::from_secs(3);
        // Following the Release reports a cluster that is away.
        while !self.has_arrived(cluster, target).await.unwrap_or(false) {
            sleep(PAUSE).await;
        }
        sleep(PAUSE).await;
    }

    /// Returns once the status tells of the rollback, so that following the Release then shows its end.
    pub async fn begin(&self, cluster: &Cluster, target: &Target, skips_hooks: bool) -> anyhow::Result<()> {
        let request = RollbackRequest::new(&self.release_uid, self.last_revision, self.to.number, skips_hooks);
        let annotate = |value: Option<String>| json!({"metadata": {"uid": self.release_uid, "annotations": {names::ROLLBACK_ANNOTATION: value}}});
        cluster.edit(target, &annotate(Some(request.to_string()))).await?;
        let deadline = Instant::now() + PATIENCE;
        while Instant::now() < deadline {
            let status: Option<ReleaseStatus> = json::from_value(&cluster.get(target).await?.data["status"])?;
            let ReleaseStatus { target: under_way, history, .. } = status.unwrap_or_default();
            let ended = history.iter().map(|ending| (ending.revision, ending.direction));
            let mut known = under_way.iter().map(|it| (it.revision, it.direction)).chain(ended);
            match known.find(|(number, _)| *number == self.last_revision + 1) {
                Some((_, Direction::Rollback)) => return Ok(()),
                Some(_) => bail!("another change of {target} has come first, so nothing was rolled back"),
                None => sleep(Duration::from_millis(200)).await,
            }
        }
        // Left there, it would take effect whenever the obstacle goes.
        cluster.edit(target, &annotate(None)).await?;
        bail!(
            "{target} has not begun the rollback within a minute, so the request is withdrawn. `terrace status {target}` says what it waits for"
        )
    }
}
