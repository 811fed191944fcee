//! Implements `terrace health`, which judges the health of the objects in files.

use std::{collections::HashMap, path::PathBuf};

use clap::Args;
use serde::Serialize;
use serde_json::Value;
use terrace_core::{
    api::health::{Health, Rollout},
    health::{self, pods::Neighbours},
    text::json,
    wire::{id::Id, observed::Object},
};

use crate::cli::{
    documents,
    output::{self, Exit, Output},
};

#[derive(Args)]
pub(crate) struct Arguments {
    /// Objects as `kubectl get -o yaml` or `-o json` prints them, or - for standard input.
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Exit with 1 unless all are healthy.
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Row {
    kind: String,
    name: String,
    health: Health,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    rollout: Option<Rollout>,
}

pub(super) fn run(Arguments { files, exit_code, output }: &Arguments) -> anyhow::Result<Exit> {
    let mut documents = Vec::new();
    for file in files {
        documents.extend(documents::objects(file)?);
    }
    anyhow::ensure!(!(*exit_code && documents.is_empty()), "there are no objects, so none is known to be healthy");
    let texts: Vec<String> = documents.iter().map(|document| named(&document.value).to_string()).collect();
    let read =
        |(document, text)| json::from_str::<Object>(text).map_err(|error| documents::Document::fault(document, &error));
    let objects =
        documents.iter().zip(texts.iter().map(String::as_str)).map(read).collect::<anyhow::Result<Vec<_>>>()?;
    let pods = pods_by_namespace(&objects);
    let mut rows = Vec::new();
    for object in &objects {
        let mut assessment = health::assess(object);
        if assessment.health != Health::Healthy && assessment.rollout.is_some() {
            let neighbours = pods.get(&*object.metadata.namespace);
            if let Some(obstacle) = neighbours.and_then(|neighbours| neighbours.obstacle_of(object)) {
                assessment.message = format!("{}; {obstacle}", assessment.message);
            }
        }
        let health::Assessment { health, message, rollout, .. } = assessment;
        rows.push(Row { kind: object.kind.to_string(), name: object.name().into(), health, message, rollout });
    }
    let cells = |row: &Row| [row.kind.clone(), row.name.clone(), row.health.to_string(), row.message.clone()];
    output.print(&rows, || output::table(["KIND", "NAME", "HEALTH", "MESSAGE"], rows.iter().map(cells)))?;
    Ok(Exit::done_if(!exit_code || rows.iter().all(|row| row.health == Health::Healthy)))
}

fn pods_by_namespace<'a>(objects: &'a [Object<'a>]) -> HashMap<&'a str, Neighbours<'a>> {
    let mut pods: Vec<&Object> = objects.iter().filter(|object| Id::observed(object).is_core("Pod")).collect();
    pods.sort_by_key(|pod| (&*pod.metadata.namespace, pod.name()));
    let groups = pods.chunk_by(|one, other| *one.metadata.namespace == *other.metadata.namespace);
    groups.map(|pods| (&*pods[0].metadata.namespace, Neighbours::of(pods.iter().copied()))).collect()
}

/// An object that was written by hand may have no name yet.
fn named(object: &Value) -> Value {
    let mut object = object.clone();
    if (object["metadata"].is_null() || object["metadata"].is_object()) && object["metadata"]["name"].is_null() {
        object["metadata"]["name"] = "".into();
    }
    object
}
