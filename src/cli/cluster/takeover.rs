//! Carries out `terrace adopt` for a Release with a runner, which takes the live objects over by itself.

use std::time::Duration;

use anyhow::{bail, ensure};
use terrace_cluster::{Refusal, release::adopt::Takeover, watch::Options};

use super::{
    diff,
    terminal::{self, say, tell},
    watch,
};
use crate::cli::{
    output::{self, Exit},
    yaml,
};

/// The flags of `terrace adopt` that say how far to go.
pub(super) struct Consent {
    pub yes: bool,
    pub dry_run: bool,
    pub allow_restart: bool,
    pub image: Option<String>,
    pub timeout: Duration,
}

pub(super) async fn run(takeover: &Takeover, consent: Consent) -> anyhow::Result<Exit> {
    let Takeover { cluster, target, preview, .. } = takeover;
    say(format!("{target} takes over {}.", preview.chart.as_ref().unwrap_or(&preview.version)))?;
    output::print(&diff::in_words(preview))?;
    ensure!(preview.problems.is_empty(), "the cluster would refuse this, so nothing was changed");
    if !preview.restarted.is_empty() {
        if !consent.allow_restart {
            bail!(Refusal::PodsWouldRestart);
        }
        // The difference may be a new version, whose migration would be skipped.
        ensure!(
            takeover.is_of_helm() || consent.image.is_some(),
            "what runs differs from the file, so give --image with the version that the data is at"
        );
    }
    if consent.dry_run {
        return Ok(Exit::Done);
    }
    if !terminal::may_change("Hand these over?", consent.yes).await? {
        return Ok(Exit::No);
    }
    takeover.begin().await?;
    let options = Options { timeout: Some(consent.timeout), until_gone: false };
    let exit = watch::follow(cluster, target, options).await?.end.into();
    if exit == Exit::Done {
        takeover.finish().await?;
        advise(takeover)?;
    } else {
        tell(format!("Mend that, and run this command again. Or edit {target}, which carries on by itself."));
    }
    Ok(exit)
}

fn advise(takeover: &Takeover) -> anyhow::Result<()> {
    if !takeover.is_of_helm() {
        return Ok(());
    }
    let (namespace, manifest) = (takeover.cluster.namespace(), &takeover.manifest);
    let name = manifest["spec"]["chart"]["releaseName"].as_str().unwrap_or(&takeover.target.name);
    output::print(&format!("This is the Release:\n---\n{}---", yaml::write(manifest)?))?;
    if let Some(secret) = takeover.values_secret() {
        say(format!("Its values are in Secret {secret}."))?;
    }
    if !takeover.has_origin() {
        tell("Helm does not store where a chart came from. Set spec.chart.repository before the next change.");
    }
    Ok(say(format!(
        "Do not run `helm uninstall {name}`: it would delete these objects. To retire the Helm release, delete only its \
         records:\n  kubectl delete secret --namespace {namespace} --selector owner=helm,name={name}\n\
         To go back to Helm:\n  terrace eject {} --namespace {namespace}",
        takeover.target
    ))?)
}
