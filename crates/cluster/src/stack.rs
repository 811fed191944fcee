//! Reads a Stack, and the objects that its runs keep.

use anyhow::{Context, anyhow};
use k8s_openapi::api::core::v1::{ConfigMap, Pod, Secret};
use kube::{ResourceExt, api::DynamicObject};
use serde_json::{Value, json};
use terrace_core::{
    api::{
        names,
        stack::{
            StackSpec, StackStatus,
            record::{self, Phase, Record, Run},
        },
    },
    text::json::from_value,
};
use terrace_runner::{pod::ownership, store::ledger::death};

use crate::{
    cluster::{Cluster, find},
    parent::Parent,
    target::Target,
};

/// A Stack at the moment when it was read. An edit through it never reaches a later Stack of the same name.
#[derive(Clone)]
pub struct Stack {
    pub(crate) cluster: Cluster,
    pub(crate) target: Target,
    pub(crate) object: DynamicObject,
    pub(crate) status: StackStatus,
}

impl Stack {
    pub async fn read(cluster: &Cluster, target: &Target) -> anyhow::Result<Self> {
        Self::of(cluster, target, cluster.get(target).await?)
    }

    pub(crate) fn of(cluster: &Cluster, target: &Target, object: DynamicObject) -> anyhow::Result<Self> {
        let status = from_value::<Option<StackStatus>>(&object.data["status"]).map_err(|error| error.within("status"));
        let status = status.with_context(|| format!("cannot read {target}"))?.unwrap_or_default();
        Ok(Self { cluster: cluster.clone(), target: target.clone(), object, status })
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    pub fn status(&self) -> &StackStatus {
        &self.status
    }

    /// Whether a Repository has made this Stack from one of its folders.
    pub fn is_made_from_folder(&self) -> bool {
        self.object.annotations().contains_key(names::FOLDER_ANNOTATION)
    }

    /// A `terrace` command on this Stack, in backquotes, for a message that a person can paste from.
    pub fn command(&self, verb: &str, rest: &str) -> String {
        let line = format!("terrace {verb} {} -n {} {rest}", self.target.name, self.cluster.namespace);
        format!("`{}`", line.trim_end())
    }

    pub(crate) fn spec(&self) -> anyhow::Result<StackSpec> {
        let spec = from_value(&self.object.data["spec"]).map_err(|error| error.within("spec"));
        spec.with_context(|| format!("cannot read {}", self.target))
    }

    /// `Ready`'s reason and message, as a sentence that explains why something is missing.
    pub(crate) fn excuse(&self) -> String {
        match self.status.conditions.iter().find(|condition| condition.kind == "Ready") {
            Some(ready) => format!("It is {}: {}", ready.reason, ready.message),
            None => "It has no status yet.".into(),
        }
    }

    /// Merges `spec` into its spec.
    pub(crate) async fn edit(&self, spec: Value) -> anyhow::Result<DynamicObject> {
        self.cluster.edit(&self.target, &json!({"metadata": {"uid": self.object.uid()}, "spec": spec})).await
    }

    pub(crate) fn owns(&self, secret: &Secret) -> bool {
        ownership::owns(&self.target.name, secret)
    }

    pub(crate) async fn own_secret(&self, name: &str) -> anyhow::Result<Option<Secret>> {
        Ok(find(&self.cluster.api(), name).await?.filter(|secret| self.owns(secret)))
    }

    /// The record is empty if there is none.
    pub(crate) async fn record(&self) -> anyhow::Result<Record> {
        Ok(self.record_with_uid().await?.0)
    }

    /// The UID is that of its ConfigMap, and empty if there is none.
    pub(crate) async fn record_with_uid(&self) -> anyhow::Result<(Record, String)> {
        let name = names::record(&self.target.name);
        let found = find::<ConfigMap>(&self.cluster.api(), &name).await?;
        let Some(map) = found else { return Ok((Record::new(), String::new())) };
        let text = map.data.unwrap_or_default().remove(record::KEY).unwrap_or_default();
        let record = Record::parse(&text).map_err(|cause| anyhow!("ConfigMap {name} is not a record: {cause}"))?;
        Ok((record, map.metadata.uid.unwrap_or_default()))
    }

    /// Whether a person is wanted for its plan: it is held, or it would undo drift that was only reported.
    pub fn has_plan_to_approve(&self) -> bool {
        Parent::of(&self.object).has_plan_to_approve()
    }

    /// What an earlier apply may have left, which whoever approves should know. Each is in sentences.
    pub fn remains(&self) -> Vec<String> {
        let StackStatus { failed_apply, untracked, .. } = &self.status;
        let failed = failed_apply.iter().map(|it| format!("The last apply (Job {}) failed. {}", it.job, it.message));
        let untracked = (!untracked.is_empty()).then(|| untracked.join(", "));
        let untracked = untracked
            .map(|list| format!("An apply crashed or failed, and these may exist without being in the state: {list}."));
        failed.chain(untracked).collect()
    }

    /// Whether the Pod of that name is some Stack's run, and may still be running.
    pub(crate) async fn is_live_run(&self, pod: &str) -> anyhow::Result<bool> {
        if !names::is_object_name(pod) {
            return Ok(false);
        }
        match find::<Pod>(&self.cluster.api(), pod).await? {
            Some(pod) if pod.labels().contains_key(names::STACK_LABEL) => Ok(death(&pod)?.is_none()),
            _ => Ok(false),
        }
    }

    /// The active run, if it is alive and past its plan.
    pub(crate) async fn applying_run<'a>(&self, record: &'a Record) -> anyhow::Result<Option<&'a Run>> {
        match &record.active {
            Some(run) if run.phase != Phase::Planning && self.is_live_run(&run.pod).await? => Ok(Some(run)),
            _ => Ok(None),
        }
    }
}
