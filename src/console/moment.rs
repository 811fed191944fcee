//! Replays one request, and describes what came of it.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use terrace_core::{
    api::{common::Condition, decision::DecisionName, settings::Settings},
    deploy::{difference, preview::FieldChange},
    hook::{self, Route},
    manifest,
    text::json,
    wire::{
        id::Id,
        observed::{Objects, Request},
    },
};

use crate::{
    explanation::{Entry, Explanation, explain, meaning},
    redaction::blank_written_secrets,
};

/// A capture or a golden file.
pub(crate) struct Case {
    pub request: String,
    pub route: Route,
    pub now: Timestamp,
    /// The response beside it, if it has one.
    pub recorded: Option<anyhow::Result<Value>>,
}

/// As much as a timeline shows.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Moment {
    at: Timestamp,
    kind: &'static str,
    namespace: String,
    name: String,
    decision: &'static str,
    /// The decision, as what the parent does: `starts a run`.
    meaning: &'static str,
    /// The state that the request has, and the one that the answer gives.
    was: String,
    state: &'static str,
    /// The condition that the answer makes true, if any: `Ready`, `Reconciling` or `Stalled`.
    standing: String,
    message: String,
    created: usize,
    updated: usize,
    deleted: usize,
    /// Whether today's answer is other than the recorded one.
    differs: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Account {
    pub(super) moment: Moment,
    /// Those that change come first.
    children: Vec<Child>,
    /// The parent, and then what else the request has, each as `Kind name`.
    parent: Value,
    observed: Vec<String>,
    related: Vec<String>,
    status_changes: Vec<FieldChange>,
    /// From the recorded response to today's.
    departures: Vec<FieldChange>,
    unreadable_response: Option<String>,
    /// What a customize request is answered with.
    rules: Vec<Value>,
    resync_after_seconds: Option<f64>,
    is_finalized: bool,
}

#[derive(Serialize)]
struct Child {
    title: String,
    fate: &'static str,
    note: String,
    /// Of one that is created.
    manifest: Option<Value>,
    /// Of one that is updated.
    fields: Vec<FieldChange>,
}

impl Account {
    pub(super) fn of(case: Case, settings: &Settings) -> anyhow::Result<Self> {
        let answer = hook::answer(case.route, case.request.as_bytes(), settings, case.now)?;
        let (request, decision): (Request, DecisionName) = (json::from_str(&case.request)?, answer.decision.parse()?);
        let mut response: Value = serde_json::from_str(&answer.body)?;
        let explanation = explain(&request, answer, decision)?;
        let (mut recorded, unreadable_response) = match case.recorded.transpose() {
            Ok(recorded) => (recorded, None),
            Err(error) => (None, Some(format!("{error:#}"))),
        };
        let differs = recorded.as_ref().is_some_and(|recorded| *recorded != response);

        // A capture has no secret values, but a request that was saved by hand may.
        let mut parent = serde_json::from_str::<Value>(&case.request)?["parent"].take();
        blank_written_secrets(&mut parent);
        for answer in recorded.iter_mut().chain([&mut response]) {
            answer
                .get_mut("children")
                .and_then(Value::as_array_mut)
                .into_iter()
                .flatten()
                .for_each(blank_written_secrets);
        }

        let conditions = |status: &Value| json::from_value::<Vec<Condition>>(&status["conditions"]).unwrap_or_default();
        let holding =
            conditions(&response["status"]).into_iter().find(|it| it.status == "True" && it.kind != "Drifted");
        let was = conditions(&parent["status"]).into_iter().find(|condition| condition.kind == "Ready");
        let titles = |objects: &Objects| objects.iter().map(|object| Id::observed(object).to_string()).collect();
        Ok(Self {
            children: children(&explanation, &request, &response),
            observed: titles(&request.children),
            related: titles(&request.related),
            status_changes: if decision == DecisionName::Customize {
                Vec::new()
            } else {
                fields(&parent["status"], &response["status"])
            },
            departures: recorded
                .map(|recorded| fields(&comparable(&recorded), &comparable(&response)))
                .unwrap_or_default(),
            unreadable_response,
            parent,
            rules: explanation.related_resources,
            resync_after_seconds: explanation.resync_after_seconds,
            is_finalized: explanation.finalized == Some(true),
            moment: Moment {
                at: case.now,
                kind: explanation.kind,
                namespace: explanation.namespace,
                name: explanation.name,
                decision: explanation.decision,
                meaning: meaning(explanation.kind, decision),
                was: was.map(|ready| ready.reason).unwrap_or_default(),
                state: explanation.reason,
                standing: holding.map(|condition| condition.kind).unwrap_or_default(),
                message: explanation.message,
                created: explanation.created.len(),
                updated: explanation.updated.len(),
                deleted: explanation.deleted.len(),
                differs,
            },
        })
    }
}

fn children(explanation: &Explanation, request: &Request, response: &Value) -> Vec<Child> {
    let Explanation { created, updated, deleted, kept, .. } = explanation;
    let mut all = Vec::new();
    for (fate, entries) in [("delete", deleted), ("create", created), ("update", updated), ("keep", kept)] {
        for Entry { kind, name, note } in entries {
            let mut answered = response["children"].as_array().into_iter().flatten();
            let desired = answered.find(|child| child["kind"] == *kind && child["metadata"]["name"] == *name);
            let live =
                desired.filter(|_| fate == "update").and_then(|desired| Id::of(desired).among(&request.children));
            let applied = live.map(manifest::kept).map(|mut applied| {
                blank_written_secrets(&mut applied);
                applied
            });
            all.push(Child {
                title: format!("{kind} {name}"),
                fate,
                note: note.clone(),
                manifest: desired.filter(|_| fate == "create").cloned(),
                fields: applied.zip(desired).map(|(applied, desired)| fields(&applied, desired)).unwrap_or_default(),
            });
        }
    }
    all
}

/// A comparison passes over a `status` at the top, as in an object, so the response goes one level down.
fn comparable(response: &Value) -> Value {
    serde_json::json!({"response": response})
}

fn fields(before: &Value, after: &Value) -> Vec<FieldChange> {
    let differences = difference::between(before, after).into_iter();
    differences.map(|it| FieldChange { path: it.path, before: it.before, after: it.after }).collect()
}
