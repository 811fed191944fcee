//! Says in a few words what a revision changes and which hooks it has run, for the history.
//!
//! It gives versions and names, and never a value. Each entry of the journal holds the whole history, so all of this
//! is kept short.

use std::collections::BTreeMap;

use serde_json::Value;

use super::observe::View;
use crate::{
    api::release::{
        Direction,
        journal::{Account, Revision, State},
        tasks::Address,
    },
    text,
    version::Image,
};

/// How many names a sentence has.
const NAMES: usize = 3;
const CHANGES_BYTES: usize = 400;
const HOOKS_BYTES: usize = 200;

/// What the server can say of `revision` as it begins. Only a runner knows the objects that it applies, and adds those.
pub(super) fn begin(view: &View, state: &State, revision: &Revision) -> Account {
    let mut account = Account::default();
    if revision.direction == Direction::Removal {
        return account;
    }
    let serving = state.serving.as_ref();
    let before = serving.map(|serving| &serving.image).or(state.schema.as_ref().map(|adopted| &adopted.image));
    if let Some(before) = before.filter(|before| **before != revision.image) {
        add(&mut account, &of_versions(before, &revision.image));
    }
    if revision.rendered.is_none() {
        add(&mut account, &of_resources(view, state, revision).unwrap_or_default());
    } else if serving.is_some_and(|serving| serving.rendered.is_none()) {
        add(&mut account, "Moved to a runner.");
    } else if revision.direction == Direction::Rollback {
        account.left_pin = serving.and_then(Revision::pin).map(String::from);
    }
    account
}

pub(super) fn add(account: &mut Account, sentences: &str) {
    if !sentences.is_empty() {
        let all = format!("{} {}", account.changes, text::printable(sentences));
        account.changes = text::shorten(all.trim(), CHANGES_BYTES);
    }
}

fn of_versions(from: &str, to: &str) -> String {
    match (Image::parse(from), Image::parse(to)) {
        (Ok(from), Ok(to)) if from.repository() == to.repository() && from.version() != to.version() => {
            format!("From {} to {}.", from.version(), to.version())
        }
        _ => format!("From {from} to {to}."),
    }
}

/// Nothing if there is nothing to compare with, as for data that was adopted.
fn of_resources(view: &View, state: &State, revision: &Revision) -> Option<String> {
    let before: &[Value] = match &state.serving {
        Some(serving) => &view.content(serving).ok()?.resources,
        None if state.schema.as_ref().is_some_and(|schema| schema.entry.is_none()) => return None,
        None => &[],
    };
    Some(of_objects(before, &view.content(revision).ok()?.resources, Address::to_string))
}

/// Which manifests are new, which differ, and which are left out. `title` says what an object is called.
pub(crate) fn of_objects(before: &[Value], after: &[Value], title: impl Fn(&Address) -> String) -> String {
    let mut left: BTreeMap<String, &Value> = before.iter().map(|old| (Address::of(old).identity(), old)).collect();
    let (mut added, mut changed) = (Vec::new(), Vec::new());
    for manifest in after {
        let address = Address::of(manifest);
        match left.remove(&address.identity()) {
            None => added.push(title(&address)),
            Some(old) if old != manifest => changed.push(title(&address)),
            Some(_) => {}
        }
    }
    let removed: Vec<String> = left.into_values().map(|old| title(&Address::of(old))).collect();
    let lists = [("Added", added), ("Changed", changed), ("Removed", removed)];
    let sentences: Vec<String> = lists.iter().filter_map(|(verb, names)| listing(verb, names, names.len())).collect();
    if sentences.is_empty() { "No object changed.".into() } else { sentences.join(" ") }
}

pub(super) fn note_success(account: &mut Account, hook: &str) {
    account.ran_count = account.ran_count.saturating_add(1);
    if account.ran.len() < NAMES {
        account.ran.push(hook.into());
    }
}

/// The hooks that have run, in sentences.
pub fn of_hooks(account: &Account) -> String {
    let counted = account.counted_as_done.iter().map(|hook| format!("Counted {hook} as done."));
    let sentences: Vec<String> = counted.chain(listing("Ran", &account.ran, account.ran_count)).collect();
    text::shorten(&sentences.join(" "), HOOKS_BYTES)
}

/// `Added a, b, c and 4 more.`, for `total` names that begin with `names`.
fn listing(verb: &str, names: &[String], total: usize) -> Option<String> {
    let shown = &names[..names.len().min(NAMES)];
    (total > 0).then(|| format!("{verb} {}.", text::first_few_uncut(shown, total)))
}
