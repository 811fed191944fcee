//! Works out what applying a Release's manifest would change in the cluster. It writes nothing.

use anyhow::anyhow;
use kube::ResourceExt;
use serde_json::Value;
use terrace_core::{
    api::release::ReleaseSpec,
    deploy::{
        Site,
        preview::{HookRun, Preview},
    },
    release::preview,
    text::json,
    wire::id::Id,
};

use super::journal::Journal;
use crate::{
    cluster::Cluster,
    refusal::Refusal,
    target::{Kind, Target},
};

/// `given` are Secrets and ConfigMaps that will be applied with it, and so stand in for the live ones.
pub async fn of(cluster: &Cluster, manifest: &Value, given: Vec<Value>) -> anyhow::Result<Preview> {
    with_reach(&cluster.for_manifest(manifest)?, manifest, given, false).await
}

/// With `takes_all`, an object that no other Release or controller has counts as handed over.
pub(super) async fn with_reach(
    cluster: &Cluster,
    manifest: &Value,
    given: Vec<Value>,
    takes_all: bool,
) -> anyhow::Result<Preview> {
    crate::adopt::check(manifest, &cluster.namespace)?;
    let spec: ReleaseSpec =
        json::from_value(&manifest["spec"]).map_err(|error| Refusal::BadManifest(error.within("spec")))?;
    let (namespace, name) = (&cluster.namespace, Id::of(manifest).name);
    let release = cluster.find(&Target { kind: Kind::Release, name: name.into() }).await?;
    let own = match &release {
        Some(release) => Journal::of(cluster, release).await?,
        None => Journal::default(),
    };
    let may_inherit = own.state.is_blank() && spec.adopt.is_none();
    let Journal { state, contents } = if may_inherit { Journal::latest(cluster, name).await? } else { own };
    let (world, uid) = (cluster.world(given)?, release.and_then(|release| release.uid()).unwrap_or_default());
    let site = Site { world: &world, namespace, name, uid: &uid };
    let children = preview::children(namespace, &state, |entry| contents.get(&entry).cloned());
    let mut preview =
        Box::pin(site.preview(&spec, &state, &children, takes_all)).await.map_err(|cause| anyhow!(cause))?;
    if may_inherit && !state.is_blank() {
        let note = "An earlier Release of this name has left a journal. This is what follows `terrace confirm`.";
        preview.notes.push(note.into());
    }
    if spec.chart.is_none() {
        let owed = preview::owed_jobs(&spec, namespace, &state, |entry| contents.get(&entry).cloned())?;
        let hooks =
            owed.into_iter().map(|job| HookRun { hook: format!("{}/{}", job.phase, job.name), image: job.image });
        let (pre, post): (Vec<_>, Vec<_>) = hooks.partition(|run| run.hook.starts_with("pre"));
        preview.jobs = pre.into_iter().chain(preview.jobs).chain(post).collect();
    }
    Ok(preview)
}
