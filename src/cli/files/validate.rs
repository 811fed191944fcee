//! Implements `terrace validate`, which checks Terrace's objects in files.

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;
use terrace_core::{
    lint::{self, Lint},
    text::plural,
    wire::id::Id,
};

use crate::cli::{
    documents, input,
    output::{BAD, Exit, GOOD, Output, paint, safe},
    pick,
    settings::SettingsArgs,
};

#[derive(Args)]
pub(crate) struct Arguments {
    /// Manifests, or - for standard input. Other kinds among them are passed over.
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// A further kind that your controllers declare for `resources`, such as cert-manager.io/v1/Certificate.
    #[arg(long = "kind", value_name = "APIVERSION/KIND", value_parser = kind)]
    kinds: Vec<(String, String)>,
    /// Accept unknown fields in Kubernetes' own types, which may be newer than this Terrace.
    #[arg(long)]
    lenient: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    settings: SettingsArgs,
}

pub(super) fn kind(text: &str) -> Result<(String, String), &'static str> {
    let (api_version, kind) = text.rsplit_once('/').ok_or("expected APIVERSION/KIND, such as v1/Secret")?;
    Ok((api_version.into(), kind.into()))
}

#[derive(Default, Serialize)]
struct Findings {
    checked: u64,
    errors: Vec<Fault>,
}

#[derive(Default, Serialize)]
struct Fault {
    /// `file:line`.
    place: String,
    object: String,
    field: String,
    message: String,
}

pub(super) fn run(
    Arguments { files, kinds, lenient, output, settings }: Arguments,
    namespace: Option<&str>,
) -> anyhow::Result<Exit> {
    let lint = Lint { settings: &settings.into(), more_kinds: &kinds, is_lenient: lenient };
    let mut findings = Findings::default();
    for file in &files {
        let documents = documents::objects(file).unwrap_or_else(|error| {
            let message = match error.downcast_ref() {
                Some(input::Flaw { line: Some(number), cause, .. }) => format!("{number}: {cause}"),
                Some(input::Flaw { line: None, cause, .. }) => cause.clone(),
                None => format!("{error:#}"),
            };
            findings.errors.push(Fault { place: input::name(file), message, ..Fault::default() });
            Vec::new()
        });
        for document in documents.iter().filter(|document| lint::is_meant_for_terrace(&document.value)) {
            findings.checked += 1;
            let errors = lint.check(&document.value, pick::namespace_of(&document.value, namespace));
            findings.errors.extend(errors.into_iter().map(|error| Fault {
                place: document.place(&error.path),
                object: Id::of(&document.value).to_string().trim().into(),
                field: error.path,
                message: error.cause,
            }));
        }
    }
    anyhow::ensure!(
        findings.checked > 0 || !findings.errors.is_empty(),
        "found no Stack, Release, Environment, Proposal or Repository in {}",
        files.iter().map(|file| input::name(file)).collect::<Vec<_>>().join(", ")
    );
    output.print(&findings, || in_words(&findings))?;
    Ok(Exit::done_if(findings.errors.is_empty()))
}

fn in_words(Findings { checked, errors }: &Findings) -> String {
    let line = |Fault { place, object, field, message }: &Fault| {
        let parts = [place, object, field, message].into_iter().filter(|part| !part.is_empty());
        safe(parts.map(String::as_str).collect::<Vec<_>>().join(": "))
    };
    let checked = plural(*checked, "object");
    let summary = match errors.len() {
        0 => paint(GOOD, format!("{checked} checked, no errors.")),
        count => paint(BAD, format!("{checked} checked, {}.", plural(count as u64, "error"))),
    };
    errors.iter().map(line).chain([summary]).collect::<Vec<_>>().join("\n")
}
