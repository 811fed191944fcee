//! What is live of a Release's resources, and what handing it over would change.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, bail, ensure};
use kube::{
    Api,
    api::{DynamicObject, PostParams},
    core::GroupVersion,
    discovery,
};
use serde_json::{Value, json};
use terrace_core::{
    api::{names, settings::Settings},
    health::{self, Health},
    manifest::{self, merge},
    release::{self, preview::Side},
    text,
    version::{self, Image},
    wire::{id::Id, kinds::Declared},
};

use crate::cli::cluster::{
    Connection,
    change::terminal::{say, warn},
    connection::plain,
    target::Target,
};

pub struct Survey {
    /// The file's Release at the live versions, with `adopt` set.
    pub release: Value,
    found: Vec<Found>,
    missing: Vec<String>,
}

pub struct Found {
    pub api: Api<DynamicObject>,
    pub live: Value,
    pub wanted: Value,
    is_handed_over: bool,
    /// Each as a path, and a few words on it.
    changes: Vec<(String, String)>,
}

impl Found {
    pub fn id(&self) -> Id<'_> {
        Id::of(&self.wanted)
    }

    fn would_restart(&self) -> bool {
        self.changes.iter().any(|(path, _)| path.starts_with("spec.template"))
    }

    /// Has the API server say what it would store, so that its defaults are no difference and its refusals come now.
    async fn try_update(&mut self) -> anyhow::Result<()> {
        let merged = serde_json::from_value(terrace_core::release::outcome_of_handover(&self.live, &self.wanted))?;
        let trial = PostParams { dry_run: true, ..PostParams::default() };
        let mut stored = self.api.replace(self.id().name, &trial, &merged).await;
        // A controller has written its status in between.
        for _ in 0..5 {
            if matches!(&stored, Err(kube::Error::Api(status)) if status.code == 409) {
                self.live = json!(self.api.get(self.id().name).await.map_err(plain)?);
                stored = self
                    .api
                    .replace(
                        self.id().name,
                        &trial,
                        &serde_json::from_value(terrace_core::release::outcome_of_handover(&self.live, &self.wanted))?,
                    )
                    .await;
            }
        }
        let stored =
            json!(stored.map_err(plain).with_context(|| format!("{} cannot become what the file says", self.id()))?);
        let is_noise = |path: &str| {
            ["metadata.managedFields", "metadata.generation", "metadata.resourceVersion", "status"]
                .iter()
                .any(|it| path.starts_with(it))
        };
        let brief =
            |value: &Value| if value.is_null() { "nothing".into() } else { text::shorten(&value.to_string(), 60) };
        let describe = |old, new| {
            if self.id().kind == "Secret" { "changes".into() } else { format!("{} becomes {}", brief(old), brief(new)) }
        };
        let differences = merge::differences(&self.live, &stored).into_iter().filter(|(path, _, _)| !is_noise(path));
        self.changes = differences.map(|(path, old, new)| (path, describe(old, new))).collect();
        Ok(())
    }
}

impl Survey {
    /// `uid` is the Release's, if it exists.
    pub async fn take(
        cluster: &Connection,
        file: &Value,
        image: Option<&str>,
        uid: Option<&str>,
    ) -> anyhow::Result<Self> {
        let mut survey = Self { release: file.clone(), found: Vec::new(), missing: Vec::new() };
        for resource in file["spec"]["resources"].as_array().into_iter().flatten() {
            let id = Id::of(resource);
            let kind = id.api_version.parse::<GroupVersion>()?.with_kind(id.kind);
            let (kind, _) = discovery::pinned_kind(&cluster.client, &kind)
                .await
                .map_err(plain)
                .with_context(|| format!("cannot find the kind of {id}"))?;
            let api = Api::<DynamicObject>::namespaced_with(cluster.client.clone(), &cluster.namespace, &kind);
            let Some(live) = api.get_opt(id.name).await.map_err(plain).with_context(|| format!("cannot read {id}"))?
            else {
                survey.missing.push(id.to_string());
                continue;
            };
            ensure!(live.metadata.deletion_timestamp.is_none(), "{id} is being deleted");
            let controller =
                live.metadata.owner_references.iter().flatten().find(|owner| owner.controller == Some(true));
            if let Some(other) = controller.filter(|owner| Some(&*owner.uid) != uid) {
                bail!("{id} belongs to {} {}, so it cannot be handed over", other.kind, other.name);
            }
            let live = json!(live);
            let is_handed_over = uid.is_some_and(|uid| live["metadata"]["labels"]["controller-uid"] == uid);
            survey.found.push(Found { api, live, wanted: resource.clone(), is_handed_over, changes: Vec::new() });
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
                let labels = json!({"spec": {"template": {"metadata": {"labels": {names::RELEASE_LABEL: names::label_value(Id::of(file).name)}}}}});
                found.wanted = merge::merged(&found.wanted, &labels);
            }
            found.try_update().await?;
        }
        Ok(survey)
    }

    fn take_live_versions(&mut self, given: Option<&str>) -> anyhow::Result<()> {
        let live: BTreeSet<&str> =
            self.found.iter().flat_map(|found| release::images_in(&found.live["spec"])).collect();
        let running = |reference: &Value| -> Vec<&str> {
            let repository = reference.as_str().and_then(version::repository_of);
            live.iter().copied().filter(|image| version::repository_of(image) == repository).collect()
        };
        let spec = &mut self.release["spec"];
        let image = match (given, &running(&spec["image"])[..]) {
            (Some(given), _) => {
                Image::parse(given).map_err(|cause| anyhow::anyhow!("--image: {cause}"))?.as_str().to_string()
            }
            (None, [only]) => (*only).to_string(),
            (None, []) => bail!(
                "no live workload has the repository of spec.image. Give the version that the data has with --image"
            ),
            (None, all) => {
                bail!("the workloads run {}. Bring them to one version, or give it with --image", all.join(" and "))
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

    pub fn to_hand_over(&self) -> impl Iterator<Item = &Found> {
        self.found.iter().filter(|found| !found.is_handed_over)
    }

    fn image(&self) -> &str {
        self.release["spec"]["image"].as_str().unwrap_or_default()
    }

    pub fn show(&self, target: &Target) -> std::io::Result<()> {
        say(format!("{target} takes these over at {}, and runs no Job:", self.image()))?;
        for found in &self.found {
            let effect = match (found.would_restart(), found.changes.is_empty()) {
                (true, _) => "its Pods would restart",
                (_, true) => "unchanged",
                _ => "changed",
            };
            say(format!("  {}: {effect}", found.id()))?;
            found.changes.iter().try_for_each(|(path, words)| say(format!("    {path}: {words}")))?;
            let state = health::of_json(&found.live.to_string())
                .ok()
                .filter(|it| it.health != Health::Healthy && it.rollout.is_some());
            if let Some(state) = state {
                warn(format!("{} is not healthy, and the Release will wait for it: {}.", found.id(), state.message));
            }
        }
        self.missing.iter().try_for_each(|id| say(format!("  {id}: created")))
    }

    pub fn refuse_restarts(&self, is_allowed: bool) -> anyhow::Result<()> {
        if is_allowed {
            return Ok(());
        }
        for found in self.found.iter().filter(|found| found.would_restart()) {
            let repeated = repeated_variables(&found.live["spec"]["template"]["spec"]);
            ensure!(
                repeated.is_empty(),
                "{} sets {} more than once. A Release can keep only the last value, which is the one that the Pods have, \
                 but that changes their template. So nothing was changed. Add --allow-restart, or first remove the \
                 earlier entries from the chart's values and upgrade, which restarts the Pods too",
                found.id(),
                text::first_few(&repeated, repeated.len())
            );
        }
        ensure!(
            !self.found.iter().any(Found::would_restart),
            "a Pod template differs from the live one, so nothing was changed. Adopt what is live first, as from \
             `helm get manifest`, and apply the difference afterwards; or add --allow-restart"
        );
        Ok(())
    }

    pub fn advise(&self, namespace: &str, file: &Value) -> std::io::Result<()> {
        if let Some(next) = file["spec"]["image"].as_str().filter(|next| *next != self.image()) {
            say(format!("The file has {next}. Apply it to go there from {}, with its Jobs.", self.image()))?;
        }
        let helm = self.found.iter().filter_map(|found| manifest::annotation(&found.live, "meta.helm.sh/release-name"));
        // It goes into a command that will be pasted.
        for name in helm.filter(|name| names::is_label_value(name)).collect::<BTreeSet<_>>() {
            say(format!(
                "Do not run `helm uninstall {name}`: it would delete these objects. To retire the Helm release, delete only \
                 its records:\n  kubectl delete secret --namespace {namespace} --selector owner=helm,name={name}"
            ))?;
        }
        let name = Id::of(file).name;
        say(format!(
            "To undo this and keep everything running:\n  kubectl delete release {name} --namespace {namespace} --cascade=orphan"
        ))
    }
}

/// The variables to which a container of the Pod gives several values.
fn repeated_variables(pod: &Value) -> Vec<&str> {
    let containers = ["containers", "initContainers"].into_iter().filter_map(|list| pod[list].as_array()).flatten();
    let mut repeated = BTreeSet::new();
    for env in containers.filter_map(|container| container["env"].as_array()) {
        let mut seen = BTreeMap::new();
        for (name, entry) in env.iter().filter_map(|entry| Some((entry["name"].as_str()?, entry))) {
            if seen.insert(name, entry).is_some_and(|earlier| earlier != entry) {
                repeated.insert(name);
            }
        }
    }
    repeated.into_iter().collect()
}
