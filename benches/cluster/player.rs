//! Stands in for the Job and Deployment controllers and for the runner, since one node cannot hold a fleet's Pods.

use std::{collections::BTreeSet, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use serde_json::{Value, json};
use terrace::{
    api::stack::record::{self, Addresses, Inputs, Order, Outcome, Outputs, Purpose, Record, Run, StateIdentity},
    names,
    stack::claim::{self, Admission},
};
use tokio::time::sleep;

use crate::{
    api::{self, Cluster, has_condition, is_ready, text},
    manifests::object,
    timeline::{Event, Timeline},
};

/// Between two steps of a Job. Those of a real one are further apart, which is easier on Metacontroller.
const STEP: Duration = Duration::from_millis(200);

pub struct Player<'a> {
    pub cluster: &'a Cluster,
    pub timeline: &'a Timeline,
}

fn now() -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default()
}

fn place(object: &Value) -> (&str, &str) {
    (text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"]))
}

fn owner(object: &Value) -> &Value {
    &object["metadata"]["ownerReferences"][0]
}

impl Player<'_> {
    /// Plays for as long as `measurement` takes.
    pub async fn beside(&self, measurement: impl Future<Output = Result<()>>) -> Result<()> {
        api::run("controller-manager", &["--controllers=*,-job,-deployment"], "").await?;
        let playing = async {
            let [stacks, releases, environments] = ["Stack", "Release", "Environment"].map(|kind| self.parents(kind));
            tokio::try_join!(self.jobs(), self.deployments(), stacks, releases, environments)?;
            bail!("the watches ended")
        };
        tokio::select! {
            result = playing => result,
            result = measurement => result,
        }
    }

    async fn parents(&self, kind: &str) -> Result<()> {
        let note = async |parent: Value| {
            if is_ready(&parent) {
                self.timeline.note(Event::Ready, place(&parent).1);
            }
        };
        self.cluster.objects(kind, "").watch().for_each(note).await;
        Ok(())
    }

    async fn deployments(&self) -> Result<()> {
        let roll_out = async |deployment: Value| {
            let ((namespace, name), generation) = (place(&deployment), &deployment["metadata"]["generation"]);
            if deployment["metadata"]["annotations"][names::REVISION_ANNOTATION].is_null()
                || deployment["status"]["observedGeneration"] == *generation
            {
                return Ok(());
            }
            self.timeline.note(Event::Rollout, name);
            sleep(STEP).await;
            self.cluster.objects("Deployment", namespace).patch_status(name, rolled_out(generation)).await
        };
        self.cluster.objects("Deployment", "").watch().map(Ok).try_for_each_concurrent(None, roll_out).await
    }

    async fn jobs(&self) -> Result<()> {
        let mut started = BTreeSet::new();
        let starts = |job: &Value| {
            let may_run = job["spec"]["suspend"] != true && !has_condition(job, "Complete");
            std::future::ready(may_run && started.insert(job["metadata"]["uid"].to_string()))
        };
        let jobs = self.cluster.objects("Job", "").watch().filter(starts);
        jobs.map(Ok).try_for_each_concurrent(None, async |job| self.job(&job).await).await
    }

    async fn job(&self, job: &Value) -> Result<()> {
        let ((namespace, name), parent) = (place(job), text(&owner(job)["name"]));
        let order = job["metadata"]["annotations"][names::ORDER_ANNOTATION].as_str();
        let order: Option<Order> = order.map(serde_json::from_str).transpose()?;
        let is_check = order.as_ref().is_some_and(|order| order.purpose == Purpose::Check);
        self.timeline.note(if is_check { Event::Check } else { Event::Job }, parent);

        let jobs = self.cluster.objects("Job", namespace);
        jobs.patch_status(name, json!({"startTime": now(), "active": 1, "ready": 1})).await?;
        sleep(STEP).await;
        match order {
            Some(order) => self.run(job, order).await?,
            None => self.timeline.note(Event::Finish, parent),
        }
        let conditions = ["SuccessCriteriaMet", "Complete"]
            .map(|kind| json!({"type": kind, "status": "True", "lastTransitionTime": now()}));
        let done = json!({"completionTime": now(), "active": 0, "ready": 0, "succeeded": 1, "conditions": conditions});
        jobs.patch_status(name, done).await?;
        self.timeline.note(Event::Complete, parent);
        Ok(())
    }

    /// Writes the record as a run does, through the runner's own decisions, and the outputs.
    async fn run(&self, job: &Value, order: Order) -> Result<()> {
        let ((namespace, name), stack) = (place(job), text(&owner(job)["name"]));
        let stored = self.cluster.objects("ConfigMap", namespace).get(&names::record(stack)).await?;
        let found = stored.as_ref().map(|map| Record::parse(text(&map["data"][record::KEY])));
        let mut record = found.transpose().map_err(anyhow::Error::msg)?.unwrap_or_else(Record::new);
        let (applies, is_first) = (order.purpose != Purpose::Check, stored.is_none());
        let number = name.rsplit('-').next().context("a Job without a number")?.parse()?;
        let stack_uid = text(&owner(job)["uid"]).into();
        let run = Run { number, job: name.into(), stack_uid, order, started_at: now(), ..Run::default() };
        ensure!(claim::claim(&mut record, run) == Admission::Claimed, "Job {name} was started for nothing");

        let in_map = |record: &Record| {
            object("v1", "ConfigMap", &names::record(stack), json!({"data": {record::KEY: json!(record).to_string()}}))
        };
        self.put(namespace, in_map(&record), is_first).await?;
        sleep(STEP).await;
        if applies {
            let state = StateIdentity { serial: number, resources: 2, ..StateIdentity::default() };
            claim::begin_apply(&mut record, &state, Addresses::default());
            self.put(namespace, in_map(&record), false).await?;
            sleep(STEP).await;
            claim::end_apply(&mut record, Some(state), Inputs::default());
            self.put(namespace, outputs(stack, number), is_first).await?;
            record.outputs = Some(Outputs { secrets: vec![names::outputs_secret(stack)], ..Outputs::default() });
        }
        claim::end(&mut record, if applies { Outcome::Applied } else { Outcome::Unchanged }, "", now());
        self.timeline.note(Event::Finish, stack);
        self.put(namespace, in_map(&record), false).await
    }

    async fn put(&self, namespace: &str, manifest: Value, is_new: bool) -> Result<()> {
        if is_new {
            return self.cluster.create(namespace, manifest).await.map(drop);
        }
        self.cluster.objects(text(&manifest["kind"]), namespace).patch(place(&manifest).1, manifest.clone()).await
    }
}

/// The status of a Deployment of one healthy Pod.
pub fn rolled_out(generation: &Value) -> Value {
    json!({"observedGeneration": generation, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1})
}

fn outputs(stack: &str, run: u64) -> Value {
    let index = json!({"version": 1, "outputs": {"value": {"digest": run.to_string()}}});
    let annotations = json!({names::STACK_NAME_ANNOTATION: stack, names::OUTPUTS_ANNOTATION: index.to_string()});
    let data = json!({"value": BASE64_STANDARD.encode(run.to_string())});
    object(
        "v1",
        "Secret",
        &names::outputs_secret(stack),
        json!({"metadata": {"annotations": annotations}, "data": data}),
    )
}
