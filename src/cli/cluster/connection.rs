//! The user's cluster, found as kubectl finds it.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, anyhow};
use clap::Args;
use kube::{
    Api, Client, Config,
    api::{DynamicObject, Patch, PatchParams},
    config::KubeConfigOptions,
};
use serde_json::Value;

use super::{
    kubeconfig,
    target::{Kind, Target},
};

/// Flux and Argo CD leave alone the fields of a manager that they do not know.
pub const FIELD_MANAGER: &str = "terrace-cli";

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub struct ConnectionArgs {
    /// The namespace. The default is the context's.
    #[arg(short, long, global = true)]
    pub namespace: Option<String>,
    /// The kubeconfig's context. The default is the current one.
    #[arg(long, global = true)]
    context: Option<String>,
    /// The kubeconfig. The default is KUBECONFIG, or else ~/.kube/config.
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
}

pub struct Connection {
    pub client: Client,
    pub namespace: String,
    is_namespace_given: bool,
}

impl Connection {
    pub async fn open(arguments: &ConnectionArgs) -> anyhow::Result<Self> {
        let options = KubeConfigOptions { context: arguments.context.clone(), ..KubeConfigOptions::default() };
        let file = kubeconfig::read(arguments.kubeconfig.as_deref());
        let is_chosen = arguments.kubeconfig.is_some() || arguments.context.is_some();
        let mut config = match file {
            Ok(file) => Config::from_custom_kubeconfig(file, &options).await.context("cannot use the kubeconfig")?,
            Err(error) => Config::incluster()
                .ok()
                .filter(|_| !is_chosen)
                .ok_or_else(|| anyhow!("cannot read the kubeconfig: {error}. Set KUBECONFIG or --kubeconfig"))?,
        };
        config.connect_timeout = Some(Duration::from_secs(10));
        let namespace = arguments.namespace.clone().unwrap_or_else(|| config.default_namespace.clone());
        anyhow::ensure!(
            terrace_core::api::names::is_dns_label(&namespace),
            "`{namespace}` is not a legal name for a namespace"
        );
        Ok(Self {
            client: Client::try_from(config).map_err(kubeconfig::unusable)?,
            namespace,
            is_namespace_given: arguments.namespace.is_some(),
        })
    }

    /// As in kubectl, a manifest's own namespace counts, and `-n` must agree with it.
    pub fn for_manifest(&self, manifest: &Value) -> anyhow::Result<Self> {
        let namespace =
            manifest["metadata"]["namespace"].as_str().filter(|own| !own.is_empty()).unwrap_or(&self.namespace);
        anyhow::ensure!(
            terrace_core::api::names::is_dns_label(namespace),
            "metadata.namespace: not a legal name for a namespace"
        );
        anyhow::ensure!(
            !self.is_namespace_given || namespace == self.namespace,
            "the file is for the namespace {namespace}, not {}",
            self.namespace
        );
        Ok(Self { client: self.client.clone(), namespace: namespace.into(), is_namespace_given: true })
    }

    /// Untyped, since a spec that the hook refuses must still be shown.
    pub fn parents(&self, kind: Kind) -> Api<DynamicObject> {
        match kind {
            Kind::Environment => Api::all_with(self.client.clone(), &kind.resource()),
            _ => Api::namespaced_with(self.client.clone(), &self.namespace, &kind.resource()),
        }
    }

    pub async fn get(&self, target: &Target) -> anyhow::Result<DynamicObject> {
        let found = self.parents(target.kind).get_opt(&target.name).await.map_err(plain);
        let place = if target.kind == Kind::Environment { String::new() } else { format!(" in {}", self.namespace) };
        found.with_context(|| format!("cannot read {target}"))?.with_context(|| format!("there is no {target}{place}"))
    }

    /// Applies a merge patch.
    pub async fn edit(&self, target: &Target, patch: &Value) -> anyhow::Result<DynamicObject> {
        let parameters = PatchParams { field_manager: Some(FIELD_MANAGER.into()), ..PatchParams::default() };
        let edited = self.parents(target.kind).patch(&target.name, &parameters, &Patch::Merge(patch)).await;
        edited.map_err(plain).with_context(|| format!("cannot change {target}"))
    }
}

/// The API server's own words, without the client's dump of them.
pub fn plain(error: kube::Error) -> anyhow::Error {
    match error {
        kube::Error::Api(status) => anyhow!("{}", status.message),
        other => {
            let other = anyhow::Error::from(other);
            anyhow!("no answer from the cluster: {}", other.root_cause())
        }
    }
}
