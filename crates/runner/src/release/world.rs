//! Holds what the real world is made of for a Release's runner, in a Pod or on a laptop.

use std::{
    cell::RefCell,
    path::{Path, PathBuf},
};

use kube::Client;
use serde_json::Value;
use tempfile::TempDir;

use super::discovery::Discovery;
use crate::{
    inputs::no_proxy,
    pod::{secrets::Secrets, shell::Environment, stop::Stop},
};

/// How a command on a laptop reaches the cluster.
#[derive(Clone)]
pub struct Access {
    pub client: Client,
    /// Lead Helm to the same cluster.
    pub helm_flags: Vec<String>,
}

pub struct RealWorld {
    /// There is none for `terrace render`.
    pub(super) access: Option<Access>,
    pub(super) namespace: String,
    /// Secrets and ConfigMaps from the user's files, which stand in for the live ones.
    pub(super) given: Vec<Value>,
    /// A runner waits out an outage and keeps a log. A command fails at once, and its output is its own.
    pub(super) is_in_pod: bool,
    /// Whether nobody has reviewed the chart, which then must not lead Helm to any file outside its sources.
    pub(super) is_wary: bool,
    /// A kubeconfig that leads Helm to a stand-in for the API server, where there is no `access`.
    pub(super) stand_in: Option<PathBuf>,
    pub(super) discovery: Discovery,
    pub(super) secrets: Secrets,
    pub(super) stop: Stop,
    pub(super) environment: Environment,
    pub(super) scratch: TempDir,
    pub(super) fetched: RefCell<Option<Fetched>>,
}

/// The chart that was last fetched.
pub(super) struct Fetched {
    pub folder: TempDir,
    /// Its folder or its archive.
    pub chart: PathBuf,
    /// As [`terrace_core::deploy::Helm::loaded`] gives them.
    pub loaded: Vec<String>,
    /// That of the first Git source.
    pub commit: Option<String>,
}

impl Fetched {
    /// Where the sources are laid over one another.
    pub(super) fn sources_in(folder: &Path) -> PathBuf {
        folder.join("sources")
    }
}

impl RealWorld {
    pub fn on_laptop(access: Option<Access>, namespace: &str, given: Vec<Value>) -> std::io::Result<Self> {
        let mut environment = Environment::new();
        // Helm runs in another folder, where a relative path would lead elsewhere.
        if let Some(list) = std::env::var_os("KUBECONFIG") {
            let paths = std::env::split_paths(&list).filter_map(|path| std::path::absolute(path).ok());
            environment
                .extend(std::env::join_paths(paths).map(|list| ("KUBECONFIG".into(), list.to_string_lossy().into())));
        }
        Ok(Self { given, environment, ..Self::new(access, namespace, tempfile::tempdir()?) })
    }

    pub(super) fn in_pod(client: Client, namespace: &str, private: &Path) -> std::io::Result<Self> {
        let mut environment = no_proxy::environment(|name| std::env::var(name).ok());
        // Helm is there if another image has brought it.
        environment.push(("PATH".into(), format!("/terrace/bin:{}", std::env::var("PATH").unwrap_or_default())));
        let access = Access { client, helm_flags: Vec::new() };
        Ok(Self { is_in_pod: true, environment, ..Self::new(Some(access), namespace, tempfile::tempdir_in(private)?) })
    }

    pub(super) fn new(access: Option<Access>, namespace: &str, scratch: TempDir) -> Self {
        Self {
            access,
            namespace: namespace.into(),
            given: Vec::new(),
            is_in_pod: false,
            is_wary: false,
            stand_in: None,
            discovery: Discovery::default(),
            secrets: Secrets::default(),
            stop: Stop::never(),
            environment: Environment::new(),
            scratch,
            fetched: RefCell::default(),
        }
    }
}
