//! Reads and writes the ledger's ConfigMaps.

use std::collections::BTreeMap;

use anyhow::{Context, anyhow};
use futures_util::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api, Client, ResourceExt,
    api::{ObjectMeta, PostParams},
};
use tokio::{sync::Semaphore, time::timeout};

use super::API_TIMEOUT;
use crate::decide::{
    ledger::{PAGES, Page, config_map_name},
    machine::{Stored, Written},
};

const KEY: &str = "ledger.json";
/// A start touches every page, which should not open a connection for each.
const REQUESTS_AT_ONCE: usize = 8;

pub(super) struct Store {
    api: Api<ConfigMap>,
    turns: Semaphore,
}

impl Store {
    pub(super) fn new(client: Client, namespace: &str) -> Self {
        Self { api: Api::namespaced(client, namespace), turns: Semaphore::new(REQUESTS_AT_ONCE) }
    }

    /// The pages that exist, by their numbers.
    pub(super) async fn load(&self) -> anyhow::Result<BTreeMap<usize, Stored>> {
        let reads = stream::iter(0..PAGES).map(async |page| {
            let stored = timeout(API_TIMEOUT, self.read(page)).await.context("the API server did not answer")??;
            anyhow::Ok(stored.map(|stored| (page, stored)))
        });
        let pages: Vec<_> = reads.buffered(REQUESTS_AT_ONCE).try_collect().await?;
        Ok(pages.into_iter().flatten().collect())
    }

    async fn read(&self, page: usize) -> anyhow::Result<Option<Stored>> {
        let name = config_map_name(page);
        let failure = || format!("cannot read the ledger's ConfigMap {name}");
        let Some(found) = self.api.get_opt(&name).await.with_context(failure)? else { return Ok(None) };
        let text = found.data.as_ref().and_then(|data| data.get(KEY)).map_or("", String::as_str);
        let page = Page::read(text).map_err(|cause| anyhow!(cause)).with_context(failure)?;
        Ok(Some(Stored { page, version: found.resource_version().unwrap_or_default() }))
    }

    pub(super) async fn write(&self, page: usize, text: String, version: Option<String>) -> Written {
        let _turn = self.turns.acquire().await;
        let cause = match timeout(API_TIMEOUT, self.try_write(page, text, version)).await {
            Ok(Ok(written)) => return written,
            Ok(Err(error)) => format!("{error:#}"),
            Err(_) => "the API server did not answer".into(),
        };
        tracing::warn!(config_map = config_map_name(page), cause, "cannot write the ledger, so messages wait");
        Written::Failed
    }

    async fn try_write(&self, page: usize, text: String, version: Option<String>) -> anyhow::Result<Written> {
        let (name, exists) = (config_map_name(page), version.is_some());
        let config_map = ConfigMap {
            metadata: ObjectMeta {
                name: Some(name.clone()),
                resource_version: version,
                // It has no label of an installation's, by which a GitOps tool would prune it.
                labels: Some([("terrace.dev/ledger".into(), "notifier".into())].into()),
                ..ObjectMeta::default()
            },
            data: Some([(KEY.into(), text)].into()),
            ..ConfigMap::default()
        };
        let result = if exists {
            self.api.replace(&name, &PostParams::default(), &config_map).await
        } else {
            self.api.create(&PostParams::default(), &config_map).await
        };
        match result {
            Ok(written) => Ok(Written::Done(written.resource_version().unwrap_or_default())),
            Err(kube::Error::Api(status)) if status.code == 409 || (exists && status.code == 404) => {
                Ok(Written::Conflict(self.read(page).await?))
            }
            Err(kube::Error::Api(status)) => Err(anyhow!(status.message)),
            Err(error) => Err(error.into()),
        }
    }
}
