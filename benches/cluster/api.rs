//! The test cluster's API, in plain JSON.

use std::{path::PathBuf, pin::pin, process::Stdio, time::Duration};

use anyhow::{Context, Result, ensure};
use futures_util::{Stream, StreamExt, TryStreamExt};
use kube::{
    Api, Client, Config,
    api::{ApiResource, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams, PostParams},
    config::{KubeConfigOptions, Kubeconfig},
    runtime::{WatchStreamExt, watcher},
};
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, process::Command, time::timeout};

pub const PATIENCE: Duration = Duration::from_mins(10);

#[derive(Clone)]
pub struct Cluster(Client);

/// The objects of one kind in one namespace, or in all.
pub struct Objects(Api<DynamicObject>);

pub fn cluster_file(name: &str) -> Result<PathBuf> {
    let folder = std::env::var_os("CLUSTER_DIR").context("this runs only in the test cluster")?;
    Ok(PathBuf::from(folder).join(name))
}

impl Cluster {
    pub async fn connect() -> Result<Self> {
        let kubeconfig = Kubeconfig::read_from(cluster_file("admin.conf")?)?;
        Ok(Self(Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?.try_into()?))
    }

    /// `namespace` is empty for all.
    pub fn objects(&self, kind: &str, namespace: &str) -> Objects {
        let (group, version) = match kind {
            "Stack" | "Release" | "Environment" | "Repository" => ("terrace.dev", "v1alpha1"),
            "Job" => ("batch", "v1"),
            "Deployment" | "ControllerRevision" => ("apps", "v1"),
            _ => ("", "v1"),
        };
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
        Objects(match namespace {
            "" => Api::all_with(self.0.clone(), &resource),
            _ => Api::namespaced_with(self.0.clone(), namespace, &resource),
        })
    }

    pub async fn create(&self, namespace: &str, manifest: Value) -> Result<Value> {
        let objects = self.objects(text(&manifest["kind"]), namespace);
        Ok(json!(objects.0.create(&PostParams::default(), &serde_json::from_value(manifest)?).await?))
    }
}

impl Objects {
    pub async fn get(&self, name: &str) -> Result<Option<Value>> {
        Ok(self.0.get_opt(name).await?.map(|object| json!(object)))
    }

    pub async fn patch(&self, name: &str, patch: Value) -> Result<()> {
        self.0.patch(name, &PatchParams::default(), &Patch::Merge(patch)).await?;
        Ok(())
    }

    pub async fn patch_status(&self, name: &str, status: Value) -> Result<()> {
        self.0.patch_status(name, &PatchParams::default(), &Patch::Merge(json!({"status": status}))).await?;
        Ok(())
    }

    pub async fn list(&self) -> Result<Vec<Value>> {
        Ok(self.0.list(&ListParams::default()).await?.into_iter().map(|object| json!(object)).collect())
    }

    /// Each object as it is, and then at each change.
    pub fn watch(&self) -> impl Stream<Item = Value> + use<> {
        self.watch_with(watcher::Config::default())
    }

    fn watch_with(&self, config: watcher::Config) -> impl Stream<Item = Value> + use<> {
        let objects = watcher(self.0.clone(), config).default_backoff().applied_objects().map_ok(|it| json!(it));
        objects.filter_map(async |seen| seen.inspect_err(|error| eprintln!("A watch starts again: {error}")).ok())
    }

    pub async fn until(&self, name: &str, holds: impl Fn(&Value) -> bool) -> Result<Value> {
        let versions = self.watch_with(watcher::Config::default().fields(&format!("metadata.name={name}")));
        let mut matching = pin!(versions.filter(|object| std::future::ready(holds(object))));
        timeout(PATIENCE, matching.next()).await.ok().flatten().with_context(|| format!("gave up waiting for {name}"))
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn has_condition(object: &Value, kind: &str) -> bool {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.any(|condition| condition["type"] == kind && condition["status"] == "True")
}

pub fn is_ready(parent: &Value) -> bool {
    has_condition(parent, "Ready") && parent["status"]["observedGeneration"] == parent["metadata"]["generation"]
}

/// Runs a program, and returns its output.
pub async fn run(program: &str, arguments: &[&str], input: &str) -> Result<String> {
    let mut child = Command::new(program).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    child.stdin.take().context("no pipe")?.write_all(input.as_bytes()).await?;
    let output = child.wait_with_output().await?;
    ensure!(output.status.success(), "{program} {arguments:?} failed");
    Ok(String::from_utf8(output.stdout)?)
}
