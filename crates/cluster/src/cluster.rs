//! Finds the user's cluster as kubectl does, and provides the reads and writes that every module needs.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, anyhow, ensure};
use kube::{
    Api, Client, Config,
    api::{ApiResource, DynamicObject, Patch, PatchParams, PostParams},
    config::KubeConfigOptions,
    core::GroupVersion,
    discovery,
};
use serde_json::Value;
use terrace_core::{api::names, wire::id::Id};
use terrace_runner::{
    pod::cluster::Namespaced,
    release::{self, RealWorld},
};

use crate::{
    kubeconfig,
    refusal::Refusal,
    target::{Kind, Target},
};

/// Flux and Argo CD leave alone the fields of a manager that they do not know.
pub(crate) const FIELD_MANAGER: &str = "terrace-cli";

/// How to reach a cluster. Whatever is left out is found as kubectl finds it.
#[derive(Clone, Debug, Default)]
pub struct Access {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub namespace: Option<String>,
}

/// A connection to a cluster, and the namespace in which names are looked up. It is cheap to clone.
#[derive(Clone)]
pub struct Cluster {
    pub(crate) client: Client,
    pub(crate) namespace: String,
    is_namespace_given: bool,
    /// The kubeconfig's context. A Pod's own identity has none.
    context: Option<String>,
    /// Lead Helm to the same cluster.
    helm_flags: Vec<String>,
}

impl Cluster {
    /// Reads the kubeconfig, or in a Pod that has none, the Pod's own identity. It makes no request yet.
    pub async fn connect(access: &Access) -> anyhow::Result<Self> {
        let options = KubeConfigOptions { context: access.context.clone(), ..KubeConfigOptions::default() };
        let is_chosen = access.kubeconfig.is_some() || access.context.is_some();
        let file = kubeconfig::read(access.kubeconfig.as_deref());
        let context = access.context.clone().or_else(|| file.as_ref().ok()?.current_context.clone());
        let mut config = match file {
            Ok(file) => Config::from_custom_kubeconfig(file, &options).await.context("cannot use the kubeconfig")?,
            Err(error) => match Config::incluster() {
                Ok(config) if !is_chosen => config,
                _ => return Err(Refusal::NoKubeconfig { cause: error.to_string() }.into()),
            },
        };
        config.connect_timeout = Some(Duration::from_secs(10));
        let namespace = access.namespace.clone().unwrap_or_else(|| config.default_namespace.clone());
        ensure!(names::is_dns_label(&namespace), "`{namespace}` is not a legal name for a namespace");
        // Helm runs in another folder.
        let kubeconfig = access.kubeconfig.as_deref().map(std::path::absolute).transpose()?;
        let kubeconfig = kubeconfig.map(|path| format!("--kubeconfig={}", path.display()));
        Ok(Self {
            client: Client::try_from(config).map_err(kubeconfig::unusable)?,
            namespace,
            is_namespace_given: access.namespace.is_some(),
            context,
            helm_flags: [kubeconfig, access.context.as_ref().map(|it| format!("--kube-context={it}"))]
                .into_iter()
                .flatten()
                .collect(),
        })
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    pub fn context(&self) -> Option<&str> {
        self.context.as_deref()
    }

    /// As in kubectl, a manifest's own namespace counts, and one that was given must agree with it.
    pub(crate) fn for_manifest(&self, manifest: &Value) -> anyhow::Result<Self> {
        let namespace = match manifest["metadata"]["namespace"].as_str() {
            None | Some("") => &self.namespace,
            Some(own) => own,
        };
        ensure!(names::is_dns_label(namespace), "metadata.namespace: not a legal name for a namespace");
        ensure!(
            !self.is_namespace_given || namespace == self.namespace,
            "the file is for the namespace {namespace}, not {}",
            self.namespace
        );
        Ok(Self { namespace: namespace.into(), is_namespace_given: true, ..self.clone() })
    }

    /// What a Release's runner would have, with the user's rights. `given` stand in for live Secrets and ConfigMaps.
    pub(crate) fn world(&self, given: Vec<Value>) -> std::io::Result<RealWorld> {
        let access = release::Access { client: self.client.clone(), helm_flags: self.helm_flags.clone() };
        RealWorld::on_laptop(Some(access), &self.namespace, given)
    }

    pub(crate) fn api<K: Namespaced>(&self) -> Api<K> {
        Api::namespaced(self.client.clone(), &self.namespace)
    }

    /// Terrace's own kinds are read untyped, since a spec that the server refuses must still be shown.
    pub(crate) fn parents(&self, kind: Kind) -> Api<DynamicObject> {
        match kind {
            Kind::Environment => Api::all_with(self.client.clone(), &kind.resource()),
            Kind::Stack | Kind::Release | Kind::Proposal | Kind::Repository => {
                Api::namespaced_with(self.client.clone(), &self.namespace, &kind.resource())
            }
        }
    }

    pub(crate) async fn find(&self, target: &Target) -> anyhow::Result<Option<DynamicObject>> {
        let found = self.parents(target.kind).get_opt(&target.name).await;
        found.map_err(plain).with_context(|| format!("cannot read {target}"))
    }

    pub(crate) async fn get(&self, target: &Target) -> anyhow::Result<DynamicObject> {
        let place = if target.kind == Kind::Environment { String::new() } else { format!(" in {}", self.namespace) };
        self.find(target).await?.with_context(|| format!("there is no {target}{place}"))
    }

    /// Asks the API server about the kind of the object `id`.
    pub(crate) async fn discover(&self, id: Id<'_>) -> anyhow::Result<ApiResource> {
        let kind = id.api_version.parse::<GroupVersion>()?.with_kind(id.kind);
        let discovered = discovery::pinned_kind(&self.client, &kind).await.map_err(plain);
        Ok(discovered.with_context(|| format!("cannot find the kind of {id}"))?.0)
    }

    /// Applies a merge patch.
    pub(crate) async fn edit(&self, target: &Target, patch: &Value) -> anyhow::Result<DynamicObject> {
        let edited = self.parents(target.kind).patch(&target.name, &our_patch(), &Patch::Merge(patch)).await;
        edited.map_err(plain).with_context(|| format!("cannot change {target}"))
    }
}

/// The parameters of a create or a replace under our field manager.
pub(crate) fn our_post() -> PostParams {
    PostParams { field_manager: Some(FIELD_MANAGER.into()), ..PostParams::default() }
}

/// The parameters of a patch under our field manager.
pub(crate) fn our_patch() -> PatchParams {
    PatchParams { field_manager: Some(FIELD_MANAGER.into()), ..PatchParams::default() }
}

pub(crate) async fn find<K: Namespaced>(api: &Api<K>, name: &str) -> anyhow::Result<Option<K>> {
    api.get_opt(name).await.map_err(plain).with_context(|| format!("cannot read {} {name}", K::kind(&())))
}

/// The API server's own words, without the client's dump of them.
pub(crate) fn plain(error: kube::Error) -> anyhow::Error {
    match error {
        kube::Error::Api(status) => anyhow!("{}", status.message),
        other => {
            let other = anyhow::Error::from(other);
            anyhow!("no answer from the cluster: {}", other.root_cause())
        }
    }
}
