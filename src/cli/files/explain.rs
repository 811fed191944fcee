//! Implements `terrace explain`, which says in words what the server would answer to a request.

use std::{collections::BTreeSet, fmt::Write};

use clap::Args;
use serde::Serialize;
use serde_json::Value;
use terrace_core::{
    api::{common::Condition, decision::DecisionName, duration::Duration, names},
    hook::Answer,
    manifest::{self, merge},
    text::json,
    wire::{
        id::Id,
        observed::{Object, Request},
    },
};

use super::{golden, request};
use crate::cli::output::{BAD, BOLD, BUSY, Exit, GOOD, Output, paint, safe};

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    request: request::Arguments,
    #[command(flatten)]
    output: Output,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Explanation {
    kind: &'static str,
    namespace: String,
    name: String,
    decision: &'static str,
    reason: &'static str,
    message: String,
    created: Vec<Entry>,
    updated: Vec<Entry>,
    kept: Vec<Entry>,
    deleted: Vec<Entry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resync_after_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    finalized: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    related_resources: Vec<Value>,
}

#[derive(Serialize)]
struct Entry {
    kind: String,
    name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    note: String,
}

pub(super) fn run(Arguments { mut request, output }: Arguments) -> anyhow::Result<Exit> {
    // A golden file or a capture is explained at its own time.
    if request.now.is_none() && request.file.with_file_name("response.json").is_file() {
        request.now = Some(golden::time_of(&request.file)?);
    }
    let (text, answer) = request.answer()?;
    let decision: DecisionName = answer.decision.parse()?;
    let explanation = explain(&json::from_str(&text)?, answer, decision)?;
    output.print(&explanation, || in_words(&explanation, decision))?;
    Ok(Exit::Done)
}

fn explain(
    request: &Request,
    Answer { body, kind, namespace, name, reason, .. }: Answer,
    decision: DecisionName,
) -> anyhow::Result<Explanation> {
    let response: Value = serde_json::from_str(&body)?;
    let list = |field: &str| response[field].as_array().map_or(&[][..], Vec::as_slice);
    let mut explanation = Explanation {
        kind,
        namespace,
        name,
        decision: decision.into(),
        reason,
        message: message_of_ready(&response),
        resync_after_seconds: response["resyncAfterSeconds"].as_f64(),
        finalized: response["finalized"].as_bool(),
        related_resources: list("relatedResources").to_vec(),
        ..Explanation::default()
    };
    let entry = |id: Id, note: String| Entry { kind: id.kind.into(), name: id.name.into(), note };
    for child in list("children") {
        let id = Id::of(child);
        match id.among(&request.children).map(|live| changes(live, child)) {
            None => explanation.created.push(entry(id, purpose(child))),
            Some(fields) if fields.is_empty() => explanation.kept.push(entry(id, String::new())),
            Some(fields) => explanation.updated.push(entry(id, fields)),
        }
    }
    let answered: BTreeSet<Id> = list("children").iter().map(Id::of).collect();
    let omitted = request.children.iter().map(Id::observed).filter(|id| !answered.contains(id));
    explanation
        .deleted
        .extend(omitted.filter(|_| decision != DecisionName::Customize).map(|id| entry(id, String::new())));
    Ok(explanation)
}

fn message_of_ready(response: &Value) -> String {
    let conditions: Vec<Condition> = json::from_value(&response["status"]["conditions"]).unwrap_or_default();
    conditions.into_iter().find(|condition| condition.kind == "Ready").map(|ready| ready.message).unwrap_or_default()
}

fn purpose(child: &Value) -> String {
    let state = &child["data"]["state"];
    match (Id::of(child).kind, manifest::annotation(child, names::HOOK_ANNOTATION)) {
        ("Job", Some(hook)) => format!("for the hook {hook}, suspended until its UID is recorded"),
        ("Proposal", _) => match child["metadata"]["labels"][names::PULL_REQUEST_LABEL].as_str() {
            Some(number) => format!("for pull request {number}"),
            None => String::new(),
        },
        ("Stack", _) if manifest::annotation(child, names::FOLDER_ANNOTATION).is_some() => {
            format!("for folder {}", child["spec"]["path"].as_str().unwrap_or_default())
        }
        ("ControllerRevision", _) if child["data"]["content"].is_string() => {
            format!("pins revision {}, which takes effect once it comes back in a request", state["lastRevision"])
        }
        ("ControllerRevision", _) => "records a step, which takes effect once it comes back in a request".into(),
        _ => String::new(),
    }
}

/// The fields that differ from what was last applied.
fn changes(live: &Object, desired: &Value) -> String {
    // Metacontroller never updates these two kinds.
    if matches!(&*live.kind, "ControllerRevision" | "Proposal") || *desired == live.last_applied() {
        return String::new();
    }
    let paths: Vec<String> = merge::differences(&manifest::kept(live), desired).into_iter().map(|it| it.0).collect();
    terrace_core::text::first_few(&paths, paths.len())
}

fn meaning(kind: &str, decision: DecisionName) -> &'static str {
    match decision {
        DecisionName::Customize => "asks for these related objects",
        DecisionName::Start => "starts a run",
        DecisionName::Follow => "follows the run that is under way",
        DecisionName::Hook => "sees a hook's Job through",
        DecisionName::Wait => "waits",
        DecisionName::Prepare => "waits for its prerequisites",
        DecisionName::RollOut => "rolls out its target",
        DecisionName::Delegate => "waits for its runner",
        DecisionName::Invalid => "refuses its spec, and keeps what runs",
        DecisionName::Deny => "refuses a downgrade",
        DecisionName::Stop => "stops until a person acts",
        DecisionName::Suspend => "stands still",
        DecisionName::LetGo => "has nothing left to wait for",
        DecisionName::TearDown => "is taken down",
        DecisionName::Keep if kind == "Repository" => {
            "keeps its watcher, and the Stacks and Proposals that its index calls for"
        }
        DecisionName::Keep => "keeps its namespace and resources as its spec has them",
        DecisionName::Rest => "has nothing to start",
    }
}

fn in_words(it: &Explanation, decision: DecisionName) -> String {
    let place = if it.namespace.is_empty() { String::new() } else { format!(" in {}", it.namespace) };
    let mut text = paint(BOLD, format!("{} {}{place} {}.", it.kind, it.name, meaning(it.kind, decision))) + "\n";
    let mut line = |line: String| writeln!(text, "{line}").unwrap_or_default();
    for rule in &it.related_resources {
        let words = |value: &Value| value.as_str().unwrap_or_default().to_string();
        let which = match (rule["names"].as_array(), rule["labelSelector"]["matchLabels"].as_object()) {
            (Some(names), _) => names.iter().map(words).collect::<Vec<_>>().join(", "),
            (_, Some(labels)) => labels
                .iter()
                .map(|(key, value)| format!("labelled {key}={}", words(value)))
                .collect::<Vec<_>>()
                .join(", "),
            _ => "all in the namespace".into(),
        };
        line(safe(format!("  {}: {which}", words(&rule["resource"]))));
    }
    if decision == DecisionName::Customize {
        return text;
    }
    line(safe(format!("It is {}: {}\n", it.reason, it.message)));
    let groups = [
        ("create", GOOD, &it.created),
        ("update", BUSY, &it.updated),
        ("delete", BAD, &it.deleted),
        ("keep  ", BOLD, &it.kept),
    ];
    if groups.iter().all(|(_, _, entries)| entries.is_empty()) {
        line("It has no children.".into());
    }
    for (verb, style, entries) in groups {
        for Entry { kind, name, note } in entries {
            let note = if note.is_empty() { String::new() } else { format!(" ({note})") };
            line(format!("  {} {}", paint(style, verb), safe(format!("{kind} {name}{note}"))));
        }
    }
    let delay =
        it.resync_after_seconds.and_then(|seconds| jiff::SignedDuration::try_from_secs_f64(seconds.ceil()).ok());
    line(match (it.finalized, delay) {
        (Some(true), _) => "\nIts finalizer is removed.".into(),
        (_, Some(delay)) => format!("\nIt is looked at again in {}, or when something changes.", Duration(delay)),
        _ => "\nIt is looked at again when something changes.".into(),
    });
    text
}
