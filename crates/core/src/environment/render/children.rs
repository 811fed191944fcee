//! Lists the children that an Environment is to have. Metacontroller deletes any child that is left out.

use std::collections::BTreeMap;

use serde_json::Value;

use super::retry;
use crate::{
    api::names,
    environment::{
        decide::{self, Removal},
        observe::{Place, View},
        validate::{Wanted, is_active, is_identity, is_terrace},
    },
    manifest::{self, reordering::make_room_for_order, stored_form},
    text::json::FieldError,
    wire::{child::Child, id::Id, observed::Object},
};

/// The UID of the deleted Environment that still owned the child when this was written.
const GOES_WITH: &str = "terrace.dev/goes-with";
/// The generation of the Environment that last made sure that a Stack, which it is about to delete, destroys nothing.
const ORPHANS_AT: &str = "terrace.dev/orphans-at";

pub(super) fn render(view: &View, removal: &Removal) -> Result<Vec<Child>, FieldError> {
    let mut due = match &view.wanted {
        Ok(wanted) if !view.is_let_alone => applied(view, wanted),
        _ => BTreeMap::new(),
    };
    let mut manifests = Vec::new();
    let is_last = view.children.iter().count() == 1;
    for child in view.children.iter() {
        let (id, key) = (Id::observed(child), decide::key(Id::observed(child)));
        let (is_released, is_namespace) = (removal.released.contains(&key), id.is_core("Namespace"));
        let listed = due.remove(&id);
        let is_due = is_released && view.previous.released.contains(&key) && (is_last || !is_namespace);
        let must_orphan = is_released && !child.is_being_deleted() && decide::is_to_be_orphaned(view, child);
        if is_due && !may_have_lost_owner(view, child) && (!must_orphan || is_sure_to_orphan(view, child)) {
            continue;
        }
        let mut manifest = match listed {
            _ if must_orphan => with_orphan_mark(view, child),
            Some(manifest) => manifest,
            None => manifest::kept(child),
        };
        // Not the others, since a Stack runs again when something that it uses is written.
        if is_in_background(view) && (is_released || is_namespace) {
            manifest["metadata"]["annotations"][GOES_WITH] = (*view.parent.metadata.uid).into();
        }
        manifests.push(manifest);
    }
    let mut children = manifests.iter().chain(due.values()).map(Child::new).collect::<Result<Vec<_>, _>>()?;
    children.sort_by(|a, b| a.id().cmp(&b.id()));
    Ok(children)
}

fn is_in_background(view: &View) -> bool {
    view.parent.is_being_deleted() && !view.is_let_alone && !view.parent.has_finalizer("foregroundDeletion")
}

/// Once its finalizer is off, an orphaning deletion looks like one in the background, and a stale child still looks owned.
/// An update from a stale copy fails, so a mark that has come back tells them apart. The Namespace's speaks for a child
/// that cannot be updated.
fn may_have_lost_owner(view: &View, child: &Object) -> bool {
    let is_marked =
        |it: &Object| manifest::annotation(&it.last_applied(), GOES_WITH) == Some(&view.parent.metadata.uid);
    is_in_background(view)
        && !child.is_being_deleted()
        && !is_marked(child)
        && !view.children.find("v1", "Namespace", &view.namespace).is_some_and(is_marked)
}

/// A Stack that says `Orphan` in a stale copy may since have been told to destroy, by a spec that has come and gone. An
/// update from a stale copy fails, so a mark of this generation that has come back rules that out.
fn is_sure_to_orphan(view: &View, stack: &Object) -> bool {
    manifest::annotation(&stack.last_applied(), ORPHANS_AT) == Some(&view.parent.metadata.generation.to_string())
}

/// This leaves out the spec's other edits, which the API server may be refusing.
fn with_orphan_mark(view: &View, stack: &Object) -> Value {
    let mut manifest = manifest::kept(stack);
    manifest["spec"]["deletionPolicy"] = "Orphan".into();
    manifest["metadata"]["annotations"][ORPHANS_AT] = view.parent.metadata.generation.to_string().into();
    manifest
}

/// The manifests of the spec that are due.
fn applied<'a>(view: &View, wanted: &'a Wanted) -> BTreeMap<Id<'a>, Value> {
    let place = view.place();
    let has_active = view.children.iter().any(|child| is_active(Id::observed(child)));
    let mut due = Vec::new();
    if !view.is_going && matches!(place, Place::Missing | Place::Own) {
        due.push(&wanted.namespace);
    }
    // While there is something to destroy, the spec still says how, and what the destroy uses can be mended.
    if matches!(place, Place::Own | Place::Borrowed) && (!view.is_going || has_active) {
        let may_start = !view.is_going && missing_ground(view, wanted).is_none();
        let is_due = |id: Id| !is_active(id) || may_start || id.among(view.children).is_some();
        due.extend(wanted.members.iter().filter(|it| is_due(Id::of(it)) && view.foreign(Id::of(it)).is_none()));
    }
    due.into_iter().map(|manifest| (Id::of(manifest), finish(view, manifest))).collect()
}

/// What must come before any Stack or Release is created.
///
/// A quota or a policy must hold for their first run. And a Stack that is still being destroyed after a revival would wait
/// for ever for a new dependant, and that for it.
pub(crate) fn missing_ground<'a>(view: &View, wanted: &'a Wanted) -> Option<Id<'a>> {
    wanted.members.iter().map(Id::of).find(|id| match id.among(view.children) {
        Some(live) => is_active(*id) && live.is_being_deleted(),
        None => !is_active(*id) && !is_shared(view, *id),
    })
}

/// A namespace that is borrowed may have a runner's identity already.
pub(super) fn is_shared(view: &View, id: Id) -> bool {
    is_identity(id) && view.foreign(id).is_some()
}

/// Tells a child that has been updated from one that is healthy and old.
pub(super) fn mark(manifest: &Value) -> String {
    names::digest([manifest.to_string()], 16)
}

fn finish(view: &View, wanted: &Value) -> Value {
    let (id, mut manifest) = (Id::of(wanted), wanted.clone());
    let metadata = &mut manifest["metadata"];
    if !id.is_core("Namespace") {
        metadata["namespace"] = view.namespace.as_str().into();
    }
    metadata["labels"][names::ENVIRONMENT_LABEL] = names::label_value(view.parent.name()).into();
    metadata["annotations"][names::REVISION_ANNOTATION] = mark(wanted).into();
    if is_active(id) {
        for (key, value) in retry::annotations(view, wanted) {
            metadata["annotations"][key] = value.into();
        }
    }
    match id.among(view.children) {
        Some(live) if is_active(id) => make_room_for_order(&mut manifest, live),
        None if is_terrace(id, "Release") => hold_until_seen(&mut manifest),
        live => stored_form::respell(&mut manifest, || live.map(Object::content).unwrap_or_default()),
    }
    manifest
}

/// A teardown allows the deletion of the Stacks once no Release is in view, and the garbage collector may act on that at any later
/// time. So a Release is created suspended, and starts only after it has been in view.
fn hold_until_seen(manifest: &mut Value) {
    manifest["spec"]["suspend"] = true.into();
    manifest["metadata"]["annotations"][names::REVISION_ANNOTATION] = names::UNSEEN_MARK.into();
}
