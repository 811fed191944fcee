//! Brings a Stack and its Release to rest while no Metacontroller runs, by asking the hook directly.
//!
//! Each write costs a running Metacontroller a walk over all parents, so it would take hours to install a large fleet.
//! Here a Release's steps are taken in memory, and only where they end is written.

use std::{collections::BTreeMap, time::Instant};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde_json::{Value, json};
use terrace::{
    hook::{self, Route},
    names,
    settings::Settings,
};

use crate::{
    api::{Cluster, has_condition, is_ready, text},
    manifests::{self, Member},
    player,
    timeline::{Event, Timeline},
};

const MOST_SYNCS: usize = 30;

pub struct Settler<'a> {
    pub cluster: &'a Cluster,
    pub timeline: &'a Timeline,
    /// The Stacks' spec, without its sources.
    pub spec: Value,
}

impl Settler<'_> {
    /// `surroundings` are the member's Namespace and ServiceAccount.
    pub async fn settle(&self, member: &Member, surroundings: &[Value]) -> Result<()> {
        let Member { namespace, stack: name, release } = member;
        let (start, mut related) = (Instant::now(), surroundings.to_vec());
        let mut stack = self.create(namespace, manifests::stack(name, self.spec.clone())).await?;
        let job = as_child(&stack, &sync(&stack, &[], &related)?["children"][0]);
        self.cluster.create(namespace, job.clone()).await?;
        self.timeline.next(Event::Complete, name, start).await?;
        let job = self.get("Job", namespace, text(&job["metadata"]["name"])).await?;
        ensure!(has_condition(&job, "Complete"), "the Job of {name} is not complete");
        related.push(self.get("ConfigMap", namespace, &names::record(name)).await?);
        related.push(self.get("Secret", namespace, &names::outputs_secret(name)).await?);
        stack["status"] = sync(&stack, &[job], &related)?["status"].take();
        self.write_status(&stack).await?;

        related.push(stack);
        let mut release =
            self.create(namespace, manifests::release(release, &manifests::idle_pod(), Some(name))).await?;
        for mut child in come_to_rest(&mut release, &related)? {
            child.as_object_mut().and_then(|fields| fields.remove("status"));
            self.cluster.create(namespace, child).await?;
        }
        self.write_status(&release).await
    }

    async fn create(&self, namespace: &str, mut parent: Value) -> Result<Value> {
        let finalizer =
            format!("metacontroller.io/compositecontroller-terrace-{}", text(&parent["kind"]).to_lowercase());
        parent["metadata"]["finalizers"] = json!([finalizer]);
        self.cluster.create(namespace, parent).await
    }

    async fn get(&self, kind: &str, namespace: &str, name: &str) -> Result<Value> {
        self.cluster.objects(kind, namespace).get(name).await?.with_context(|| format!("there is no {kind} {name}"))
    }

    async fn write_status(&self, parent: &Value) -> Result<()> {
        let (metadata, status) = (&parent["metadata"], &parent["status"]);
        ensure!(is_ready(parent), "{} is not Ready: {status}", metadata["name"]);
        let objects = self.cluster.objects(text(&parent["kind"]), text(&metadata["namespace"]));
        objects.patch_status(text(&metadata["name"]), status.clone()).await
    }
}

/// Gives `parent` the status that it comes to, and returns its children then. Each Deployment is healthy at once.
fn come_to_rest(parent: &mut Value, related: &[Value]) -> Result<Vec<Value>> {
    let mut children = Vec::new();
    for _ in 0..MOST_SYNCS {
        let mut answer = sync(parent, &children, &[related, &children].concat())?;
        let take = |manifest: &Value| {
            let is_same = |child: &&Value| {
                child["kind"] == "ControllerRevision" && child["metadata"]["name"] == manifest["metadata"]["name"]
            };
            // The journal's entries are never updated.
            let mut child = children.iter().find(is_same).cloned().unwrap_or_else(|| as_child(parent, manifest));
            if child["kind"] == "Deployment" {
                child["status"] = player::rolled_out(&json!(0));
            }
            child
        };
        let next: Vec<Value> = answer["children"].as_array().into_iter().flatten().map(take).collect();
        if next == children && answer["status"] == parent["status"] {
            return Ok(children);
        }
        (children, parent["status"]) = (next, answer["status"].take());
    }
    anyhow::bail!("{} never comes to rest", parent["metadata"]["name"])
}

fn sync(parent: &Value, children: &[Value], related: &[Value]) -> Result<Value> {
    let grouped = |objects: &[Value]| {
        let mut groups = BTreeMap::<String, BTreeMap<String, Value>>::new();
        for object in objects {
            let kind = format!("{}.{}", text(&object["kind"]), text(&object["apiVersion"]));
            groups.entry(kind).or_default().insert(text(&object["metadata"]["name"]).into(), object.clone());
        }
        groups
    };
    let request = json!({"parent": parent, "children": grouped(children), "related": grouped(related)}).to_string();
    let answer = hook::answer(Route::Sync, request.as_bytes(), &Settings::default().without_pods(), Timestamp::now())?;
    Ok(serde_json::from_str(&answer.body)?)
}

/// What Metacontroller creates for `manifest`.
fn as_child(parent: &Value, manifest: &Value) -> Value {
    let (mut child, own) = (manifest.clone(), &parent["metadata"]);
    child["metadata"]["labels"]["controller-uid"] = own["uid"].clone();
    child["metadata"]["namespace"] = own["namespace"].clone();
    // Metacontroller compares this as text, and so it must have Go's escapes.
    let applied = child.to_string().replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
    child["metadata"]["annotations"]["metacontroller.k8s.io/last-applied-configuration"] = applied.into();
    let owner = json!({
        "apiVersion": parent["apiVersion"], "kind": parent["kind"], "name": own["name"], "uid": own["uid"],
        "controller": true, "blockOwnerDeletion": true,
    });
    manifests::push(&mut child["metadata"]["ownerReferences"], owner);
    child
}
