//! Reads the journal from the children.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
};

use super::{content::Content, damage::Damage};
use crate::{
    api::{
        names,
        release::journal::{Entry, Stage, State, VERSION},
        stack::record::Versioned,
    },
    wire::observed::{Object, Objects},
};

pub struct Journal<'a> {
    /// The number of the highest entry.
    pub head: Option<u64>,
    /// The number of the entry to come.
    pub next: u64,
    state: Result<State, Damage>,
    entries: BTreeMap<u64, (&'a Object<'a>, Unpacked)>,
}

type Unpacked = OnceCell<Result<Content, Damage>>;

impl<'a> Journal<'a> {
    /// A journal that begins anew is numbered from above `last_used`.
    pub fn read(objects: &'a Objects<'a>, prefix: &str, last_used: u64) -> Self {
        let numbered =
            |object: &'a Object<'a>| Some((names::number_after(prefix, object.name())?, (object, OnceCell::new())));
        let entries: BTreeMap<_, _> = objects.of_kind("apps/v1", "ControllerRevision").filter_map(numbered).collect();
        let last = entries.last_key_value();
        let state = last.map_or_else(|| Ok(State::default()), |(_, (object, _))| Ok(entry(object)?.state));
        let state = state.and_then(|state| match referenced(&state).into_iter().find(|it| !entries.contains_key(it)) {
            Some(missing) => Err(Damage(format!("ControllerRevision {prefix}{missing} is gone"))),
            None => Ok(state),
        });
        let head = last.map(|(number, _)| *number);
        Self { head, next: head.unwrap_or(last_used).saturating_add(1), state, entries }
    }

    pub fn state(&self) -> Result<&State, Damage> {
        self.state.as_ref().map_err(Clone::clone)
    }

    pub(crate) fn head_entry(&self) -> Option<&'a Object<'a>> {
        self.entries.last_key_value().map(|(_, (object, _))| *object)
    }

    pub(crate) fn only_entry(&self) -> Option<&'a Object<'a>> {
        self.head_entry().filter(|_| self.entries.len() == 1)
    }

    pub fn content(&self, number: u64) -> Result<&Content, Damage> {
        let (object, cell) = self.entries.get(&number).ok_or_else(|| Damage(format!("entry {number} is gone")))?;
        let unpack = || {
            let packed = entry(object)?.content.unwrap_or_default();
            Content::unpack(&packed).map_err(|cause| unreadable(object, &cause))
        };
        cell.get_or_init(unpack).as_ref().map_err(Clone::clone)
    }
}

pub fn entry(object: &Object) -> Result<Entry, Damage> {
    let read = object.data::<Entry>();
    let version = read.as_ref().map(|entry| entry.version).or_else(|_| object.data().map(|it: Versioned| it.version));
    match version {
        Ok(other) if other != VERSION => {
            Err(unreadable(object, &format!("it has format version {other}, and this Terrace reads version {VERSION}")))
        }
        _ => read.map_err(|error| unreadable(object, &error.to_string())),
    }
}

fn unreadable(object: &Object, cause: &str) -> Damage {
    Damage(format!("ControllerRevision {} cannot be read: {cause}", object.name()))
}

/// The entries whose content `state` may still need.
pub fn referenced(state: &State) -> BTreeSet<u64> {
    let revisions = state.serving.iter().chain(&state.current).chain(state.target.iter().map(|it| &it.revision));
    let sources = state.changes.iter().filter_map(|change| change.source);
    revisions.map(|it| it.entry).chain(state.schema.iter().filter_map(|it| it.entry)).chain(sources).collect()
}

/// Whether an entry below the highest is to stay.
///
/// A person may yet count a failed pre Job as a success, and its revision then says whether that was the last one. A
/// journal from an earlier Terrace may lack that entry, so it is not among the [`referenced`].
pub fn is_kept(state: &State, number: u64) -> bool {
    let failed_pre_job = state.failure.as_ref().filter(|it| it.stage == Stage::PreJobs && it.job.is_some());
    referenced(state).contains(&number) || failed_pre_job.is_some_and(|failure| failure.revision.entry == number)
}
