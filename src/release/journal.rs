//! Reads the journal from the children, and writes its next entry.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
};

use serde_json::{Value, json};

use super::{Damage, content::Content};
use crate::{
    api::{
        release::journal::{Entry, State, VERSION},
        stack::record::Versioned,
    },
    names,
    observed::{Object, Objects},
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
    /// `last_job` keeps a journal that begins anew from giving out a name that a Job still has.
    pub fn read(children: &'a Objects<'a>, prefix: &str, last_job: u64) -> Self {
        let numbered =
            |object: &'a Object<'a>| Some((names::number_after(prefix, object.name())?, (object, OnceCell::new())));
        let entries: BTreeMap<_, _> = children.of_kind("apps/v1", "ControllerRevision").filter_map(numbered).collect();
        let last = entries.last_key_value();
        let state = last.map_or_else(|| Ok(State::default()), |(_, (object, _))| Ok(entry(object)?.state));
        let state = state.and_then(|state| match referenced(&state).into_iter().find(|it| !entries.contains_key(it)) {
            Some(missing) => Err(Damage(format!("ControllerRevision {prefix}{missing} is gone"))),
            None => Ok(state),
        });
        let head = last.map(|(number, _)| *number);
        Self { head, next: head.unwrap_or(last_job).saturating_add(1), state, entries }
    }

    pub fn state(&self) -> Result<&State, Damage> {
        self.state.as_ref().map_err(Clone::clone)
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

fn entry(object: &Object) -> Result<Entry, Damage> {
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

pub fn manifest(prefix: &str, namespace: &str, number: u64, state: &State, content: Option<String>) -> Value {
    json!({
        "apiVersion": "apps/v1",
        "kind": "ControllerRevision",
        "metadata": {"name": format!("{prefix}{number}"), "namespace": namespace},
        "revision": number,
        "data": Entry { version: VERSION, state: state.clone(), content },
    })
}
