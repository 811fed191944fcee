//! Implements `terrace import`, which turns a stream of manifests into one Release.
//!
//! Whatever the Release will do otherwise than the stream did is said on standard error.

mod image;
mod jobs;
mod references;
mod resources;
mod rest;
mod sort;
mod timing;
mod values;
mod warnings;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use anyhow::{Context, bail, ensure};
use clap::Args;
use serde_json::{Value, json};
use terrace_core::{
    api::{API_VERSION, names, settings::Settings},
    lint::Lint,
    release,
    text::{self, plural},
    wire::{id::Id, kinds::Declared},
};

use self::sort::Sorted;
use crate::cli::{
    documents, input,
    output::{self, BUSY, Exit, Output, paint, safe},
};

/// `kubectl apply` copies the object into an annotation, unless it is told `--server-side`.
const CLIENT_SIDE_BYTES: usize = 250 * 1024;
/// The schema's limit on `spec.needs`.
const MOST_NEEDS: usize = 100;

#[derive(Args)]
pub(crate) struct Arguments {
    /// What `helm template`, `helm get manifest` and `helm get hooks`, or `kustomize build` printed; or - for standard input.
    file: PathBuf,
    /// The Release's name.
    #[arg(long)]
    name: String,
    /// The image whose version the Release has. The default is the one that the Jobs and the workloads share.
    #[arg(long)]
    image: Option<String>,
    /// Give the Release a runner, which can apply every kind. The Release then holds the stream's secret values too.
    #[arg(long, conflicts_with = "kinds")]
    runner: bool,
    /// Write what a Release cannot hold to this file.
    #[arg(long, value_name = "FILE")]
    rest: Option<PathBuf>,
    /// Write the Release even if it lacks a workload or a Job. Applying it removes what it lacks.
    #[arg(long)]
    allow_incomplete: bool,
    /// A further kind that your controller declares, such as cert-manager.io/v1/Certificate.
    #[arg(long = "kind", value_name = "APIVERSION/KIND", value_parser = super::validate::kind)]
    kinds: Vec<(String, String)>,
    #[command(flatten)]
    output: Output,
}

pub(super) fn run(arguments: &Arguments, namespace: Option<&str>) -> anyhow::Result<Exit> {
    ensure!(names::is_object_name(&arguments.name), "--name: not a legal name for an object");
    let (documents, repeated_key) = documents::objects_despite_repeated_keys(&arguments.file)?;
    if let Some(odd) =
        documents.iter().find(|it| Id::of(&it.value).kind.is_empty() || !it.value["metadata"].is_object())
    {
        bail!("{}: expected a manifest, with a kind and metadata", odd.place(""));
    }
    ensure!(!documents.is_empty(), "{} has no manifests", input::name(&arguments.file));
    let objects: Vec<Value> = documents.into_iter().map(|document| document.value).collect();
    let kinds =
        if arguments.runner { Declared::any() } else { Declared::shipped(release::CHILD_KINDS, &arguments.kinds) };
    let held: Vec<&Value> = objects.iter().filter(|object| sort::is_of_a_held_kind(object, &kinds)).collect();
    let guessed = if namespace.is_none() { commonest_namespace(&held) } else { None };
    let namespace = namespace.or(guessed);
    let place = namespace.unwrap_or("default");

    let mut sorted = sort::sort(&objects, place, &kinds, arguments.runner);
    for secret in sorted.resources.iter().map(Id::of).filter(|id| id.is_core("Secret") && arguments.runner) {
        sorted.warnings.about(secret, "is in the spec with its values, where whoever can read the Release sees them.");
    }
    if let Some(cause) = repeated_key {
        sorted.warnings.add(format!("As in kubectl, the last of a repeated key is kept. The first: {cause}"));
    }
    for object in held.iter().filter(|object| {
        guessed.is_some() && sort::namespace_of(object).is_none() && !sort::is_cluster_scoped(Id::of(object).kind)
    }) {
        let predicate = format!("names no namespace, and goes to {place} like the others. If that is wrong, give -n.");
        sorted.warnings.about(jobs::id_of(object), predicate);
    }
    let needs = needed_secrets(&mut sorted);
    let release = refuse_gaps(arguments, &sorted).and_then(|()| assemble(arguments, namespace, &needs, &mut sorted));
    report(arguments, &sorted);
    let release = release?;
    let lint = Lint { settings: &Settings::default(), more_kinds: &arguments.kinds, is_lenient: false };
    let faults = lint.check(&release, place);
    for fault in &faults {
        output::note(&safe(format!("The Release needs mending: {fault}")));
    }
    if let Some(path) = &arguments.rest {
        rest::write(path, &sorted.left_out).with_context(|| format!("cannot write {}", path.display()))?;
    }
    let format = arguments.output.format.or(Some(output::Format::Yaml));
    Output { format }.print(&release, String::new)?;
    Ok(Exit::done_if(faults.is_empty()))
}

/// The first of them, if several are named equally often.
fn commonest_namespace<'a>(objects: &[&'a Value]) -> Option<&'a str> {
    let named = || objects.iter().filter_map(|object| sort::namespace_of(object));
    let mut counts = BTreeMap::<&str, usize>::new();
    named().for_each(|name| *counts.entry(name).or_default() += 1);
    named().rev().max_by_key(|name| counts[name])
}

/// In a pipe, an exit code does not keep kubectl from applying what was written. So nothing is.
fn refuse_gaps(arguments: &Arguments, sorted: &Sorted) -> anyhow::Result<()> {
    let gaps = sorted.left_out.iter().filter(|entry| entry.leaves_a_gap);
    let gaps: Vec<String> = gaps.map(|entry| jobs::id_of(&entry.object).to_string()).collect();
    ensure!(
        gaps.is_empty() || arguments.allow_incomplete,
        "the Release would lack {}, and applying a Release removes what it lacks. So nothing was written. Mend the \
         input, or add --allow-incomplete and manage what is left out by other means",
        text::first_few(&gaps, gaps.len())
    );
    Ok(())
}

/// The Secrets that were left out, and without which a workload or an upgrade's Job cannot start. Their reasons
/// come to say so.
fn needed_secrets(sorted: &mut Sorted) -> BTreeSet<String> {
    let upgrade_hooks = sorted.hooks.iter().filter(|(list, _)| list.ends_with("Upgrade")).flat_map(|(_, hooks)| hooks);
    let in_use = references::secrets(sorted.resources.iter().chain(upgrade_hooks));
    let mut needs = BTreeSet::new();
    for entry in &mut sorted.left_out {
        let id = Id::of(&entry.object);
        if !id.is_core("Secret") || !in_use.contains(id.name) {
            continue;
        }
        if needs.len() < MOST_NEEDS || needs.contains(id.name) {
            needs.insert(id.name.to_string());
            entry.reason += ". The Release waits for it, in spec.needs";
        } else {
            entry.reason += ". The Release uses it but does not wait for it, since spec.needs is full";
        }
    }
    needs
}

fn assemble(
    arguments: &Arguments,
    namespace: Option<&str>,
    needs: &BTreeSet<String>,
    sorted: &mut Sorted,
) -> anyhow::Result<Value> {
    let image = image::choose(arguments.image.as_deref(), sorted)?;
    let mut spec = json!({"image": image.as_str(), "resources": sorted.resources});
    if arguments.runner {
        spec["runner"] = json!({});
    }
    if !sorted.hooks.is_empty() {
        spec["hooks"] = json!(sorted.hooks);
    }
    if !needs.is_empty() {
        spec["needs"] = needs.iter().map(|secret| json!({"secret": secret})).collect();
    }
    let mut release =
        json!({"apiVersion": API_VERSION, "kind": "Release", "metadata": {"name": arguments.name}, "spec": spec});
    if let Some(namespace) = namespace {
        release["metadata"]["namespace"] = namespace.into();
    }
    if release.to_string().len() > CLIENT_SIDE_BYTES {
        sorted.warnings.add("The Release is too large for a plain `kubectl apply`: use --server-side.".into());
    }
    Ok(release)
}

fn report(arguments: &Arguments, sorted: &Sorted) {
    for entry in &sorted.left_out {
        output::note(&format!("{} {}", paint(BUSY, "Left out:"), safe(entry.describe())));
    }
    for warning in sorted.warnings.lines() {
        output::note(&format!("{} {}", paint(BUSY, "Warning:"), safe(warning)));
    }
    if !arguments.runner
        && sorted.left_out.iter().any(|entry| timing::Timing::of(&entry.object).is_none_or(|it| it.is_usable()))
    {
        output::note("With --runner, the Release can hold objects of every kind.");
    }
    if !sorted.left_out.is_empty() && arguments.rest.is_none() {
        let count = plural(sorted.left_out.len() as u64, "object");
        output::note(&format!("To keep the {count} left out, run again with --rest FILE."));
    }
}
