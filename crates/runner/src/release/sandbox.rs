//! Takes a chart that nobody has reviewed from the container that fetches it to the one that renders it.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Context;
use kube::Client;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use terrace_core::{api::release::tasks::Address, text::json::items};
use tokio::time::timeout;

use super::{
    api::plain_get,
    stand_in::StandIn,
    world::{Fetched, RealWorld},
};
use crate::pod::{PRIVATE_DIR, tree};

/// How long one group of kinds is waited for. An add-on's may be down, and Helm then goes on without it too.
const DISCOVERY_LIMIT: Duration = Duration::from_secs(10);
const SOURCES: &str = "sources";

/// What Helm needs beside the values, where it has no cluster.
#[derive(Deserialize, Serialize)]
pub(crate) struct Exhibit {
    /// The chart's folder or archive, among the sources.
    chart: PathBuf,
    /// What the API server says of its version and its kinds, by the request's path.
    pub discovery: BTreeMap<String, Value>,
    /// The path of each object that `lookup` may find, in their order.
    pub paths: Vec<String>,
}

impl RealWorld {
    pub(crate) fn for_proposal(client: Client, namespace: &str) -> std::io::Result<Self> {
        Ok(Self { is_wary: true, ..Self::in_pod(client, namespace, Path::new(PRIVATE_DIR))? })
    }

    pub(crate) fn commit(&self) -> Option<String> {
        self.fetched.borrow().as_ref()?.commit.clone()
    }

    /// Copies the fetched sources into `shared`. The credentials lie beside them, and stay behind.
    pub(crate) async fn exhibit(&self, objects: &[Value], shared: &Path) -> anyhow::Result<Exhibit> {
        let chart = {
            let fetched = self.fetched.borrow();
            let fetched = fetched.as_ref().context("no chart has been fetched")?;
            let sources = Fetched::sources_in(&fetched.folder.path().canonicalize()?);
            tree::lay_over(&sources, shared, Path::new(SOURCES))?;
            fetched.chart.strip_prefix(&sources)?.to_owned()
        };
        let mut paths = Vec::new();
        for address in objects.iter().map(Address::of) {
            paths.push(format!("{}/{}", self.collection(&address).await?.url_path, address.name));
        }
        Ok(Exhibit { chart, discovery: self.whole_discovery().await?, paths })
    }

    async fn whole_discovery(&self) -> anyhow::Result<BTreeMap<String, Value>> {
        let mut answers = BTreeMap::<String, Value>::new();
        for path in ["/version", "/api", "/api/v1", "/apis"] {
            answers
                .insert(path.into(), self.call(plain_get(path)).await.with_context(|| format!("cannot get {path}"))?);
        }
        let versions = items(&answers["/apis"]["groups"]).flat_map(|group| items(&group["versions"]));
        let paths: Vec<String> =
            versions.filter_map(|it| Some(format!("/apis/{}", it["groupVersion"].as_str()?))).collect();
        for path in paths {
            if let Ok(Ok(answer)) = timeout(DISCOVERY_LIMIT, self.call(plain_get(&path))).await {
                answers.insert(path, answer);
            }
        }
        Ok(answers)
    }

    /// The world of the container that has no token, with the chart that was left in `shared`.
    pub(crate) fn in_sandbox(
        namespace: &str,
        exhibit: &Exhibit,
        shared: &Path,
        server: &StandIn,
    ) -> std::io::Result<Self> {
        let (scratch, folder) = (tempfile::tempdir_in(PRIVATE_DIR)?, tempfile::tempdir_in(PRIVATE_DIR)?);
        let kubeconfig = scratch.path().join("kubeconfig");
        fs::write(&kubeconfig, server.kubeconfig().to_string())?;
        let chart = shared.join(SOURCES).join(&exhibit.chart);
        let fetched = RefCell::new(Some(Fetched { folder, chart, loaded: Vec::new(), commit: None }));
        Ok(Self { stand_in: Some(kubeconfig), fetched, ..Self::new(None, namespace, scratch) })
    }
}
