//! Finds which journal is this Release's, among those that Releases of its name have written.
//!
//! A journal outlives its Release, and a backup holds it too. A new Release finds it as a related object, and does
//! nothing with it. Once a person has handed its entries over, they are children, and the Release carries it on under
//! the names that it has.

use super::{
    damage::Damage,
    journal::{self, Journal},
};
use crate::{
    api::{names, release::journal::State},
    manifest,
    wire::{
        id::Id,
        observed::{Object, Objects, Request},
    },
};

pub(super) struct Lives<'a> {
    /// The [`names::life`] of the Release in view.
    pub own: String,
    /// That of the Release which began its journal.
    pub of_journal: String,
    pub earlier: Option<Earlier<'a>>,
    /// The entries of its journal that are not among the children, with their numbers.
    pub awaited: Vec<(u64, &'a Object<'a>)>,
}

/// The highest entry of a journal that another Release of this name has left.
pub struct Earlier<'a> {
    pub number: u64,
    pub entry: &'a Object<'a>,
    prefix: String,
}

struct Entry<'a> {
    life: &'a str,
    number: u64,
    object: &'a Object<'a>,
}

impl<'a> Lives<'a> {
    pub(super) fn observe(Request { parent, children, related, .. }: &'a Request<'a>) -> Self {
        let (stem, own) = (names::child_stem("Release", parent.name()), names::life(&parent.metadata.uid));
        let mut others = entries(related, &stem);
        // The related objects are read after the children, so they may show an entry that the Release has just made.
        others.retain(|entry| manifest::foreign(Id::observed(entry.object), parent, children, related).is_some());
        // A deletion that orphans or is in the foreground takes the entries out of the children, and leaves their label.
        let is_labelled = |entry: &&Entry| entry.object.label("controller-uid").as_ref() == Some(&parent.metadata.uid);
        let held = entries(children, &stem);
        let chosen = held.iter().chain(others.iter().filter(is_labelled)).max_by_key(|it| (it.life == own, it.number));
        let of_journal = chosen.map_or(&*own, |entry| entry.life).to_string();

        let (awaited, earlier): (Vec<Entry>, Vec<Entry>) = others.into_iter().partition(|it| it.life == of_journal);
        let earlier = earlier.into_iter().max_by_key(|entry| entry.number).map(|entry| Earlier {
            number: entry.number,
            entry: entry.object,
            prefix: format!("{stem}{}-", entry.life),
        });
        let awaited = awaited.into_iter().map(|entry| (entry.number, entry.object)).collect();
        Self { own, of_journal, earlier, awaited }
    }
}

fn entries<'a>(objects: &'a Objects<'a>, stem: &str) -> Vec<Entry<'a>> {
    let read = |object: &'a Object<'a>| {
        let (life, rest) = names::life_after(stem, object.name())?;
        Some(Entry { life, number: names::number_after("", rest)?, object })
    };
    objects.of_kind("apps/v1", "ControllerRevision").filter_map(read).collect()
}

impl Earlier<'_> {
    pub fn state(&self) -> Result<State, Damage> {
        Ok(journal::entry(self.entry)?.state)
    }

    /// Whether a person has said that this very Release's `adopt.image` knows better.
    pub(crate) fn is_overruled_for(&self, release: &Object) -> bool {
        self.entry.metadata.annotations.confirmed.as_ref() == Some(&release.metadata.uid)
    }

    /// Whether the entries that its state refers to are there too. Those from before journals had a second owner are not.
    pub fn is_whole(&self, related: &Objects) -> bool {
        Journal::read(related, &self.prefix, 0).state().is_ok()
    }
}
