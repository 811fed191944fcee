//! Finds what the Releases of one name have in a namespace: their journals, and the objects that those have applied.

use std::collections::{BTreeMap, BTreeSet};

use kube::{ResourceExt, api::DynamicObject};
use terrace_core::{
    api::{
        names,
        release::journal::{Entry, State, VERSION},
    },
    release,
    text::json,
    wire::{id::Id, kinds},
};

use super::leftovers::{self, Found};
use crate::cluster::Cluster;

pub(super) struct Journal {
    /// The [`names::life`] of the Release that began it.
    pub(super) life: String,
    pub(super) entries: BTreeMap<u64, Found>,
}

impl Journal {
    pub(super) fn head(&self) -> Option<&Found> {
        self.entries.values().next_back()
    }

    /// Its state, if it can be read and lacks no entry.
    pub(super) fn whole_state(&self) -> Option<State> {
        let entry: Entry = json::from_value(&self.head()?.object.data["data"]).ok()?;
        let is_whole = release::referenced(&entry.state).iter().all(|number| self.entries.contains_key(number));
        (entry.version == VERSION && is_whole).then_some(entry.state)
    }

    pub(super) fn is_held_by(&self, release: &DynamicObject) -> bool {
        self.entries.values().any(|entry| entry.is_held_by(release))
    }
}

pub(super) struct Remains {
    /// The latest last.
    pub(super) journals: Vec<Journal>,
    /// What nothing controls, and either one of the journals has made or the spec names and some Release has applied.
    pub(super) objects: Vec<Found>,
    /// The claims that the present Release has.
    pub(super) own_claims: Vec<Found>,
    /// Whether the present Release has a Job, or a resource that it has applied. Only a journal lets it have those.
    pub(super) has_begun: bool,
    stem: String,
}

impl Remains {
    /// `present` is the Release that has the name now.
    pub(super) async fn find(cluster: &Cluster, name: &str, present: Option<&DynamicObject>) -> anyhow::Result<Self> {
        let (stem, listed) =
            (names::child_stem("Release", name), present.map(leftovers::listed_in).unwrap_or_default());
        let all = leftovers::children(cluster, release::CHILD_KINDS, &listed).await?;
        let (entries, mut objects): (Vec<Found>, Vec<Found>) =
            all.into_iter().partition(|found| found.kind.kind == kinds::CONTROLLER_REVISION.1);
        let is_own = |it: &Found| present.is_some_and(|present| it.is_held_by(present));
        let own_claims = objects.iter().filter(|it| it.id().is_claim() && is_own(it)).cloned().collect();
        let has_begun = objects.iter().any(|it| is_own(it) && (it.marked_by().is_some() || it.kind.kind == "Job"));
        objects.retain(|it| it.is_free("Release", name) && !is_own(it));

        let mut journals = group(entries, &stem);
        // Long names share a stem. An entry from before journals had a label is therefore told by what it has applied.
        let label = names::label_value(name);
        journals.retain(|journal| {
            let has_applied = |it: &Found| listed.contains(&it.id()) && it.marked_by() == Some(&journal.life);
            match journal.entries.values().find_map(|entry| entry.object.labels().get(names::JOURNAL_LABEL)) {
                Some(named) => *named == label,
                None => present.is_some_and(|present| journal.is_held_by(present)) || objects.iter().any(has_applied),
            }
        });
        journals.sort_by_key(|journal| journal.entries.last_key_value().map(|(number, _)| *number));

        let mut remains = Self { journals, objects: Vec::new(), own_claims, has_begun, stem };
        objects.retain(|it| {
            is_named_and_marked(it, &listed) || remains.journals.iter().any(|of| remains.has_made(of, it))
        });
        remains.objects = objects;
        Ok(remains)
    }

    /// Whether `object` is a resource of that journal, one of its Jobs, or a Job's copy of a ConfigMap.
    pub(super) fn has_made(&self, journal: &Journal, object: &Found) -> bool {
        let named_by = names::life_after(&self.stem, object.id().name).map(|(life, _)| life);
        object.marked_by().or(named_by) == Some(&journal.life)
    }
}

pub(super) fn is_named_and_marked(object: &Found, listed: &BTreeSet<Id>) -> bool {
    listed.contains(&object.id()) && object.marked_by().is_some()
}

fn group(entries: Vec<Found>, stem: &str) -> Vec<Journal> {
    let mut lives: BTreeMap<String, BTreeMap<u64, Found>> = BTreeMap::new();
    for entry in entries {
        if let Some((life, rest)) = names::life_after(stem, &entry.object.name_any())
            && let Some(number) = names::number_after("", rest)
        {
            lives.entry(life.into()).or_default().insert(number, entry);
        }
    }
    lives.into_iter().map(|(life, entries)| Journal { life, entries }).collect()
}
