//! Keeps a copy of what the watches report, and starts them all again after any failure.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use anyhow::{Context, anyhow};
use futures_util::{StreamExt, stream::select_all};
use jiff::Timestamp;
use kube::{
    ResourceExt,
    api::DynamicObject,
    runtime::watcher::{self, Config},
};
use serde::Serialize;
use tokio::time::{sleep, timeout};

use super::{
    facts::Facts,
    item::Key,
    reach::{Reach, Source},
};
use crate::{
    cluster::{Cluster, plain},
    objects::events::Event,
    tails::PAUSE,
    target::Kind,
};

/// A connection that dies in silence ends no watch, so the cluster is asked this often whether it is there.
const HEARTBEAT: Duration = Duration::from_secs(3);
/// A watch is renewed this often, from where it was. One whose own connection has died is so replaced soon.
const WATCH_SECONDS: u32 = 10;
const ANSWER_LIMIT: Duration = Duration::from_secs(10);
/// How often a refusal is put to the test. Rights are granted, and an API server that is starting refuses everyone.
const SECOND_LOOK: Duration = Duration::from_secs(15);

/// How much of the cluster is seen.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Coverage {
    pub connection: Connection,
    /// The name that the cluster knows the user by, if it tells.
    pub user: Option<String>,
    /// The namespaces that are watched. With none, all are.
    pub namespaces: Vec<String>,
    /// What cannot be seen, each in a sentence.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(tag = "state", rename_all = "lowercase")]
pub enum Connection {
    /// The first lists are still being read.
    #[default]
    Starting,
    Live,
    /// It is tried again until it answers.
    Lost {
        cause: String,
        since: Timestamp,
    },
}

#[derive(Default)]
pub(super) struct Mirror {
    /// It is 0 until the first lists are whole.
    pub(super) version: u64,
    pub(super) coverage: Coverage,
    pub(super) objects: BTreeMap<Key, Facts>,
    /// By the Event's own UID.
    pub(super) sync_errors: HashMap<String, Event>,
}

impl Mirror {
    fn take(&mut self, source: &Source, object: &DynamicObject, is_gone: bool) {
        self.version += 1;
        let Some(kind) = source.kind else {
            let uid = object.uid().unwrap_or_default();
            if is_gone {
                self.sync_errors.remove(&uid);
            } else {
                self.sync_errors.insert(uid, Event::read(object));
            }
            return;
        };
        let (mut facts, namespaces) = (Facts::of(kind, object), &self.coverage.namespaces);
        if let Some(earlier) = self.objects.get(&facts.item.key) {
            facts.follow(earlier, Timestamp::now());
        }
        let is_elsewhere =
            kind == Kind::Environment && !namespaces.is_empty() && !namespaces.contains(&facts.item.namespace);
        if is_gone || is_elsewhere {
            self.objects.remove(&facts.item.key);
        } else {
            self.objects.insert(facts.item.key.clone(), facts);
        }
    }
}

pub(super) async fn keep(cluster: Cluster, chosen: Vec<String>, shared: Arc<Mutex<Mirror>>) {
    loop {
        if let Err(error) = watch_within_reach(&cluster, &chosen, &shared).await {
            let connection = &mut shared.lock().unwrap_or_else(PoisonError::into_inner).coverage.connection;
            let since = if let Connection::Lost { since, .. } = connection { *since } else { Timestamp::now() };
            *connection = Connection::Lost { cause: format!("{error:#}"), since };
        }
        sleep(PAUSE).await;
    }
}

/// Returns when the watches must start again.
async fn watch_within_reach(cluster: &Cluster, chosen: &[String], shared: &Mutex<Mirror>) -> anyhow::Result<()> {
    let reach = in_time(Reach::find(cluster, chosen)).await?;
    let user = in_time(cluster.user()).await.ok();
    let (namespaces, notes) = (reach.namespaces.clone(), reach.notes.clone());
    let coverage = Coverage { connection: Connection::Live, user, namespaces, notes };
    tokio::select! {
        ended = watch(cluster, &reach.sources, coverage, shared) => ended,
        lost = heartbeat(cluster) => lost,
        changed = other_reach(cluster, chosen, &reach) => changed,
    }
}

/// The old copy stays in place until every list is whole, so nothing seems to vanish for a moment.
async fn watch(
    cluster: &Cluster,
    sources: &[Source],
    coverage: Coverage,
    shared: &Mutex<Mirror>,
) -> anyhow::Result<()> {
    let mut events = select_all(sources.iter().map(|source| {
        let config =
            if source.kind.is_some() { Config::default() } else { Config::default().fields("reason=SyncError") };
        watcher::watcher(source.api(cluster), config.timeout(WATCH_SECONDS)).map(move |event| (source, event)).boxed()
    }));
    let (mut fresh, mut unlisted) = (Mirror { coverage, ..Mirror::default() }, sources.len());
    while unlisted > 0 {
        match events.next().await.context("a watch has ended")? {
            (_, Ok(watcher::Event::Init)) => {}
            (_, Ok(watcher::Event::InitDone)) => unlisted -= 1,
            (source, Ok(watcher::Event::InitApply(it) | watcher::Event::Apply(it))) => fresh.take(source, &it, false),
            (source, Ok(watcher::Event::Delete(it))) => fresh.take(source, &it, true),
            (_, Err(error)) => return restart_after(error),
        }
    }
    let lock = || shared.lock().unwrap_or_else(PoisonError::into_inner);
    fresh.version = lock().version + 1;
    *lock() = fresh;

    while let Some((source, event)) = events.next().await {
        match event {
            Ok(watcher::Event::Apply(object)) => lock().take(source, &object, false),
            Ok(watcher::Event::Delete(object)) => lock().take(source, &object, true),
            // A new list would not say what has gone meanwhile.
            Ok(_) => return Ok(()),
            Err(error) => return restart_after(error),
        }
    }
    // With nothing to watch, only new rights end the wait.
    std::future::pending().await
}

/// A watch that has merely fallen behind is no loss of the cluster.
fn restart_after(error: watcher::Error) -> anyhow::Result<()> {
    use watcher::Error::{InitialListFailed, WatchError, WatchFailed, WatchStartFailed};
    match error {
        WatchError(status) if status.code == 410 => Ok(()),
        InitialListFailed(error) | WatchStartFailed(error) | WatchFailed(error) => Err(plain(error)),
        other => Err(anyhow!("{other}")),
    }
}

async fn heartbeat(cluster: &Cluster) -> anyhow::Result<()> {
    loop {
        sleep(HEARTBEAT).await;
        in_time(async { cluster.client.list_core_api_versions().await.map_err(plain) }).await?;
    }
}

async fn other_reach(cluster: &Cluster, chosen: &[String], reach: &Reach) -> anyhow::Result<()> {
    let was_refused = !reach.notes.is_empty() || reach.namespaces != chosen;
    loop {
        sleep(SECOND_LOOK).await;
        if was_refused && in_time(Reach::find(cluster, chosen)).await? != *reach {
            return Ok(());
        }
    }
}

async fn in_time<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    timeout(ANSWER_LIMIT, work).await.ok().context("no answer from the cluster within 10 seconds")?
}
