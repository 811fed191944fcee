//! Implements `terrace adopt`, which shows what would change, asks, and hands live objects over to a Release.

use std::{io, path::PathBuf, time::Duration};

use anyhow::ensure;
use clap::Args;
use serde_json::Value;
use terrace_cluster::{
    Cluster,
    adopt::{Adoption, Difference, Takeover},
    release::{self, adopt::HelmOptions},
    watch::Options,
};
use terrace_core::text;

use super::{
    flags,
    takeover::{self, Consent},
    terminal::{self, say},
    watch,
};
use crate::cli::{output::Exit, pick};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The Release, as `terrace import` prints it; or - for standard input, with --yes.
    #[arg(required_unless_present = "helm")]
    file: Option<PathBuf>,
    /// Make a Release of this Helm release, with its chart, its values and its passwords.
    #[arg(long, value_name = "NAME", conflicts_with_all = ["file", "name", "image"])]
    helm: Option<String>,
    /// With --helm: the repository or the OCI registry that has the chart, which Helm does not store.
    #[arg(long, value_name = "URL", conflicts_with = "file")]
    repository: Option<String>,
    /// With --repository: a Secret with its username and password, or its ca.crt.
    #[arg(long, value_name = "SECRET", requires = "repository")]
    credentials: Option<String>,
    /// With --helm: the ServiceAccount that applies the chart. The default is terrace-deployer.
    #[arg(long, value_name = "NAME", conflicts_with = "file")]
    service_account: Option<String>,
    /// Which Release, if the file has several.
    #[arg(long)]
    name: Option<String>,
    /// The version that is live, where no workload shows it. For a chart that Helm has no record of: CHART:VERSION.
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
    #[arg(long, default_value = "10m", value_parser = flags::timeout)]
    timeout: Duration,
}

pub(super) async fn run(arguments: Arguments, cluster: &Cluster) -> anyhow::Result<Exit> {
    let Arguments { yes, dry_run, allow_restart, timeout, .. } = arguments;
    let consent = Consent { yes, dry_run, allow_restart, image: arguments.image.clone(), timeout };
    let Some(file) = &arguments.file else {
        let Arguments { repository, credentials, service_account, .. } = arguments;
        let options = HelmOptions { repository, credentials, service_account };
        let name = arguments.helm.unwrap_or_default();
        return takeover::run(&release::adopt::Takeover::of_helm_release(cluster, &name, &options).await?, consent)
            .await;
    };
    let picked = pick::require(file, "Release", arguments.name.as_deref())?;
    ensure!(
        !picked.is_member(),
        "this Release is part of an Environment, which cannot adopt. Put it in a file of its own"
    );
    if ["chart", "runner"].iter().any(|field| picked.manifest()["spec"][field].is_object()) {
        let surveyed =
            release::adopt::Takeover::of_manifest(cluster, picked.manifest(), arguments.image.as_deref()).await;
        return takeover::run(&surveyed.map_err(|error| picked.locate(error))?, consent).await;
    }
    let surveyed = Adoption::survey(cluster, picked.manifest(), arguments.image.as_deref()).await;
    let adoption = surveyed.map_err(|error| picked.locate(error))?;
    if adoption.is_complete() {
        say(format!("{} already has all that the file names.", adoption.target))?;
    } else {
        show(&adoption)?;
        if !arguments.allow_restart {
            adoption.refuse_restarts()?;
        }
    }
    if arguments.dry_run {
        return Ok(Exit::Done);
    }
    if !adoption.is_complete() {
        if !terminal::may_change("Hand these over?", arguments.yes).await? {
            return Ok(Exit::No);
        }
        adoption.hand_over().await?;
    }
    let options = Options { timeout: Some(arguments.timeout), until_gone: false };
    let exit = watch::follow(&adoption.cluster, &adoption.target, options).await?.end.into();
    if exit == Exit::Done {
        adoption.finish().await?;
    }
    // The objects are the Release's by now, however it is doing.
    advise(&adoption, picked.manifest())?;
    Ok(exit)
}

fn show(adoption: &Adoption) -> io::Result<()> {
    say(format!("{} takes these over at {}, and runs no Job:", adoption.target, adoption.image()))?;
    for Takeover { object, would_restart, differences, unhealthy } in adoption.takeovers() {
        let effect = match (would_restart, differences.is_empty()) {
            (true, _) => "its Pods would restart",
            (false, true) => "unchanged",
            (false, false) => "changed",
        };
        say(format!("  {object}: {effect}"))?;
        for Difference { path, values } in differences {
            match values {
                Some((old, new)) => say(format!("    {path}: {} becomes {}", brief(&old), brief(&new)))?,
                None => say(format!("    {path}: changes"))?,
            }
        }
        if let Some(cause) = unhealthy {
            terminal::warn(format!("{object} is not healthy, and the Release will wait for it: {cause}."));
        }
    }
    adoption.missing().iter().try_for_each(|object| say(format!("  {object}: created")))
}

fn brief(value: &Value) -> String {
    if value.is_null() { "nothing".into() } else { text::shorten(&value.to_string(), 60) }
}

fn advise(adoption: &Adoption, file: &Value) -> io::Result<()> {
    let (namespace, live) = (adoption.cluster.namespace(), adoption.image());
    if let Some(next) = file["spec"]["image"].as_str().filter(|next| *next != live) {
        say(format!("The file has {next}. Apply it to go there from {live}, with its Jobs."))?;
    }
    for name in adoption.helm_releases() {
        say(format!(
            "Do not run `helm uninstall {name}`: it would delete these objects. To retire the Helm release, delete only \
             its records:\n  kubectl delete secret --namespace {namespace} --selector owner=helm,name={name}"
        ))?;
    }
    let name = &adoption.target.name;
    say(format!(
        "To undo this and keep everything running:\n  kubectl delete release {name} --namespace {namespace} --cascade=orphan"
    ))
}
