//! Takes a live object to a manifest, where one update by Metacontroller would not.
//!
//! Metacontroller removes only the fields that it applied before, and keeps the order of lists. So other updates
//! may come first. Each is chosen from the object as it is now, and leaves its mark as it was:
//!
//! 1. If fields would be left over, the object is sent back as it is, with those fields. That changes nothing, but
//!    Metacontroller has then applied them, and removes them once they are left out.
//! 2. If a list would be in a wrong order, the manifest is sent without the items that must move, and with its rollout
//!    held. The manifest itself then adds them at the end.
//! 3. If the API server would keep a value that the manifest leaves out, the manifest is sent with the default.

mod families;
mod leftovers;
mod managers;
pub(super) mod order;
pub(super) mod outcome;

use serde_json::{Value, json};

use self::outcome::remove_leftovers;
use super::{immutable, observe::View, planned::Planned};
use crate::{
    api::names,
    manifest::{self, merge},
    wire::observed::Object,
};

pub(crate) use managers::{DEPLOYERS, remove_owned_fields};

pub(super) use families::complete as complete_families;

/// On a workload between the two halves of a change of order. It names the mark that the second half brings.
const REORDERING: &str = "terrace.dev/reordering";

/// Whether the last update of the child was to the planned manifest.
pub(super) fn has_arrived(view: &View, planned: &Planned, child: &Object) -> bool {
    view.mark_of(child) == Some(planned.mark) && child.metadata.annotations.reordering.is_none()
}

/// What to send before `wanted`, if anything.
pub(super) fn next_step(view: &View, planned: &Planned, wanted: &Value) -> Option<Value> {
    let child = planned.child.filter(|child| child.kind != "Secret")?;
    let is_due = !has_arrived(view, planned, child);
    if !is_due && !child.has_several_writers() {
        return None;
    }
    let live = child.content();
    let applied = applied_as_live(child, &live);
    let merged = merge::update(&live, &applied, wanted);
    let mut right = merged.clone();
    if !is_due {
        // Between revisions only what keeps a hand edit from being put back goes. What admission has set has no
        // manager, and would return after each update.
        let mut unedited = merged.clone();
        managers::remove_others_fields(&mut unedited, wanted, &child.managed_fields());
        let before = unedited.clone();
        leftovers::remove_clashes(&mut unedited, wanted);
        leftovers::remove_clashes(&mut right, wanted);
        return with_fields(&applied, &merge::surplus(&merged, &right)).filter(|_| unedited == before);
    }
    if immutable::ignored_change(&live, wanted).is_some() {
        return Some(manifest::kept(child));
    }
    remove_leftovers(&mut right, wanted, &child.managed_fields());
    if let Some(step) = with_fields(&applied, &merge::surplus(&merged, &right)) {
        return Some(step);
    }
    if let Some(policy) = families::policy_to_restore(child, &live, &merged, wanted) {
        return Some(with_old_mark(child, merge::merged(wanted, &json!({"spec": {"ipFamilyPolicy": policy}}))));
    }

    // One try is all, since admission may have an order of its own.
    let mark = view.mark_text(planned.mark);
    let is_half_done = child.metadata.annotations.reordering.as_deref() == Some(&mark);
    let mut half = order::first_half(&merged, wanted).filter(|_| !is_half_done)?;
    // An item can be taken out only once Metacontroller has applied it.
    if order::postponed_in(&merge::update(&live, &applied, &half), &half, wanted) {
        let mut present = json!({"spec": wanted["spec"]});
        merge::follow(&mut present, &live);
        return with_fields(&applied, &present);
    }
    half["metadata"]["annotations"][REORDERING] = mark.into();
    Some(with_old_mark(child, half))
}

/// A resource is judged once it has its revision's mark, so only the last step brings that.
fn with_old_mark(child: &Object, mut step: Value) -> Value {
    if let Some(annotations) = step["metadata"]["annotations"].as_object_mut() {
        annotations.remove(names::REVISION_ANNOTATION);
        let old = child.metadata.annotations.revision.as_deref();
        annotations.extend(old.map(|old| (names::REVISION_ANNOTATION.into(), old.into())));
    }
    step
}

/// The fields that Metacontroller has applied, with the values that they have now.
fn applied_as_live(child: &Object, live: &Value) -> Value {
    let mut applied = manifest::kept(child);
    for (name, field) in applied.as_object_mut().into_iter().flatten().filter(|(name, _)| *name != "metadata") {
        live.get(name).inspect(|live| merge::follow(field, live));
    }
    applied
}

/// `applied` with `more`, unless it has all that already.
fn with_fields(applied: &Value, more: &Value) -> Option<Value> {
    Some(merge::merged(applied, more)).filter(|both| both != applied)
}
