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

    let Waits { awaited, waiting } = Waits::among(objects, &items);
    let mut events: Vec<&Event> = sync_errors.collect();
    events.sort_by_key(|event| (event.at, event.order));
    let last_errors: HashMap<&str, &Event> = events.into_iter().map(|event| (&*event.subject.uid, event)).collect();
    for ((key, facts), item) in objects.iter().zip(items.values_mut()) {
        // Whoever waits for another is not the one to look at, unless the wait comes round to itself.
        let is_explained = || awaited.contains_key(key) && !reachable(key, &awaited).contains(key);
        // Nor does the time count that it has spent waiting for another.
        let needs = item.needs.iter().filter_map(|need| objects.get(need)).filter(|need| is_settled(need));
        let since = needs.map(|need| need.item.since).fold(facts.state_since, Timestamp::max);
        let is_overdue = facts.patience.is_some_and(|patience| now.duration_since(since) >= patience);
        if item.attention.is_none() && is_overdue && !is_explained() {
            let error = last_errors.get(&*facts.uid).filter(|error| facts.sync_doubt.may_still_hold(error.at, now));
            item.attention = Some(attention::of_overdue(&item.message, error.map(|error| &*error.message)));
        }
        // An Environment repeats what a member says of itself, and once is enough.
        let says_so =
            |key: &Key| objects.get(key).is_some_and(|it| it.item.attention.is_some() && it.item.tone == item.tone);
        if item.kind == Kind::Environment && item.state != "InvalidSpec" && item.needs.iter().any(says_so) {
            item.attention = None;
        }
        if item.attention.is_some() || item.tone == Tone::Paused {
            item.holds_up = reachable(key, &waiting).into_iter().filter(|other| *other != key).cloned().collect();
        }
    }
    items.into_values().collect()
}

fn is_settled(facts: &Facts) -> bool {
    [Tone::Ready, Tone::Drifted].contains(&facts.item.tone)
}

type Edges<'a> = BTreeMap<&'a Key, Vec<&'a Key>>;

/// Which objects wait for which others that are not settled, looked up from either side.
#[derive(Default)]
struct Waits<'a> {
    awaited: Edges<'a>,
    waiting: Edges<'a>,
}

impl<'a> Waits<'a> {
    fn among(objects: &'a BTreeMap<Key, Facts>, items: &BTreeMap<&Key, Item>) -> Self {
        let mut waits = Self::default();
        for (facts, item) in objects.values().zip(items.values()) {
            for need in item.needs.iter().filter_map(|need| objects.get(need)) {
                // A teardown goes against the needs. An Environment waits for its members either way.
                let is_reversed = need.is_leaving && item.kind != Kind::Environment;
                let (own, other) = if is_reversed { (need, facts) } else { (facts, need) };
                let follows =
                    own.item.tone == Tone::Waiting || (own.item.kind == Kind::Environment && !is_settled(own));
                if follows && own.is_leaving == is_reversed && !is_settled(other) {
                    waits.awaited.entry(&own.item.key).or_default().push(&other.item.key);
                    waits.waiting.entry(&other.item.key).or_default().push(&own.item.key);
                }
            }
        }
        waits
    }
}

/// `start` is among them only if a circle leads back to it.
fn reachable<'a>(start: &'a Key, edges: &Edges<'a>) -> BTreeSet<&'a Key> {
    let (mut found, mut queue) = (BTreeSet::new(), vec![start]);
    while let Some(key) = queue.pop() {
        queue.extend(edges.get(key).into_iter().flatten().filter(|next| found.insert(**next)));
    }
    found
}
