//! Implements `terrace render`, which prints what a Release would hold. It needs no cluster, but a chart needs `helm`.

use std::path::PathBuf;

use anyhow::anyhow;
use clap::Args;
use serde_json::json;
use terrace_core::{
    api::{release::ReleaseSpec, settings::Settings},
    deploy::{Host, Site},
    lint::Lint,
    text::json,
    wire::id::Id,
};
use terrace_runner::release::RealWorld;

use crate::cli::{
    output::{self, Exit, Format, Output},
    pick, yaml,
};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The Release, beside any Secrets and ConfigMaps that it takes values from; or - for standard input.
    file: PathBuf,
    /// Which Release, if the file has several.
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    output: Output,
}

pub(super) fn run(arguments: &Arguments, namespace: Option<&str>) -> anyhow::Result<Exit> {
    let picked = pick::require(&arguments.file, "Release", arguments.name.as_deref())?;
    let manifest = picked.manifest();
    let (namespace, name) = (pick::namespace_of(manifest, namespace), Id::of(manifest).name);
    let kinds = terrace_cluster::adopt::kinds_in(manifest);
    let lint = Lint { settings: &Settings::default(), more_kinds: &kinds, is_lenient: false };
    if let Some(fault) = lint.check(manifest, namespace).into_iter().next() {
        return Err(picked.fault(fault));
    }
    let mut spec: ReleaseSpec = json::from_value(&manifest["spec"])?;
    leave_out_absent_values(&mut spec, &picked);
    let world = RealWorld::on_laptop(None, namespace, picked.companions.clone())?;
    let site = Site { world: &world, namespace, name, uid: "" };
    let manifests = crate::cli::one_thread()?
        .block_on(Box::pin(site.render_alone(&spec)))
        .map_err(|cause| anyhow!(world.scrub(&cause)))?;
    if matches!(arguments.output.format, Some(Format::Json)) {
        arguments.output.print(&json!({"apiVersion": "v1", "kind": "List", "items": manifests}), String::new)?;
        return Ok(Exit::Done);
    }
    for manifest in &manifests {
        // The last line end is the one that printing adds. A block of text may have more, which are part of it.
        let text = yaml::write(manifest)?;
        output::print(&format!("---\n{}", text.strip_suffix('\n').unwrap_or(&text)))?;
    }
    Ok(Exit::Done)
}

/// Only a cluster has the values that are not in the file. The rest is still worth seeing.
fn leave_out_absent_values(spec: &mut ReleaseSpec, picked: &pick::Picked) {
    let is_given =
        |kind: &str, name: &str| picked.companions.iter().any(|it| Id::of(it) == Id { api_version: "v1", kind, name });
    let Some(chart) = &mut spec.chart else { return };
    chart.values_from.retain(|entry| {
        let secret = entry.secret.as_ref().map(|from| ("Secret", &from.name));
        let object = secret.or(entry.config_map.as_ref().map(|from| ("ConfigMap", &from.name)));
        let absent = object
            .filter(|(kind, name)| !is_given(kind, name))
            .or(entry.stack.as_ref().map(|stack| ("Stack", &stack.name)));
        if let Some((kind, name)) = absent {
            let warning = format!(
                "the values from {kind} {name} are left out, since only a cluster has them. `terrace diff` uses them."
            );
            output::note(&format!("{} {}", output::paint(output::BUSY, "Warning:"), output::safe(warning)));
        }
        absent.is_none()
    });
}
