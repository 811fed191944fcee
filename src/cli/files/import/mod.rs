//! `terrace import`: a stream of manifests as one Release.

mod hooks;
mod image;
mod sort;

use std::{
    fs,
    io::Write,
    os::unix::fs::{OpenOptionsExt, PermissionsExt},
    path::PathBuf,
};

use anyhow::{Context, bail, ensure};
use clap::Args;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::sort::Sorted;
use crate::{
    api::API_VERSION,
    cli::{
        documents, input,
        output::{self, BUSY, Exit, Output, paint, safe},
    },
    kinds::Declared,
    lint::Lint,
    manifest::Id,
    names, release,
    settings::Settings,
    text::plural,
};

/// `kubectl apply` copies the object into an annotation, unless it is told `--server-side`.
const CLIENT_SIDE_BYTES: usize = 250 * 1024;

#[derive(Args)]
pub struct Arguments {
    /// What `helm template`, `helm get manifest` and `helm get hooks`, or `kustomize build` printed; or - for standard input.
    file: PathBuf,
    /// The Release's name.
    #[arg(long)]
    name: String,
    /// The image whose version the Release has. The default is the one that the Jobs and the workloads share.
    #[arg(long)]
    image: Option<String>,
    /// Write what a Release cannot hold to this file.
    #[arg(long, value_name = "FILE")]
    rest: Option<PathBuf>,
    /// A further kind that your controller declares, such as cert-manager.io/v1/Certificate.
    #[arg(long = "kind", value_name = "APIVERSION/KIND", value_parser = super::validate::kind)]
    kinds: Vec<(String, String)>,
    #[command(flatten)]
    output: Output,
}

pub fn run(arguments: &Arguments, namespace: Option<&str>) -> anyhow::Result<Exit> {
    ensure!(names::is_object_name(&arguments.name), "--name: not a legal name for an object");
    let (documents, repeated_key) = documents::objects_despite_repeated_keys(&arguments.file)?;
    if let Some(odd) =
        documents.iter().find(|it| Id::of(&it.value).kind.is_empty() || !it.value["metadata"].is_object())
    {
        bail!("{}: expected a manifest, with a kind and metadata", odd.place(""));
    }
    ensure!(!documents.is_empty(), "{} has no manifests", input::name(&arguments.file));
    let objects: Vec<Value> = documents.into_iter().map(|document| document.value).collect();
    let namespace = namespace.map(String::from).or_else(|| commonest_namespace(&objects));
    let place = namespace.as_deref().unwrap_or("default");

    let mut sorted = sort::sort(objects, place, &Declared::shipped(release::CHILD_KINDS, &arguments.kinds));
    sorted.warnings.extend(
        repeated_key.map(|cause| format!("As in kubectl, the last of a repeated key is kept. The first: {cause}")),
    );
    let release = assemble(arguments, namespace.as_deref(), &mut sorted);
    report(arguments, &sorted);
    let release = release?;
    let lint = Lint { settings: &Settings::default(), more_kinds: &arguments.kinds, is_lenient: false };
    let faults = lint.check(&release, place);
    for fault in &faults {
        output::note(&safe(format!("The Release needs mending: {fault}")));
    }
    if let Some(path) = &arguments.rest {
        write_rest(path, &sorted).with_context(|| format!("cannot write {}", path.display()))?;
    }
    let yaml = output::yaml(&crate::json::from_value::<InReadingOrder>(&release)?)?;
    arguments.output.print(&release, || yaml)?;
    Ok(Exit::done_if(faults.is_empty()))
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct InReadingOrder {
    api_version: Value,
    kind: Value,
    metadata: Value,
    spec: SpecInReadingOrder,
}

#[derive(Deserialize, Serialize)]
struct SpecInReadingOrder {
    image: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    needs: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hooks: Option<Value>,
    resources: Value,
}

fn commonest_namespace(objects: &[Value]) -> Option<String> {
    let named: Vec<&str> =
        objects.iter().filter_map(|it| it["metadata"]["namespace"].as_str()).filter(|it| !it.is_empty()).collect();
    named.iter().rev().max_by_key(|name| named.iter().filter(|other| other == name).count()).map(ToString::to_string)
}

fn assemble(arguments: &Arguments, namespace: Option<&str>, sorted: &mut Sorted) -> anyhow::Result<Value> {
    let image = image::choose(arguments.image.as_deref(), sorted)?;
    let mut spec = json!({"image": image.as_str(), "resources": sorted.resources});
    if !sorted.hooks.is_empty() {
        spec["hooks"] = json!(sorted.hooks);
    }
    let secrets = sorted.needed_secrets();
    if !secrets.is_empty() {
        spec["needs"] = secrets.iter().take(100).map(|secret| json!({"secret": secret})).collect();
    }
    let mut release =
        json!({"apiVersion": API_VERSION, "kind": "Release", "metadata": {"name": arguments.name}, "spec": spec});
    if let Some(namespace) = namespace {
        release["metadata"]["namespace"] = namespace.into();
    }
    if release.to_string().len() > CLIENT_SIDE_BYTES {
        sorted.warnings.push("The Release is too large for a plain `kubectl apply`: use --server-side.".into());
    }
    Ok(release)
}

fn report(arguments: &Arguments, sorted: &Sorted) {
    for (object, reason) in &sorted.left_out {
        output::note(&format!("{} {}", paint(BUSY, "Left out:"), safe(format!("{}: {reason}.", Id::of(object)))));
    }
    for warning in &sorted.warnings {
        output::note(&format!("{} {}", paint(BUSY, "Warning:"), safe(warning)));
    }
    if !sorted.left_out.is_empty() && arguments.rest.is_none() {
        let count = plural(sorted.left_out.len() as u64, "object");
        output::note(&format!("To keep the {count} left out, run again with --rest FILE."));
    }
}

fn write_rest(path: &PathBuf, sorted: &Sorted) -> anyhow::Result<()> {
    let mut text = String::new();
    for (object, _) in &sorted.left_out {
        text += "---\n";
        text += &output::yaml(&hooks::disarmed(object))?;
    }
    // It may hold Secrets.
    let mut file = fs::OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path)?;
    if file.metadata()?.is_file() {
        file.set_permissions(fs::Permissions::from_mode(0o600))?;
    }
    Ok(file.write_all(text.as_bytes())?)
}
