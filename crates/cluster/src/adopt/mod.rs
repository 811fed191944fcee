//! Hands the live objects that a Release names over to it, with no restart and no Job.
//!
//! [`Adoption::survey`] says what would change, and changes nothing. [`Adoption::hand_over`] creates the Release first,
//! which does nothing until every object is its own, so any step may be the last. Follow the Release afterwards, and
//! call [`Adoption::finish`] once it is Ready.

mod found;
pub(crate) mod handover;
mod survey;

use std::collections::BTreeSet;

use anyhow::{Context, bail, ensure};
use k8s_openapi::api::apps::v1::ControllerRevision;
use kube::{
    ResourceExt,
    api::{DynamicObject, ListParams},
};
use serde_json::{Value, json};
use terrace_core::{
    api::{names, settings::Settings},
    lint::Lint,
    manifest,
    wire::id::Id,
};

pub use self::found::{Difference, Takeover};
use self::{found::Found, survey::Survey};
use crate::{
    cluster::{Cluster, plain},
    refusal::Refusal,
    target::{Kind, Target},
};

pub struct Adoption {
    /// The connection to the manifest's own namespace.
    pub cluster: Cluster,
    pub target: Target,
    /// The Release, if it exists and already has a journal.
    begun: Option<DynamicObject>,
    survey: Survey,
}

impl Adoption {
    /// `release` is the Release's manifest. `image` is the version that is live, where no workload shows it.
    pub async fn survey(cluster: &Cluster, release: &Value, image: Option<&str>) -> anyhow::Result<Self> {
        let cluster = cluster.for_manifest(release)?;
        check(release, &cluster.namespace)?;
        let target = Target { kind: Kind::Release, name: Id::of(release).name.into() };
        let existing = cluster.parents(Kind::Release).get_opt(&target.name).await.map_err(plain)?;
        if existing.as_ref().is_some_and(|it| it.metadata.deletion_timestamp.is_some()) {
            bail!("{target} is being deleted");
        }
        let uid = existing.as_ref().and_then(ResourceExt::uid);
        let has_begun = has_journal(&cluster, uid.as_deref()).await?;
        let survey = Survey::take(&cluster, release, image, uid.as_deref()).await?;
        ensure!(
            !has_begun || survey.to_hand_over().all(|it| it.id().is_claim()),
            "{target} already has a version. Apply the file, and label each further object controller-uid={}",
            uid.unwrap_or_default()
        );
        Ok(Self { cluster, target, begun: if has_begun { existing } else { None }, survey })
    }

    /// Whether the Release already has all that the manifest names.
    pub fn is_complete(&self) -> bool {
        self.begun.is_some() && self.survey.to_hand_over().next().is_none()
    }

    /// The version at which the Release takes over. The manifest may have another.
    pub fn image(&self) -> &str {
        self.survey.release["spec"]["image"].as_str().unwrap_or_default()
    }

    /// What would happen to each object that is live.
    pub fn takeovers(&self) -> Vec<Takeover> {
        self.survey.found.iter().map(Found::takeover).collect()
    }

    /// The objects that are not live and will be created, each as its kind and name.
    pub fn missing(&self) -> &[String] {
        &self.survey.missing
    }

    /// The Helm releases that the objects came from. Their names are safe to put in a command.
    pub fn helm_releases(&self) -> BTreeSet<&str> {
        let all = self.survey.found.iter();
        let named = all.filter_map(|found| manifest::annotation(&found.live, "meta.helm.sh/release-name"));
        named.filter(|name| names::is_label_value(name)).collect()
    }

    /// Fails if the handover would restart any Pod.
    pub fn refuse_restarts(&self) -> Result<(), Refusal> {
        let mut refusal = Ok(());
        for found in self.survey.found.iter().filter(|found| found.would_restart()) {
            let variables = found.repeated_variables();
            if !variables.is_empty() {
                return Err(Refusal::RepeatedVariables { workload: found.id().to_string(), variables });
            }
            refusal = Err(Refusal::PodsWouldRestart);
        }
        refusal
    }

    pub async fn hand_over(&self) -> anyhow::Result<()> {
        let release = match &self.begun {
            Some(release) => release.clone(),
            None => handover::create(&self.cluster, &self.target, &self.survey.release).await?,
        };
        // Claims come first, since the Release does not wait for those.
        let mut objects: Vec<&Found> = self.survey.to_hand_over().collect();
        objects.sort_by_key(|found| !found.id().is_claim());
        for found in objects {
            let handed = handover::hand_over(&self.cluster, &release, found).await;
            handed.with_context(|| format!("cannot hand over {}. Run this again", found.id()))?;
        }
        Ok(())
    }

    /// Takes `adopt` out of the spec. Left there, it would be read again by a Release that is restored from a backup.
    pub async fn finish(&self) -> anyhow::Result<()> {
        self.cluster.edit(&self.target, &json!({"spec": {"adopt": null}})).await.map(drop)
    }
}

/// The API version and the kind of each object that a Release's manifest names.
pub fn kinds_in(release: &Value) -> Vec<(String, String)> {
    let listed = ["resources", "waitFor"].into_iter().filter_map(|list| release["spec"][list].as_array()).flatten();
    listed.map(Id::of).map(|id| (id.api_version.into(), id.kind.into())).collect()
}

/// Any kind passes here, since only the cluster's own controller knows which it declares.
pub(crate) fn check(release: &Value, namespace: &str) -> Result<(), Refusal> {
    let all_kinds = kinds_in(release);
    let lint = Lint { settings: &Settings::default(), more_kinds: &all_kinds, is_lenient: true };
    match lint.check(release, namespace).into_iter().next() {
        Some(fault) => Err(Refusal::BadManifest(fault)),
        None => Ok(()),
    }
}

async fn has_journal(cluster: &Cluster, uid: Option<&str>) -> anyhow::Result<bool> {
    let Some(uid) = uid else { return Ok(false) };
    let entries = cluster.api::<ControllerRevision>();
    let listed = entries.list_metadata(&ListParams::default().labels(&format!("controller-uid={uid}"))).await;
    Ok(!listed.map_err(plain).context("cannot look for the Release's journal")?.items.is_empty())
}
