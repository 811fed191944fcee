//! Finds what is live of a Release's resources, and the versions that it runs.

use std::collections::BTreeSet;

use anyhow::{Context, bail, ensure};
use kube::{Api, ResourceExt, api::DynamicObject};
use serde_json::{Value, json};
use terrace_core::{
    api::{names, settings::Settings},
    manifest::merge,
    release::{self, preview::Side},
    version::{self, Image},
    wire::{id::Id, kinds::Declared},
};

use super::found::Found;
use crate::{
    cluster::{Cluster, plain},
    refusal::Refusal,
};

pub(super) struct Survey {
    /// The file's Release at the live versions, with `adopt` set.
    pub(super) release: Value,
    pub(super) found: Vec<Found>,
    pub(super) missing: Vec<String>,
}

impl Survey {
    /// `uid` is the Release's, if it exists.
    pub(super) async fn take(
        cluster: &Cluster,
        file: &Value,
        image: Option<&str>,
        uid: Option<&str>,
    ) -> anyhow::Result<Self> {
        let mut survey = Self { release: file.clone(), found: Vec::new(), missing: Vec::new() };
        for resource in file["spec"]["resources"].as_array().into_iter().flatten() {
            match find(cluster, resource, uid).await? {
                Some(found) => survey.found.push(found),
                None => survey.missing.push(Id::of(resource).to_string()),
            }
        }
        ensure!(
            !survey.found.is_empty(),
            "nothing that the Release names is in {}. To install it, apply the file",
            cluster.namespace
        );

        survey.take_live_versions(image)?;
        let side = Side::of(&survey.release["spec"], &cluster.namespace, &Declared::any(), &Settings::default())?;
        for found in &mut survey.found {
            found.wanted =
                side.as_first_applied(found.id(), &found.live).context("a resource has gone from the spec")?;
            // The Pods of an earlier Release get this one's name.
            let label = format!("/spec/template/metadata/labels/{}", names::RELEASE_LABEL.replace('/', "~1"));
            if found.live.pointer(&label).is_some() {
                let labels = json!({names::RELEASE_LABEL: names::label_value(Id::of(file).name)});
                let labels = json!({"spec": {"template": {"metadata": {"labels": labels}}}});
                found.wanted = merge::merged(&found.wanted, &labels);
            }
            found.try_update().await?;
        }
        Ok(survey)
    }

    fn take_live_versions(&mut self, given: Option<&str>) -> Result<(), Refusal> {
        let live: BTreeSet<&str> =
            self.found.iter().flat_map(|found| release::images_in(&found.live["spec"])).collect();
        let running = |reference: &Value| -> Vec<&str> {
            let repository = reference.as_str().and_then(version::repository_of);
            live.iter().copied().filter(|image| version::repository_of(image) == repository).collect()
        };
        let spec = &mut self.release["spec"];
        let image = match (given, &running(&spec["image"])[..]) {
            (Some(given), _) => Image::parse(given).map_err(|cause| Refusal::BadImage { cause })?.as_str().to_string(),
            (None, [only]) => (*only).to_string(),
            (None, []) => return Err(Refusal::NoLiveVersion),
            (None, all) => {
                return Err(Refusal::SeveralLiveVersions { images: all.iter().map(ToString::to_string).collect() });
            }
        };
        (spec["adopt"], spec["image"]) = (json!({"image": image}), image.into());
        for extra in spec.get_mut("extraImages").and_then(Value::as_array_mut).into_iter().flatten() {
            if let [only] = running(extra)[..] {
                *extra = only.into();
            }
        }
        Ok(())
    }

    pub(super) fn to_hand_over(&self) -> impl Iterator<Item = &Found> {
        self.found.iter().filter(|found| !found.is_handed_over)
    }
}

/// The live object of that manifest. It fails if the object could not become a child of the Release `uid`.
async fn find(cluster: &Cluster, resource: &Value, uid: Option<&str>) -> anyhow::Result<Option<Found>> {
    let id = Id::of(resource);
    let kind = cluster.discover(id).await?;
    let api = Api::<DynamicObject>::namespaced_with(cluster.client.clone(), &cluster.namespace, &kind);
    let live = api.get_opt(id.name).await.map_err(plain).with_context(|| format!("cannot read {id}"))?;
    let Some(live) = live else { return Ok(None) };
    ensure!(live.metadata.deletion_timestamp.is_none(), "{id} is being deleted");
    if let Some(controller) = live.owner_references().iter().find(|owner| owner.controller == Some(true))
        && Some(&*controller.uid) != uid
    {
        bail!("{id} belongs to {} {}, so it cannot be handed over", controller.kind, controller.name);
    }
    let is_handed_over = uid.is_some() && live.labels().get("controller-uid").map(String::as_str) == uid;
    Ok(Some(Found { api, live: json!(live), wanted: resource.clone(), is_handed_over, differences: Vec::new() }))
}
