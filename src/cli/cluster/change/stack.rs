//! A Stack as it was read, and the objects that its runs keep.

use std::fmt::Debug;

use anyhow::{Context, anyhow};
use k8s_openapi::{
    NamespaceResourceScope,
    api::core::v1::{ConfigMap, Pod, Secret},
};
use kube::{
    Api, Resource, ResourceExt,
    api::{DynamicObject, PostParams},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use terrace_core::{
    api::{
        names,
        stack::{
            StackSpec, StackStatus,
            record::{self, Record},
        },
    },
    text::json::from_value,
};
use terrace_runner::store::ledger::death;

use crate::cli::cluster::{
    Connection,
    connection::{FIELD_MANAGER, plain},
    target::{Kind, Target},
};

/// Reads `NAME` or `stack/NAME`.
pub fn name(text: &str) -> Result<Target, String> {
    let target: Target = text.parse()?;
    (target.kind == Kind::Stack).then_some(target).ok_or("this command is for Stacks: give NAME or stack/NAME".into())
}

pub fn as_cli() -> PostParams {
    PostParams { field_manager: Some(FIELD_MANAGER.into()), ..PostParams::default() }
}

pub async fn find<K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug>(
    api: &Api<K>,
    name: &str,
) -> anyhow::Result<Option<K>> {
    api.get_opt(name).await.map_err(plain).with_context(|| format!("cannot read {} {name}", K::kind(&())))
}

pub struct Stack<'a> {
    pub cluster: &'a Connection,
    pub target: &'a Target,
    pub object: DynamicObject,
    pub status: StackStatus,
}

impl<'a> Stack<'a> {
    pub async fn read(cluster: &'a Connection, target: &'a Target) -> anyhow::Result<Self> {
        Self::of(cluster, target, cluster.get(target).await?)
    }

    pub fn of(cluster: &'a Connection, target: &'a Target, object: DynamicObject) -> anyhow::Result<Self> {
        let status = from_value::<Option<StackStatus>>(&object.data["status"]).map_err(|error| error.within("status"));
        let status = status.with_context(|| format!("cannot read {target}"))?.unwrap_or_default();
        Ok(Self { cluster, target, object, status })
    }

    pub fn spec(&self) -> anyhow::Result<StackSpec> {
        let spec = from_value(&self.object.data["spec"]).map_err(|error| error.within("spec"));
        spec.with_context(|| format!("cannot read {}", self.target))
    }

    pub fn is_deleted(&self) -> bool {
        self.object.metadata.deletion_timestamp.is_some()
    }

    /// `Ready`'s reason and message.
    pub fn standing(&self) -> String {
        let ready = self.status.conditions.iter().find(|condition| condition.kind == "Ready");
        ready.map_or("It has no status yet.".into(), |ready| format!("It is {}: {}", ready.reason, ready.message))
    }

    /// A command on this Stack, to paste.
    pub fn command(&self, verb: &str, rest: &str) -> String {
        let line = format!("terrace {verb} {} -n {} {rest}", self.target.name, self.cluster.namespace);
        format!("`{}`", line.trim_end())
    }

    /// Merges `spec` into this very Stack, and not into a later one of its name.
    pub async fn edit(&self, spec: Value) -> anyhow::Result<DynamicObject> {
        self.cluster.edit(self.target, &json!({"metadata": {"uid": self.object.uid()}, "spec": spec})).await
    }

    pub fn api<K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>>(&self) -> Api<K> {
        Api::namespaced(self.cluster.client.clone(), &self.cluster.namespace)
    }

    pub fn owns(&self, secret: &Secret) -> bool {
        secret.annotations().get(names::STACK_NAME_ANNOTATION) == Some(&self.target.name)
    }

    pub async fn own_secret(&self, name: &str) -> anyhow::Result<Option<Secret>> {
        Ok(find(&self.api(), name).await?.filter(|secret| self.owns(secret)))
    }

    /// Empty if there is none.
    pub async fn record(&self) -> anyhow::Result<Record> {
        let name = names::record(&self.target.name);
        let Some(map) = find::<ConfigMap>(&self.api(), &name).await? else { return Ok(Record::new()) };
        let text = map.data.as_ref().and_then(|data| data.get(record::KEY)).map_or("", String::as_str);
        Record::parse(text).map_err(|cause| anyhow!("ConfigMap {name} is not a record: {cause}"))
    }

    /// The Pod of that name, if it is a Stack's and may still be running.
    pub async fn live_run(&self, pod: &str) -> anyhow::Result<Option<Pod>> {
        let found = if names::is_object_name(pod) { find::<Pod>(&self.api(), pod).await? } else { None };
        let Some(pod) = found.filter(|pod| pod.labels().contains_key(names::STACK_LABEL)) else { return Ok(None) };
        Ok(death(&pod)?.is_none().then_some(pod))
    }
}
