//! Implements `terrace diff`, which shows the fields that a Release's manifest would change, and the Jobs that would run.

use std::path::PathBuf;

use clap::Args;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};
use terrace_cluster::{Cluster, release::diff};
use terrace_core::{
    deploy::preview::{Action, FieldChange, Preview},
    text,
};

use crate::cli::{
    output::{self, BAD, BOLD, BUSY, Exit, GOOD, Output, one_line, paint},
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
    let mut lines = Vec::new();
    for change in &preview.objects {
        let (style, sign) = match change.action {
            Action::Add => (GOOD, '+'),
            Action::Change => (BUSY, '~'),
            Action::Remove => (BAD, '-'),
        };
        lines.push(paint(style, format!("{sign} {}", one_line(&change.object))));
        lines.extend(change.fields.iter().flat_map(field_in_words));
    }
    let is_refused = !preview.problems.is_empty();
    if preview.objects.is_empty() && !is_refused {
        lines.push(format!(
            "No object would change at {}.",
            one_line(preview.chart.as_ref().unwrap_or(&preview.version))
        ));
    }
    if preview.jobs.is_empty() || is_refused {
        lines.push("No Job would run.".into());
    } else {
        lines.push(output::table(
            ["JOB", "IMAGE"],
            preview.jobs.iter().map(|job| [job.hook.clone(), job.image.clone()]),
        ));
    }
    for (opening, list) in [
        ("These would get new Pods", &preview.restarted),
        ("These secret values would change", &preview.changed_secrets),
    ] {
        lines.extend((!list.is_empty()).then(|| paint(BOLD, format!("{opening}: {}.", one_line(&list.join(", "))))));
    }
    lines.extend(
        preview.problems.iter().map(|problem| paint(BAD, format!("Refused: {}", one_line(&text::sentence(problem))))),
    );
    lines.extend(preview.notes.iter().map(|note| one_line(note)));
    lines.join("\n")
}

fn field_in_words(FieldChange { path, before, after }: &FieldChange) -> Vec<String> {
    let path = one_line(path);
    let what = match (before, after) {
        (Value::String(before), Value::String(after)) if before.contains('\n') || after.contains('\n') => {
            let mut lines = vec![format!("    {path}:")];
            for change in
                TextDiff::from_lines(before, after).iter_all_changes().filter(|it| it.tag() != ChangeTag::Equal)
            {
                let line = output::safe(change.value().trim_end_matches('\n'));
                lines.push(paint(
                    if change.tag() == ChangeTag::Insert { GOOD } else { BAD },
                    format!("      {} {line}", change.tag()),
                ));
            }
            return lines;
        }
        // Both are hidden.
        _ if before == after => "changes".into(),
        (Value::Null, after) => format!("added, as {}", brief(after)),
        (before, Value::Null) => format!("removed, and was {}", brief(before)),
        (before, after) => format!("{} becomes {}", brief(before), brief(after)),
    };
    vec![format!("    {path}: {what}")]
}

fn brief(value: &Value) -> String {
    one_line(&text::shorten(&value.to_string(), 200))
}
