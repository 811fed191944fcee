//! Works out what an answer does to a parent's children, and says what its decision means.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;
use terrace_core::{
    api::{common::Condition, decision::DecisionName, names},
    hook::Answer,
    manifest::{self, merge},
    text::json,
    wire::{
        id::Id,
        observed::{Object, Request},
    },
};

/// Scripts depend on the names of these fields.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Explanation {
    pub kind: &'static str,
    pub namespace: String,
    pub name: String,
    pub decision: &'static str,
    pub reason: &'static str,
    pub message: String,
    pub created: Vec<Entry>,
    pub updated: Vec<Entry>,
    pub kept: Vec<Entry>,
    pub deleted: Vec<Entry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resync_after_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finalized: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub related_resources: Vec<Value>,
}

#[derive(Serialize)]
pub(crate) struct Entry {
    pub kind: String,
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub note: String,
}

pub(crate) fn explain(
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

pub(crate) fn meaning(kind: &str, decision: DecisionName) -> &'static str {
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
        DecisionName::Assign => "is given its shard",
        DecisionName::AskForTurn => "is asked for by its next shard",
        DecisionName::HandOver => "is handed over to its next shard",
        DecisionName::TearDown => "is taken down",
        DecisionName::Keep if kind == "Repository" => {
            "keeps its watcher, and the Stacks and Proposals that its index calls for"
        }
        DecisionName::Keep => "keeps its namespace and resources as its spec has them",
        DecisionName::Rest => "has nothing to start",
    }
}
