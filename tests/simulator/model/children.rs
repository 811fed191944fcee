//! How Metacontroller finds a parent's children, and writes those that the hook wants.

use std::rc::Rc;

use serde_json::Value;

use super::{
    Kind, NAMESPACE, Object, Weather, World, admission,
    apply::{self, LAST_APPLIED},
    cache::Caches,
    namespaces, push, text,
    wire::{Controller, Groups},
};
use crate::subject::Invariant;

pub const SELECTOR_LABEL: &str = "controller-uid";

pub fn is_adoptable(object: &Object, parent: &Object) -> bool {
    object.controller.is_none() && !object.deleting && object.json["metadata"]["labels"][SELECTOR_LABEL] == parent.uid
}

/// Before it adopts, Metacontroller reads the parent live. If that is going away, the sync fails.
pub fn claim(world: &mut World, caches: &Caches, controller: &Controller, parent: &Object) -> Option<Groups> {
    let mut groups = Groups::new();
    for &kind in controller.child_kinds.keys() {
        let group = groups.entry(kind).or_default();
        for object in caches.of(kind).values() {
            if object.is_controlled_by(parent) {
                group.push(object.clone());
            } else if !parent.deleting && is_adoptable(object, parent) {
                world.api.live(parent).filter(|live| !live.deleting)?;
                let Some(live) = world.api.live(object) else { continue };
                if live.controller.is_none() {
                    world.reach("adopted", &object.name);
                    let adopt =
                        |json: &mut Value| push(&mut json["metadata"]["ownerReferences"], parent.as_controller());
                    world.api.update(kind, &object.name, adopt);
                }
                group.push(object.clone());
            }
        }
    }
    Some(groups)
}

/// Deletes, then creates and updates. Returns whether every write went through.
pub fn write(
    world: &mut World,
    controller: &Controller,
    parent: &Object,
    seen: &Groups,
    desired: &mut [Value],
) -> bool {
    let (mut succeeded, mut is_refused) = (true, false);
    let mut gets_through = |world: &mut World, name: &str| {
        let fails = world.strikes(Weather::Unreliable, 8);
        if fails {
            world.reach("failed child write", name);
        }
        succeeded &= !fails;
        !fails
    };
    let identify =
        |wanted: &Value| (Kind::named(text(&wanted["kind"])).unwrap(), text(&wanted["metadata"]["name"]).to_string());
    let identities: Vec<_> = desired.iter().map(identify).collect();
    for child in seen.values().flatten().filter(|child| !child.deleting) {
        let omitted = !identities.iter().any(|(kind, name)| *kind == child.kind && *name == child.name);
        if omitted && world.api.live(child).is_some() && gets_through(world, &child.name) {
            if !admission::admits_deletion(world, admission::Caller::Other, child) {
                is_refused = true;
                continue;
            }
            controller.subject.on_omission(world, parent, child);
            world.api.delete(child.kind, &child.name, None);
        }
    }
    for ((kind, name), wanted) in identities.into_iter().zip(desired) {
        let seen = seen[&kind].iter().find(|child| child.name == name);
        let live = world.api.get(kind, &name);
        // A create under a taken name and an update from a stale copy are conflicts, which Metacontroller swallows.
        let can_write = match (seen, live) {
            (Some(seen), Some(live)) => controller.child_kinds[&kind] && !seen.deleting && Rc::ptr_eq(&live, seen),
            (seen, live) => seen.is_none() && live.is_none(),
        };
        if !can_write {
            continue;
        }
        wanted["metadata"]["labels"][SELECTOR_LABEL] = parent.uid.as_str().into();
        if parent.kind.is_namespaced() {
            wanted["metadata"]["namespace"] = NAMESPACE.into();
        }
        if seen.is_some_and(|seen| seen.already_has.get() == Some(wanted)) {
            continue;
        }
        let applied = wanted.to_string();
        if let Some(seen) = seen {
            let merged = apply::onto(seen, wanted, &applied);
            if merged == seen.json {
                seen.already_has.get_or_init(|| wanted.take());
            } else if gets_through(world, &name) {
                world.log(format!("update {kind:?} {name}"));
                let stays = seen.json["spec"]["template"] == merged["spec"]["template"];
                let is_legal = kind != Kind::Job || (stays && wanted["spec"]["suspend"] != true);
                world.require(is_legal, Invariant::JobTemplatesStay, || name.clone());
                controller.subject.on_write(world, parent, kind, wanted);
                world.api.update(kind, &name, |json| *json = merged);
            }
        } else if kind.is_namespaced() && !namespaces::is_open(&world.api) {
            world.reach("nothing can start in the namespace", &name);
            is_refused = true;
        } else if gets_through(world, &name) {
            world.log(format!("create {kind:?} {name}"));
            controller.subject.on_write(world, parent, kind, wanted);
            wanted["metadata"]["annotations"][LAST_APPLIED] = applied.into();
            push(&mut wanted["metadata"]["ownerReferences"], parent.as_controller());
            world.api.create(kind, &name, wanted.take());
        }
    }
    succeeded && !is_refused
}
