//! Removes an old object early if it holds something that its successor needs, such as a host port.
//!
//! Other objects that a revision no longer has stay until that revision is healthy. With these in place, it never would
//! be.

use std::cell::LazyCell;

use serde_json::Value;

use super::{annotations::PHASE, holdings::clash, observe::View, planned::Planned};
use crate::{
    api::release::{
        Direction,
        journal::{Revision, State},
    },
    manifest,
    wire::{id::Id, observed::Object},
};

/// Whether a child that `plan` does not have is in the way of a newer resource that it has.
pub(super) fn is_in_the_way(view: &View, state: &State, plan: &[Planned], child: &Object) -> bool {
    if state.target.is_none() || child.kind == "ConfigMap" {
        return false;
    }
    let Some(mark) = view.mark_of(child) else { return false };
    let old = child.content();
    if old["spec"]["persistentVolumeClaimRetentionPolicy"]["whenDeleted"] == "Delete" {
        // Its data would go with it, before the new revision has proved itself.
        return false;
    }
    let is_prerequisite = is_before_hooks(&child.last_applied());
    plan.iter().any(|new| {
        new.mark.revision > mark.revision
            && may_displace(state, new, is_prerequisite)
            && clash(view, &old, new.manifest)
            && !have_coexisted(view, state, Id::observed(child), new.id)
    })
}

fn may_displace(state: &State, new: &Planned, old_is_prerequisite: bool) -> bool {
    let is_rollback = state.serving.as_ref().is_some_and(|serving| serving.direction == Direction::Rollback);
    match (new.mark.early, old_is_prerequisite) {
        // The old version runs until the rollout, so until then only a prerequisite gives way.
        (true, _) => old_is_prerequisite,
        // A rollback leaves the prerequisites as they are.
        (false, true) => !is_rollback,
        (false, false) => true,
    }
}

/// Whether the two seemed to clash in the current revision too. That became healthy, so they do not really.
fn have_coexisted(view: &View, state: &State, old: Id, new: Id) -> bool {
    let Some(Ok(current)) = state.current.as_ref().map(|current| view.content(current)) else { return false };
    match (current.find(old), current.find(new)) {
        (Some(old), Some(new)) => clash(view, old, new),
        _ => false,
    }
}

/// Takes out of `plan` each prerequisite of the serving revision whose place a newer prerequisite takes, or has taken.
///
/// Otherwise the serving revision would keep a renamed database, or bring it back beside its successor.
pub(crate) fn give_way(view: &View, state: &State, plan: &mut Vec<Planned>) {
    let Some(serving) = &state.serving else { return };
    let target = state.target.as_ref().and_then(|target| view.content(&target.revision).ok());
    let is_new_prerequisite =
        |it: &&Planned| it.mark.early && is_before_hooks(it.manifest) && is_missing_from(view, serving, it.id);
    let planned_successors: Vec<&Value> = plan.iter().filter(is_new_prerequisite).map(|it| it.manifest).collect();
    // Reading the children whole is slow, and seldom needed.
    let live_successors = LazyCell::new(|| later_prerequisites(view, serving));
    plan.retain(|old| {
        if old.mark.early || !is_before_hooks(old.manifest) {
            return true;
        }
        let is_dropped = target.is_some_and(|target| target.find(old.id).is_none());
        let is_replaced = is_dropped && planned_successors.iter().any(|new| clash(view, old.manifest, new));
        let was_replaced = old.child.is_none() && live_successors.iter().any(|new| clash(view, old.manifest, new));
        !is_replaced && !was_replaced
    });
}

/// The live prerequisites that `serving` does not have, and that a later revision has made.
fn later_prerequisites(view: &View, serving: &Revision) -> Vec<Value> {
    let mut found = Vec::new();
    for child in view.children.iter() {
        let Some(mark) = view.mark_of(child) else { continue };
        // A rollback has the highest number, although its content is older.
        let is_later = mark.revision > serving.number || serving.direction == Direction::Rollback;
        if is_later && is_missing_from(view, serving, Id::observed(child)) && is_before_hooks(&child.last_applied()) {
            found.push(child.content());
        }
    }
    found
}

fn is_missing_from(view: &View, revision: &Revision, id: Id) -> bool {
    view.content(revision).is_ok_and(|content| content.find(id).is_none())
}

fn is_before_hooks(manifest: &Value) -> bool {
    manifest::annotation(manifest, PHASE).is_some()
}
