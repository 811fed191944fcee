//! Hands a Release's chart back to Helm, with no restart and no Job.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use kube::{
    ResourceExt,
    api::{DeleteParams, DynamicObject, Preconditions},
};
use terrace_core::{
    api::names,
    deploy::{Site, pin::Pin},
};
use tokio::time::{Instant, sleep};

use super::journal::Journal;
use crate::{
    cluster::{Cluster, plain},
    memory,
    target::{Kind, Target},
};

const PATIENCE: Duration = Duration::from_mins(2);

pub struct Ejection {
    /// As `shop-2.1.0`.
    pub chart: String,
    release: DynamicObject,
    pin: Pin,
}

impl Ejection {
    pub async fn plan(cluster: &Cluster, target: &Target) -> anyhow::Result<Self> {
        ensure!(target.kind == Kind::Release, "only a Release can go back to Helm: give release/NAME");
        let release = cluster.get(target).await?;
        ensure!(release.metadata.deletion_timestamp.is_none(), "{target} is being deleted");
        ensure!(
            !release.labels().contains_key(names::ENVIRONMENT_LABEL),
            "{target} is part of an Environment, which would create it again"
        );
        let state = Journal::of(cluster, &release).await?.state;
        let serving = state.serving.as_ref().filter(|serving| serving.chart().is_some());
        let name =
            serving.and_then(|serving| serving.pin()).with_context(|| format!("{target} has not deployed a chart"))?;
        ensure!(
            state.target.is_none(),
            "{target} has a change that is unfinished, so nobody knows what runs. Finish it, or roll it back"
        );
        let world = cluster.world(Vec::new())?;
        let site = Site { world: &world, namespace: &cluster.namespace, name: &target.name, uid: "" };
        let pin = site
            .load_pin(name)
            .await
            .map_err(|cause| anyhow!(cause))?
            .with_context(|| format!("Secret {name} is gone"))?;
        Ok(Self { chart: pin.chart().unwrap_or_default(), release, pin })
    }

    /// Returns the Helm release's name and revision.
    ///
    /// Helm's record comes first, so that the objects are never without a keeper.
    pub async fn carry_out(&self, cluster: &Cluster, target: &Target) -> anyhow::Result<(String, u64)> {
        let world = cluster.world(Vec::new())?;
        let site = Site { world: &world, namespace: &cluster.namespace, name: &target.name, uid: "" };
        let written = site.write_helm_record(&self.pin).await.map_err(|cause| anyhow!(cause))?;
        // The status is part of this version, so a change that has begun since stops the deletion.
        let as_planned = Preconditions { uid: self.release.uid(), resource_version: self.release.resource_version() };
        let deleted = cluster
            .parents(Kind::Release)
            .delete(&target.name, &DeleteParams::orphan().preconditions(as_planned))
            .await;
        deleted.map_err(plain).with_context(|| format!("cannot delete {target}. Run this again"))?;
        let deadline = Instant::now() + PATIENCE;
        while cluster.find(target).await?.is_some_and(|live| live.uid() == self.release.uid()) {
            ensure!(
                Instant::now() < deadline,
                "Helm has the release, but {target} has not gone yet. Once it has, run `terrace forget {target}`"
            );
            sleep(Duration::from_millis(200)).await;
        }
        site.unmark_all().await.map_err(|cause| anyhow!(cause))?;
        memory::carry_out(cluster, &Vec::from_iter(memory::forget(cluster, target).await?)).await?;
        Ok(written)
    }
}
