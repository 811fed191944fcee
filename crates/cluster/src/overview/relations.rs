//! Completes each item with what only the others can tell: what it holds up, and whether its own wait is explained.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;

use super::{
    attention,
    facts::Facts,
    item::{Item, Key, Tone},
};
use crate::{objects::events::Event, target::Kind};

pub(super) fn items<'a>(
    objects: &BTreeMap<Key, Facts>,
    sync_errors: impl Iterator<Item = &'a Event>,
    now: Timestamp,
) -> Vec<Item> {
    let mut items: BTreeMap<&Key, Item> = objects.iter().map(|(key, facts)| (key, facts.item.clone())).collect();
    for (key, facts) in objects.iter().filter(|(_, facts)| facts.item.kind != Kind::Proposal) {
        if let Some(environment) = facts.environment.as_ref().and_then(|it| items.get_mut(it)) {
            environment.needs.push(key.clone());
        }
    }

    let mut events: Vec<&Event> = sync_errors.collect();
    events.sort_by_key(|event| (event.at, event.order));
    let last_errors: HashMap<&str, &Event> = events.into_iter().map(|event| (&*event.subject.uid, event)).collect();
    let is_unsettled =
        |key: &Key| objects.get(key).is_some_and(|it| ![Tone::Ready, Tone::Drifted].contains(&it.item.tone));
    for (facts, item) in objects.values().zip(items.values_mut()) {
        // Whoever waits for another is not the one to look at.
        let is_explained = follows_others(item) && item.needs.iter().any(is_unsettled);
        if item.attention.is_none() && !is_explained && facts.overdue_at.is_some_and(|at| at <= now) {
            let error = last_errors.get(&*facts.uid).filter(|error| facts.sync_doubt.may_still_hold(error.at, now));
            item.attention = Some(attention::of_overdue(&item.message, error.map(|error| &*error.message)));
        }
        // An Environment repeats what a member says of itself, and once is enough.
        let says_so =
            |key: &Key| objects.get(key).is_some_and(|it| it.item.attention.is_some() && it.item.tone == item.tone);
        if item.kind == Kind::Environment && item.state != "InvalidSpec" && item.needs.iter().any(says_so) {
            item.attention = None;
        }
    }

    let mut waiting: BTreeMap<&Key, Vec<&Key>> = BTreeMap::new();
    for (key, item) in items.iter().filter(|(key, item)| follows_others(item) && is_unsettled(key)) {
        for need in item.needs.iter().filter(|need| is_unsettled(need)) {
            waiting.entry(need).or_default().push(key);
        }
    }
    let completed = items.iter().map(|(key, item)| {
        let is_cause = item.attention.is_some() || item.tone == Tone::Paused;
        Item { holds_up: if is_cause { reachable(key, &waiting) } else { Vec::new() }, ..item.clone() }
    });
    completed.collect()
}

/// Whether its state may be due to what it needs.
fn follows_others(item: &Item) -> bool {
    item.tone == Tone::Waiting || item.kind == Kind::Environment
}

/// Needs may form a circle, so each is visited once.
fn reachable(start: &Key, waiting: &BTreeMap<&Key, Vec<&Key>>) -> Vec<Key> {
    let (mut found, mut queue) = (BTreeSet::new(), vec![start]);
    while let Some(key) = queue.pop() {
        queue.extend(waiting.get(key).into_iter().flatten().filter(|next| **next != start && found.insert(**next)));
    }
    found.into_iter().cloned().collect()
}
