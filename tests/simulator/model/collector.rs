//! The garbage collector.

use std::{collections::BTreeSet, rc::Rc};

use serde_json::Value;

use super::{Kind, Object, World};

pub const FOREGROUND: &str = "foregroundDeletion";
pub const ORPHAN: &str = "orphan";

/// Returns whether there is more to do.
pub fn collect(world: &mut World) -> bool {
    let all: Vec<Rc<Object>> = world.api.all().cloned().collect();
    let alive: BTreeSet<&str> = all.iter().map(|object| object.uid.as_str()).collect();
    for object in all.iter().filter(|object| !object.deleting) {
        if let Some(gone) = object.owners.iter().find(|owner| !alive.contains(owner.as_str())) {
            take_from(world, object, gone, None);
        }
    }
    let mut busy = false;
    for owner in all.iter().filter(|owner| owner.deleting) {
        let Some(finalizer) = [FOREGROUND, ORPHAN].into_iter().find(|name| owner.has_finalizer(name)) else {
            continue;
        };
        busy = true;
        let dependents = world.api.owned_by(&owner.uid);
        if dependents.is_empty() {
            world.api.remove_finalizer(owner.kind, &owner.name, finalizer);
        }
        for dependent in dependents {
            if finalizer == ORPHAN {
                disown(world, &dependent, &owner.uid);
            } else {
                let has_dependents = dependent.kind == Kind::Job || !world.api.owned_by(&dependent.uid).is_empty();
                take_from(world, &dependent, &owner.uid, has_dependents.then_some(finalizer));
            }
        }
    }
    busy
}

/// An object goes with its last owner.
fn take_from(world: &mut World, object: &Object, owner: &str, finalizer: Option<&str>) {
    if object.owners.iter().all(|other| other == owner) {
        world.api.delete(object.kind, &object.name, finalizer);
    } else {
        disown(world, object, owner);
    }
}

fn disown(world: &mut World, object: &Object, owner: &str) {
    world.api.update(object.kind, &object.name, |json| {
        if let Value::Array(owners) = &mut json["metadata"]["ownerReferences"] {
            owners.retain(|other| other["uid"] != owner);
        }
    });
}
