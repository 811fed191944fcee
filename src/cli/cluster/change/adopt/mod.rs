//! `terrace adopt`: hands the live objects that a Release names over to it.
//!
//! The Release is created first, and does nothing until every object is its own. So any step may be the last.

mod survey;

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, bail, ensure};
use clap::Args;
use k8s_openapi::api::{apps::v1::ControllerRevision, core::v1::Namespace};
use kube::{
    Api, ResourceExt,
    api::{DynamicObject, ListParams, Patch, PatchParams},
};
use serde_json::{Value, json};
use terrace_core::{
    api::{names, settings::Settings},
    lint::Lint,
    manifest, release,
    wire::id::Id,
};
use tokio::time::{Instant, sleep};

use self::survey::{Found, Survey};
use super::terminal::{self, say};
use crate::cli::{
    cluster::{
        Connection,
        connection::{FIELD_MANAGER, plain},
        inspect::watch::{self, Follow},
        target::{Kind, Target},
    },
    output::Exit,
    pick,
};

const KUBECTL_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// How long Metacontroller is given to look at a new Release.
const FIRST_LOOK: Duration = Duration::from_mins(1);

#[derive(Args)]
pub struct Arguments {
    /// The Release, as `terrace import` prints it; or - for standard input, with --yes.
    file: PathBuf,
    /// Which Release, if the file has several.
    #[arg(long)]
    name: Option<String>,
    /// The version that is live, where no workload shows it.
    #[arg(long)]
    image: Option<String>,
    /// Do not ask.
    #[arg(long, short)]
    yes: bool,
    /// Only show what would change.
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
    /// Go on although a Pod template differs from the live one.
    #[arg(long)]
    allow_restart: bool,
    /// How long to wait for the Release to be Ready. 0s is no limit.
    #[arg(long, default_value = "10m", value_parser = crate::cli::cluster::timeout)]
    timeout: Duration,
}

pub async fn run(arguments: Arguments, cluster: &Connection) -> anyhow::Result<Exit> {
    let picked = pick::require(&arguments.file, "Release", arguments.name.as_deref())?;
    ensure!(
        !picked.is_member(),
        "this Release is part of an Environment, which cannot adopt. Put it in a file of its own"
    );
    let wanted = picked.manifest();
    let cluster = &cluster.for_manifest(wanted)?;
    // The cluster's own controller says which kinds it declares.
    let listed = ["resources", "waitFor"].into_iter().filter_map(|list| wanted["spec"][list].as_array()).flatten();
    let all_kinds: Vec<(String, String)> =
        listed.map(Id::of).map(|id| (id.api_version.into(), id.kind.into())).collect();
    let lint = Lint { settings: &Settings::default(), more_kinds: &all_kinds, is_lenient: true };
    if let Some(fault) = lint.check(wanted, &cluster.namespace).into_iter().next() {
        return Err(picked.fault(fault));
    }
    let target = Target { kind: Kind::Release, name: Id::of(wanted).name.into() };
    let existing = cluster.parents(Kind::Release).get_opt(&target.name).await.map_err(plain)?;
    ensure!(existing.as_ref().is_none_or(|it| it.metadata.deletion_timestamp.is_none()), "{target} is being deleted");
    let uid = existing.as_ref().and_then(ResourceExt::uid);
    let has_begun = has_journal(cluster, uid.as_deref()).await?;

    let survey = Survey::take(cluster, wanted, arguments.image.as_deref(), uid.as_deref()).await?;
    if has_begun && survey.to_hand_over().next().is_none() {
        say(format!("{target} already has all that the file names."))?;
    } else {
        ensure!(
            !has_begun || survey.to_hand_over().all(|it| it.id().is_claim()),
            "{}",
            too_late(&target, uid.as_deref())
        );
        survey.show(&target)?;
        survey.refuse_restarts(arguments.allow_restart)?;
        if arguments.dry_run {
            return Ok(Exit::Done);
        }
        ensure!(arguments.yes || terminal::can_ask(), "there is no terminal to ask on. Add --yes to go on");
        if !arguments.yes && !terminal::confirm("Hand these over?").await? {
            say("Nothing was changed.")?;
            return Ok(Exit::No);
        }
        let release = match existing.filter(|_| has_begun) {
            Some(release) => release,
            None => create(cluster, &target, &survey).await?,
        };
        // Claims come first, since the Release does not wait for those.
        let mut objects: Vec<&Found> = survey.to_hand_over().collect();
        objects.sort_by_key(|found| !found.id().is_claim());
        for found in objects {
            hand_over(cluster, &release, found)
                .await
                .with_context(|| format!("cannot hand over {}. Run this again", found.id()))?;
        }
    }
    if arguments.dry_run {
        return Ok(Exit::Done);
    }
    let ended = watch::follow(cluster, &target, Follow { timeout: Some(arguments.timeout), until_gone: false }).await?;
    if ended.exit == Exit::Done {
        // Left in the spec, it would be read again by a Release that is restored from a backup.
        cluster.edit(&target, &json!({"spec": {"adopt": null}})).await?;
    }
    // The objects are the Release's by now, however it is doing.
    survey.advise(&cluster.namespace, wanted)?;
    Ok(ended.exit)
}

fn too_late(target: &Target, uid: Option<&str>) -> String {
    let uid = uid.unwrap_or_default();
    format!("{target} already has a version. Apply the file, and label each further object controller-uid={uid}")
}

async fn has_journal(cluster: &Connection, uid: Option<&str>) -> anyhow::Result<bool> {
    let Some(uid) = uid else { return Ok(false) };
    let entries = Api::<ControllerRevision>::namespaced(cluster.client.clone(), &cluster.namespace);
    let listed = entries.list_metadata(&ListParams::default().labels(&format!("controller-uid={uid}"))).await;
    Ok(!listed.map_err(plain).context("cannot look for the Release's journal")?.items.is_empty())
}

/// Nothing is handed over until the hook has accepted the spec.
async fn create(cluster: &Connection, target: &Target, survey: &Survey) -> anyhow::Result<DynamicObject> {
    let mut manifest = survey.release.clone();
    manifest["metadata"]["namespace"] = cluster.namespace.as_str().into();
    // It is applied as kubectl would, so that a later `kubectl apply` of either sort can change and remove any field.
    let applied = manifest.to_string();
    if applied.len() < 250 * 1024 {
        manifest["metadata"]["annotations"][KUBECTL_APPLIED] = applied.into();
    }
    let releases = cluster.parents(Kind::Release);
    let created = releases.patch(&target.name, &PatchParams::apply("kubectl").force(), &Patch::Apply(&manifest)).await;
    let mut release = created.map_err(plain).with_context(|| format!("cannot create {target}"))?;
    let deadline = Instant::now() + FIRST_LOOK;
    while release.data["status"]["observedGeneration"].as_i64() < release.metadata.generation {
        ensure!(
            Instant::now() < deadline,
            "nothing has looked at {target}, so nothing was handed over. See `terrace doctor`"
        );
        sleep(Duration::from_millis(300)).await;
        release = cluster.get(target).await?;
    }
    let ready = &release.data["status"]["conditions"][0];
    if ready["reason"] == "InvalidSpec" {
        bail!("{target} is refused, so nothing was handed over: {}", ready["message"].as_str().unwrap_or_default());
    }
    Ok(release)
}

async fn hand_over(cluster: &Connection, release: &DynamicObject, found: &Found) -> anyhow::Result<()> {
    // What an earlier Release applied would otherwise be taken away again, from the Pod template too.
    let annotations = json!({manifest::LAST_APPLIED: null, names::REVISION_ANNOTATION: null});
    let mut metadata = json!({"uid": found.live["metadata"]["uid"], "labels": {"controller-uid": release.uid()}, "annotations": annotations});
    if release::outlives_release(&found.wanted) {
        // From its first moment as a child, a claim must have an owner that outlives the Release.
        let name = release::rules::keeper_of_claims(&release.name_any(), &cluster.namespace).to_string();
        if let Ok(keeper) = Api::<Namespace>::all(cluster.client.clone()).get_metadata(&name).await {
            let mut owners: Vec<Value> =
                found.live["metadata"]["ownerReferences"].as_array().cloned().unwrap_or_default();
            owners.retain(|owner| owner["kind"] != "Namespace");
            owners.push(json!({"apiVersion": "v1", "kind": "Namespace", "name": name, "uid": keeper.uid()}));
            metadata["ownerReferences"] = owners.into();
        }
    }
    let parameters = PatchParams { field_manager: Some(FIELD_MANAGER.into()), ..PatchParams::default() };
    found.api.patch(found.id().name, &parameters, &Patch::Merge(json!({"metadata": metadata}))).await.map_err(plain)?;
    Ok(())
}
