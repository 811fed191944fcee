//! Keeps the record in its ConfigMap, by compare-and-swap.

use std::time::Duration;

use anyhow::{Context, anyhow};
use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::{ResourceExt, api::PostParams};
use serde_json::{Value, json};
use terrace_core::{
    api::{
        names,
        stack::record::{self, Habits, Record},
    },
    job::{self, runner_pod::CONTAINER},
    stack::run::{RecordVersion, StoredRecord, claim},
    text::json,
    wire::observed::Object,
};

use crate::pod::{
    Run,
    cluster::{is_race, patiently, plain},
    ownership,
};

/// A Pod that is deleted by force leaves the API at once, and its node a moment later.
const FORCED_DELETION_LAG: Duration = Duration::from_secs(5);

pub(crate) struct Ledger<'a> {
    run: &'a Run,
    /// The ConfigMap as it was last read or written.
    stored: Option<ConfigMap>,
}

impl<'a> Ledger<'a> {
    pub(crate) fn new(run: &'a Run) -> Self {
        Self { run, stored: None }
    }

    pub(crate) async fn read(&mut self) -> anyhow::Result<Option<StoredRecord>> {
        let name = names::record(&self.run.assignment.stack);
        let Some(map) = self.run.cluster.get::<ConfigMap>(&name).await? else {
            self.stored = None;
            return Ok(None);
        };
        let record =
            Record::parse(text_of(&map)).map_err(|cause| anyhow!("ConfigMap {name} is not a record: {cause}"))?;
        let confirmed = map.annotations().get(names::CONFIRMED_ANNOTATION).cloned();
        Ok(Some(StoredRecord { record, version: version_of(self.stored.insert(map)), confirmed }))
    }

    /// Returns nothing if the ConfigMap is not at the version `over`, or exists although there is no such version.
    pub(crate) async fn write(
        &mut self,
        record: &Record,
        over: Option<RecordVersion>,
    ) -> anyhow::Result<Option<RecordVersion>> {
        if self.stored.as_ref().map(version_of) != over {
            return Ok(None);
        }
        let (api, options, map) = (self.run.cluster.api::<ConfigMap>(), PostParams::default(), self.render(record)?);
        let write = patiently(async || match self.stored {
            Some(_) => api.replace(&map.name_any(), &options, &map).await,
            None => api.create(&options, &map).await,
        });
        match write.await {
            Ok(stored) => Ok(Some(version_of(self.stored.insert(stored)))),
            Err(error) if is_race(&error) => Ok(None),
            Err(error) => Err(plain(error)).context("cannot write the record"),
        }
    }

    fn render(&self, record: &Record) -> anyhow::Result<ConfigMap> {
        let own = &self.run.assignment;
        let mut map = self.stored.clone().unwrap_or_default();
        map.metadata.name = Some(names::record(&own.stack));
        self.run.cluster.mark(&mut map.metadata, "record");
        let holds_state = (record.state_secret.is_some() && !record.is_blank()) || !record.rescued.is_empty();
        map.labels_mut().insert(names::HOLDS_STATE_LABEL.into(), holds_state.to_string());
        // The server must read how a destroy ended, so the garbage collector is left to take the record with the Stack.
        map.metadata.owner_references = claim::owner(record).map(|uid| ownership::owner("Stack", &own.stack, uid));
        let mut next = json!(self.without_secrets(record.clone()));
        if let Ok(known) = Record::parse(text_of(&map)) {
            json::keep_unknown(&serde_json::from_str::<Value>(text_of(&map))?, &json!(known), &mut next);
        }
        map.data.get_or_insert_default().insert(record::KEY.into(), next.to_string());
        Ok(map)
    }

    /// A `for_each` over a value from a Secret puts that value into addresses.
    fn without_secrets(&self, mut record: Record) -> Record {
        let mut texts: Vec<&mut String> = Vec::new();
        if let Some(run) = &mut record.active {
            texts.extend(run.creates.listed.iter_mut().chain([&mut run.account.request]));
        }
        if let Some(entry) = record.history.first_mut() {
            texts.extend([&mut entry.account.request, &mut entry.message]);
        }
        texts.extend(record.crash.iter_mut().flat_map(|crash| &mut crash.untracked.listed));
        texts.extend(record.drift.iter_mut().flat_map(|drift| &mut drift.addresses.listed));
        if let Some(failed) = &mut record.failed_apply {
            texts.extend(failed.failed_creates.listed.iter_mut().chain(&mut failed.unconfirmed.listed));
        }
        texts.extend(&mut record.created_again.listed);
        if let Some(Habits { perpetual, lost_files, refreshed, .. }) = &mut record.habits {
            texts.extend([perpetual, lost_files, refreshed].into_iter().flat_map(|addresses| &mut addresses.listed));
        }
        if let Some(plan) = &mut record.plan {
            texts.push(&mut plan.summary.held_by);
            texts.extend(plan.summary.destructive.iter_mut().map(|change| &mut change.address));
            texts.extend(plan.outdated.iter_mut().map(|outdated| &mut outdated.explanation));
        }
        for text in texts {
            *text = terrace_core::text::shorten(&self.run.secrets.scrub_keys(text), 1000);
        }
        record
    }
}

fn version_of(map: &ConfigMap) -> RecordVersion {
    RecordVersion { uid: map.uid().unwrap_or_default(), resource_version: map.resource_version().unwrap_or_default() }
}

fn text_of(map: &ConfigMap) -> &str {
    map.data.as_ref().and_then(|data| data.get(record::KEY)).map_or("", String::as_str)
}

/// Why the Pod of `other` is dead, or nothing while it may be alive.
pub(crate) async fn death_of(run: &Run, other: &record::Run) -> anyhow::Result<Option<String>> {
    let pod = run.cluster.get::<Pod>(&other.pod).await?.filter(|pod| pod.uid().as_ref() == Some(&other.pod_uid));
    let Some(pod) = pod else {
        tokio::time::sleep(FORCED_DELETION_LAG).await;
        return Ok(Some(format!("Pod {} vanished", other.pod)));
    };
    death(&pod)
}

/// Why a run's Pod is dead, or nothing while it may be alive.
pub fn death(pod: &Pod) -> anyhow::Result<Option<String>> {
    let (name, json) = (pod.name_any(), serde_json::to_string(pod)?);
    let object: Object = serde_json::from_str(&json)?;
    let ended = job::Pod::read(&object).filter(|pod| pod.has_ended() || pod.has_container_ended(CONTAINER));
    Ok(ended.map(|pod| pod.death().unwrap_or_else(|| format!("Pod {name} ended without a result"))))
}
