//! Makes the writes of an adoption: it creates the Release, and then sets the label that gives it each object.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{
    ResourceExt,
    api::{DynamicObject, Patch, PatchParams},
};
use serde_json::{Value, json};
use terrace_core::{
    api::{names, reason::Reason},
    manifest, release,
};
use tokio::time::{Instant, sleep};

use super::found::Found;
use crate::{
    cluster::{Cluster, our_patch, plain},
    objects::read,
    owners::{self, KUBECTLS_COPY},
    parent::Parent,
    target::{Kind, Target},
};

/// How long Metacontroller is given to look at a new Release.
const FIRST_LOOK: Duration = Duration::from_mins(1);

/// Nothing is handed over until the server has accepted the spec.
pub(crate) async fn create(cluster: &Cluster, target: &Target, manifest: &Value) -> anyhow::Result<DynamicObject> {
    let mut manifest = manifest.clone();
    manifest["metadata"]["namespace"] = cluster.namespace.as_str().into();
    // It is applied as kubectl would, so that a later `kubectl apply` of either sort can change and remove any field.
    let applied = manifest.to_string();
    if applied.len() < 250 * 1024 {
        manifest["metadata"]["annotations"][KUBECTLS_COPY] = applied.into();
    }
    let releases = cluster.parents(Kind::Release);
    let created = releases.patch(&target.name, &PatchParams::apply("kubectl").force(), &Patch::Apply(&manifest)).await;
    let mut release = created.map_err(plain).with_context(|| format!("cannot create {target}"))?;
    let deadline = Instant::now() + FIRST_LOOK;
    while !Parent::of(&release).is_observed() {
        ensure!(
            Instant::now() < deadline,
            "nothing has looked at {target}, so nothing was handed over. See `terrace doctor`"
        );
        sleep(Duration::from_millis(300)).await;
        release = cluster.get(target).await?;
    }
    let parent = Parent::of(&release);
    if parent.reason() == Some(Reason::InvalidSpec) {
        bail!("{target} is refused, so nothing was handed over: {}", parent.standing().message);
    }
    Ok(release)
}

pub(super) async fn hand_over(cluster: &Cluster, release: &DynamicObject, found: &Found) -> anyhow::Result<()> {
    // What an earlier Release applied would otherwise be taken away again, from the Pod template too.
    let annotations = json!({manifest::LAST_APPLIED: null, names::REVISION_ANNOTATION: null});
    let mut metadata = json!({"uid": found.live["metadata"]["uid"], "labels": {"controller-uid": release.uid()}, "annotations": annotations});
    // From its first moment as a child, a claim must have an owner that outlives the Release.
    if release::outlives_release(&found.wanted)
        && let Some(keeper) = owners::keeper_of_claims(cluster, &release.name_any()).await
    {
        let mut owners: Vec<OwnerReference> = read(&found.live["metadata"]["ownerReferences"]);
        owners.retain(|owner| owner.kind != "Namespace");
        owners.push(keeper);
        metadata["ownerReferences"] = json!(owners);
    }
    found
        .api
        .patch(found.id().name, &our_patch(), &Patch::Merge(json!({"metadata": metadata})))
        .await
        .map_err(plain)?;
    Ok(())
}
