//! Implements `terrace diff`, which shows the fields that a Release's manifest would change, and the Jobs that would run.

use std::path::PathBuf;

use clap::Args;
use terrace_cluster::{Cluster, release::diff};
use terrace_core::deploy::{
    preview::Preview,
    words::{self, Tone},
};

use crate::cli::{
    output::{BAD, BOLD, BUSY, Exit, GOOD, Output, paint},
    pick,
};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The Release, beside any Secrets and ConfigMaps that are to be applied with it; or - for standard input.
    file: PathBuf,
    /// Which Release, if the file has several.
    #[arg(long)]
    name: Option<String>,
    /// Exit with 1 if anything would change.
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    output: Output,
}

pub(super) async fn run(arguments: Arguments, cluster: &Cluster) -> anyhow::Result<Exit> {
    let picked = pick::require(&arguments.file, "Release", arguments.name.as_deref())?;
    let mut manifest = picked.manifest().clone();
    if let Some(namespace) = picked.namespace_of_environment() {
        manifest["metadata"]["namespace"] = namespace.into();
    }
    let preview =
        diff::of(cluster, &manifest, picked.companions.clone()).await.map_err(|error| picked.locate(error))?;
    arguments.output.print(&preview, || in_words(&preview))?;
    let would_change = !preview.objects.is_empty() || !preview.jobs.is_empty();
    Ok(Exit::done_if(preview.problems.is_empty() && !(arguments.exit_code && would_change)))
}

pub(super) fn in_words(preview: &Preview) -> String {
    let painted = |(tone, line)| match tone {
        Tone::Plain => line,
        Tone::Good => paint(GOOD, line),
        Tone::Busy => paint(BUSY, line),
        Tone::Bad => paint(BAD, line),
        Tone::Bold => paint(BOLD, line),
    };
    words::lines(preview).into_iter().map(painted).collect::<Vec<_>>().join("\n")
}
