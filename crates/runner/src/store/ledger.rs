//! Keeps the record in its ConfigMap, by compare-and-swap.

use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use jiff::Timestamp;
use k8s_openapi::{
    api::core::v1::{ConfigMap, Pod},
    apimachinery::pkg::apis::meta::v1::OwnerReference,
};
use kube::{
    ResourceExt,
    api::{DynamicObject, PostParams},
};
use serde_json::{Value, json};
use terrace_core::{
    api::{
        API_VERSION, names,
        stack::record::{self, Habits, Outcome, Record},
    },
    job,
    stack::{
        CONTAINER,
        run::{
            claim::{self, Admission},
            memory::{self, EarlierLife},
        },
    },
    text::json,
    wire::observed::Object,
};

use super::{outputs, saved};
use crate::pod::{
    Run,
    cluster::{is_race, patiently, plain},
};

/// A Pod that is deleted by force leaves the API at once, and its node a moment later.
const FORCED_DELETION_LAG: Duration = Duration::from_secs(5);

pub struct Ledger<'a> {
    run: &'a Run,
    stored: Option<ConfigMap>,
    pub record: Record,
}

fn now() -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default()
}

impl<'a> Ledger<'a> {
    /// Takes the Stack for this run, once any other has ended. Returns nothing if this run must not go on.
    pub async fn claim(run: &'a Run) -> anyhow::Result<Option<Self>> {
        loop {
            let stack = run.cluster.stack().await?;
            let Some(stack) = stack.filter(|stack| stack.uid().as_ref() == Some(&run.assignment.stack_uid)) else {
                return Ok(None);
            };
            let mut ledger = Self::read(run).await?;
            let found = ledger.record.clone();
            match &found.active {
                // The claim was written, and only its answer was lost.
                Some(active) if active.pod_uid == run.assignment.pod_uid => return Ok(Some(ledger)),
                Some(active) => {
                    let Some(cause) = death_of(run, active).await? else {
                        run.stop.pause(Duration::from_secs(1)).await.map_err(|stopped| anyhow!(stopped.message))?;
                        continue;
                    };
                    claim::close_dead(&mut ledger.record, &cause, now());
                }
                None => {}
            }
            if found.sequence == 0 {
                memory::begin_record(&mut ledger.record, earlier_life(run, &stack).await?);
            }
            if let Some(stored) = &ledger.stored {
                let confirmed = stored.annotations().get(names::CONFIRMED_ANNOTATION).map(String::as_str);
                memory::note_restore(&mut ledger.record, &stored.uid().unwrap_or_default(), confirmed);
            }
            let entry = ledger.entry();
            let admission = claim::claim(&mut ledger.record, entry);
            if ledger.record == found || ledger.try_write().await? {
                return Ok((admission == Admission::Claimed).then_some(ledger));
            }
        }
    }

    fn entry(&self) -> record::Run {
        let own = &self.run.assignment;
        record::Run {
            number: own.number,
            job: format!("{}{}", names::child_prefix("Stack", &own.stack, &own.stack_uid), own.number),
            stack_uid: own.stack_uid.clone(),
            order: own.order.clone(),
            pod: own.pod.clone(),
            pod_uid: own.pod_uid.clone(),
            host: host_name(),
            started_at: now(),
            ..record::Run::default()
        }
    }

    async fn read(run: &'a Run) -> anyhow::Result<Self> {
        let name = names::record(&run.assignment.stack);
        let stored = run.cluster.get::<ConfigMap>(&name).await?;
        let record = match &stored {
            None => Record::new(),
            Some(map) => {
                Record::parse(text_of(map)).map_err(|cause| anyhow!("ConfigMap {name} is not a record: {cause}"))?
            }
        };
        Ok(Self { run, stored, record })
    }

    pub fn uid(&self) -> String {
        self.stored.as_ref().and_then(ResourceExt::uid).unwrap_or_default()
    }

    /// Writes the record of a run that holds the Stack.
    pub async fn save(&mut self) -> anyhow::Result<()> {
        for _ in 0..10 {
            if self.try_write().await? {
                return Ok(());
            }
            // Someone has labelled or deleted it, or our own write went through unanswered.
            let current = Self::read(self.run).await?;
            let own = |run: &record::Run| run.pod_uid == self.run.assignment.pod_uid;
            let ended = self.record.active.is_none();
            if ended && current.record.last.as_ref().is_some_and(|last| own(&last.run)) {
                return Ok(());
            }
            if current.stored.is_some() && !current.record.active.as_ref().is_some_and(own) {
                bail!("another run has taken over this Stack");
            }
            self.stored = current.stored;
        }
        bail!("the record keeps changing under this run")
    }

    /// Writes the record again if someone has deleted or changed it since this run last wrote it.
    pub async fn keep_in_place(&mut self) -> anyhow::Result<()> {
        let live = self.run.cluster.get::<ConfigMap>(&names::record(&self.run.assignment.stack)).await?;
        let version = |map: &Option<ConfigMap>| map.as_ref().and_then(ResourceExt::resource_version);
        if version(&live) == version(&self.stored) { Ok(()) } else { self.save().await }
    }

    pub async fn end(&mut self, outcome: Outcome, message: &str) -> anyhow::Result<()> {
        claim::end(&mut self.record, outcome, message, now());
        self.save().await
    }

    /// Returns false if the ConfigMap is no longer as it was read.
    async fn try_write(&mut self) -> anyhow::Result<bool> {
        let (api, options, map) = (self.run.cluster.api::<ConfigMap>(), PostParams::default(), self.render()?);
        let written = match self.stored {
            Some(_) => patiently(async || api.replace(&map.name_any(), &options, &map).await).await,
            None => patiently(async || api.create(&options, &map).await).await,
        };
        match written {
            Ok(stored) => self.stored = Some(stored),
            Err(error) if is_race(&error) => return Ok(false),
            Err(error) => return Err(plain(error)).context("cannot write the record"),
        }
        Ok(true)
    }

    fn render(&self) -> anyhow::Result<ConfigMap> {
        let (own, record) = (&self.run.assignment, &self.record);
        let mut map = self.stored.clone().unwrap_or_default();
        map.metadata.name = Some(names::record(&own.stack));
        self.run.cluster.mark(&mut map.metadata, "record");
        let holds_state = (record.state_secret.is_some() && !record.is_blank()) || !record.rescued.is_empty();
        map.labels_mut().insert(names::HOLDS_STATE_LABEL.into(), holds_state.to_string());
        // The hook must read how a destroy ended, so the record is left for the garbage collector, to go with the Stack.
        map.metadata.owner_references = claim::owner(record).map(|uid| {
            let (name, uid) = (own.stack.clone(), uid.into());
            vec![OwnerReference {
                api_version: API_VERSION.into(),
                kind: "Stack".into(),
                name,
                uid,
                ..OwnerReference::default()
            }]
        });
        let mut next = json!(Record { written_to: self.uid(), ..self.without_secrets() });
        if let Ok(known) = Record::parse(text_of(&map)) {
            json::keep_unknown(&serde_json::from_str::<Value>(text_of(&map))?, &json!(known), &mut next);
        }
        map.data.get_or_insert_default().insert(record::KEY.into(), next.to_string());
        Ok(map)
    }

    /// A `for_each` over a value from a Secret puts that value into addresses.
    fn without_secrets(&self) -> Record {
        let mut record = self.record.clone();
        let mut texts: Vec<&mut String> = Vec::new();
        texts.extend(record.active.iter_mut().flat_map(|run| &mut run.creates.listed));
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

fn text_of(map: &ConfigMap) -> &str {
    map.data.as_ref().and_then(|data| data.get(record::KEY)).map_or("", String::as_str)
}

async fn earlier_life(run: &Run, stack: &DynamicObject) -> anyhow::Result<EarlierLife> {
    let mut has_other_signs = stack.labels().contains_key(names::RESTORED_LABEL);
    for role in [outputs::ROLE, saved::ROLE] {
        has_other_signs |= !run.cluster.own_secrets(role).await?.is_empty();
    }
    Ok(EarlierLife { resource_count: stack.data["status"]["resourceCount"].as_u64(), has_other_signs })
}

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// Why the Pod of `other` is dead, or nothing while it may be alive.
async fn death_of(run: &Run, other: &record::Run) -> anyhow::Result<Option<String>> {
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
