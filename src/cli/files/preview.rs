//! Implements `terrace preview`, which shows what a change of a Release would do, and which Jobs would run.

use std::path::PathBuf;

use anyhow::ensure;
use clap::Args;
use terrace_core::{
    api::{release::Direction, settings::Settings},
    release::preview::{self, Preview, Side},
    wire::{id::Id, kinds::Declared},
};

use crate::cli::{
    output::{self, BAD, BOLD, Exit, Output, paint, safe},
    pick::{self, Picked},
};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The Release as it is deployed. An empty file stands for none.
    old: PathBuf,
    /// The Release as it is to be.
    new: PathBuf,
    /// Which Release, if a file has several.
    #[arg(long)]
    name: Option<String>,
    /// Exit with 1 if `downgrade: Deny` would hold the change.
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    output: Output,
}

pub(super) fn run(arguments: &Arguments, namespace: Option<&str>) -> anyhow::Result<Exit> {
    let Arguments { old, new, name, exit_code, output } = arguments;
    ensure!(old != "-" || new != "-", "only one of the two files can be standard input");
    let new = pick::require(new, "Release", name.as_deref())?;
    let old = pick::optional(old, "Release", name.as_deref())?;
    let names = old.as_ref().map(|old| [old, &new].map(|picked| Id::of(picked.manifest()).name));
    if let Some([was, is]) = names {
        ensure!(was == is, "these are two Releases, {was} and {is}, and neither changes into the other");
    }
    // Whether the kinds are declared is for `validate` to say.
    let side = |picked: &Picked| {
        let manifest = picked.manifest();
        let namespace = pick::namespace_of(manifest, namespace);
        Side::of(&manifest["spec"], namespace, &Declared::any(), &Settings::default())
            .map_err(|error| picked.fault(error))
    };
    let preview = preview::between(old.as_ref().map(side).transpose()?.as_ref(), &side(&new)?);
    let preview = preview.map_err(|error| new.fault(error))?;
    output.print(&preview, || in_words(Id::of(new.manifest()).name, &preview))?;
    Ok(Exit::done_if(!(*exit_code && preview.denied)))
}

fn in_words(name: &str, preview: &Preview) -> String {
    let Preview { direction, from, to, jobs, resources, .. } = preview;
    let headline = match (direction, from) {
        _ if !preview.changed => format!("Release {name} stays as it is, at {to}."),
        (Direction::Upgrade | Direction::Downgrade, Some(from)) => {
            format!("{direction} of {name} from {from} to {to}.")
        }
        _ => format!("{direction} of {name} at {to}."),
    };
    let mut lines = vec![paint(BOLD, headline)];
    if preview.denied {
        lines.push(paint(BAD, "spec.downgrade is Deny, so nothing would change."));
    } else if jobs.is_empty() {
        lines.push("No Job runs.".into());
    } else {
        let rows = jobs.iter().map(|job| [job.phase.clone(), job.name.clone(), job.image.clone()]);
        lines.push(output::table(["PHASE", "JOB", "IMAGE"], rows));
    }
    for (verb, list) in [("Adds", &resources.added), ("Changes", &resources.changed), ("Drops", &resources.removed)] {
        lines.extend((!list.is_empty()).then(|| safe(format!("{verb} {}.", list.join(", ")))));
    }
    lines.join("\n")
}
