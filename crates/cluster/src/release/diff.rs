//! Works out what applying a Release's manifest would change in the cluster, or how two revisions differ. It writes nothing.

use anyhow::{Context, anyhow};
use kube::ResourceExt;
use serde_json::Value;
use terrace_core::{
    api::release::ReleaseSpec,
    deploy::{
        Site,
        preview::{HookRun, ObjectChange, Preview},
    },
    release::preview,
    text::json,
    wire::id::Id,
};

use super::{journal::Journal, steps::Named};
use crate::{
    cluster::Cluster,
    refusal::Refusal,
    target::{Kind, Target},
};

/// `given` are Secrets and ConfigMaps that will be applied with it, and so stand in for the live ones.
pub async fn of(cluster: &Cluster, manifest: &Value, given: Vec<Value>) -> anyhow::Result<Preview> {
    with_reach(&cluster.for_manifest(manifest)?, manifest, given, false).await
}

#[derive(serde::Serialize)]
pub struct Comparison {
    pub from: Named,
    pub to: Named,
    pub objects: Vec<ObjectChange>,
}

/// The fields in which two of a Release's kept revisions differ.
pub async fn between(cluster: &Cluster, target: &Target, from: u64, to: u64) -> anyhow::Result<Comparison> {
    let release = cluster.get(target).await?;
    let journal = Journal::of(cluster, &release).await?;
    let find = |number: u64| {
        let found = journal.kept().into_iter().find(|it| it.number == number);
        found.with_context(|| format!("the manifests of revision {number} are no longer kept"))
    };
    let (earlier, later) = (find(from)?, find(to)?);
    let (world, uid) = (cluster.world(Vec::new())?, release.uid().unwrap_or_default());
    let site = Site { world: &world, namespace: &cluster.namespace, name: &target.name, uid: &uid };
    if let Ok(chart) = json::from_value(&release.data["spec"]["chart"]) {
        // The Stack may be gone. The pins say which values came from Secrets, so this only hides more.
        site.hide_outputs(&chart).await.ok();
    }
    let objects = site.compare(earlier, later, |entry| journal.contents.get(&entry).cloned()).await;
    Ok(Comparison { from: Named::of(earlier), to: Named::of(later), objects: objects.map_err(|cause| anyhow!(cause))? })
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
