//! Reads a Release's journal.

use std::collections::BTreeMap;

use anyhow::Context;
use k8s_openapi::api::apps::v1::ControllerRevision;
use kube::{
    ResourceExt,
    api::{DynamicObject, ListParams},
};
use terrace_core::{
    api::{
        names,
        release::journal::{Entry, Revision, State},
    },
    text::json,
};

use crate::cluster::{Cluster, plain};

#[derive(Default)]
pub(crate) struct Journal {
    /// That of the highest entry, or the default if there is none.
    pub state: State,
    /// The packed content of the entries that have any, by their numbers.
    pub contents: BTreeMap<u64, String>,
}

impl Journal {
    pub(crate) async fn of(cluster: &Cluster, release: &DynamicObject) -> anyhow::Result<Self> {
        Self::among(cluster, &format!("controller-uid={}", release.uid().unwrap_or_default())).await
    }

    /// The latest that any Release of this name has written, whether or not that still exists.
    pub(crate) async fn latest(cluster: &Cluster, name: &str) -> anyhow::Result<Self> {
        Self::among(cluster, &format!("{}={}", names::JOURNAL_LABEL, names::label_value(name))).await
    }

    /// The revisions whose manifests are still there, newest first. A runner pins them, or else an entry holds them.
    pub(crate) fn kept(&self) -> Vec<&Revision> {
        let State { target, failure, serving, current, runner, .. } = &self.state;
        let past = runner.iter().flat_map(|runner| runner.past.iter().chain(&runner.latest));
        let in_play = target.iter().map(|it| &it.revision).chain(failure.iter().map(|it| &it.revision));
        let known = in_play.chain(serving).chain(current).chain(past);
        let kept = known.filter(|it| it.pin().is_some() || self.contents.contains_key(&it.entry));
        kept.map(|it| (it.number, it)).collect::<BTreeMap<_, _>>().into_values().rev().collect()
    }

    /// The revision that has failed and is held, whose prerequisites or objects may be live in part.
    pub(crate) fn failed(&self) -> Option<&Revision> {
        self.state.target.as_ref().filter(|target| target.failed).map(|target| &target.revision)
    }

    /// The healthy revisions that are worth going back to, newest first. Only a runner keeps any.
    ///
    /// After a failure, the one that still serves is among them. One that a person has just left is not.
    pub(crate) fn ways_back(&self) -> impl Iterator<Item = &Revision> {
        let State { serving, failure, runner, .. } = &self.state;
        let present = self.failed().or(serving.as_ref()).and_then(Revision::pin);
        let rejected = failure.as_ref().and_then(|failure| failure.revision.pin());
        let past = runner.iter().flat_map(|runner| &runner.past);
        past.filter(move |it| present.is_some() && it.pin() != present && it.pin() != rejected)
    }

    async fn among(cluster: &Cluster, selector: &str) -> anyhow::Result<Self> {
        let listed = cluster.api::<ControllerRevision>().list(&ListParams::default().labels(selector)).await;
        let mut entries = listed.map_err(plain).context("cannot read the Release's journal")?.items;
        entries.sort_by_key(|entry| entry.revision);
        let mut journal = Self::default();
        for stored in entries {
            let data =
                stored.data.as_ref().map(|data| &data.0).with_context(|| format!("{} is empty", stored.name_any()))?;
            let entry: Entry = json::from_value(data)
                .with_context(|| format!("cannot read ControllerRevision {}", stored.name_any()))?;
            journal.contents.extend(entry.content.map(|content| (stored.revision.unsigned_abs(), content)));
            journal.state = entry.state;
        }
        Ok(journal)
    }
}
