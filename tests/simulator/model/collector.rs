//! The garbage collector.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use serde_json::Value;

use super::{Kind, Object, World, admission};
use crate::subject;

pub const FOREGROUND: &str = "foregroundDeletion";
pub const ORPHAN: &str = "orphan";
const LONGEST_WAIT: i64 = 1000;

#[derive(Default)]
pub struct Collector {
    /// By the UID of each object that it was not allowed to delete.
    retries: BTreeMap<String, Retry>,
}

struct Retry {
    at: i64,
    wait: i64,
}

impl Collector {
    pub fn is_due(&self, world: &World) -> bool {
        self.retries.values().any(|retry| retry.at == world.api.now)
    }

    /// Returns whether there is more to do, beside its retries.
    pub fn collect(&mut self, world: &mut World) -> bool {
        let all: Vec<Rc<Object>> = world.api.all().cloned().collect();
        let alive: BTreeSet<&str> = all.iter().map(|object| object.uid.as_str()).collect();
        self.retries.retain(|uid, _| alive.contains(uid.as_str()));
        for object in all.iter().filter(|object| !object.deleting) {
            if let Some(gone) = object.owners.iter().find(|owner| !alive.contains(owner.as_str())) {
                self.take_from(world, object, gone, None);
            }
        }
        let mut busy = false;
        for owner in all.iter().filter(|owner| owner.deleting) {
            let Some(finalizer) = [FOREGROUND, ORPHAN].into_iter().find(|name| owner.has_finalizer(name)) else {
                continue;
            };
            let dependents = world.api.owned_by(&owner.uid);
            busy |= dependents.iter().all(|dependent| !self.retries.contains_key(&dependent.uid));
            if dependents.is_empty() {
                world.api.remove_finalizer(owner.kind, &owner.name, finalizer);
            }
            for dependent in dependents {
                if finalizer == ORPHAN {
                    disown(world, &dependent, &owner.uid);
                } else {
                    let has_dependents = dependent.kind == Kind::Job || !world.api.owned_by(&dependent.uid).is_empty();
                    self.take_from(world, &dependent, &owner.uid, has_dependents.then_some(finalizer));
                }
            }
        }
        busy
    }

    /// An object goes with its last owner. Each refusal doubles the wait for the next try.
    fn take_from(&mut self, world: &mut World, object: &Object, owner: &str, finalizer: Option<&str>) {
        if object.owners.iter().any(|other| other != owner) {
            return disown(world, object, owner);
        }
        let retry = self.retries.get(&object.uid);
        if object.deleting || retry.is_some_and(|retry| world.api.now < retry.at) {
            return;
        }
        if !admission::admits_deletion(world, admission::Caller::Collector, object) {
            let wait = retry.map_or(1, |retry| LONGEST_WAIT.min(2 * retry.wait));
            self.retries.insert(object.uid.clone(), Retry { at: world.api.now + wait, wait });
            return;
        }
        if self.retries.remove(&object.uid).is_some() {
            world.reach("collected after a refusal", &object.name);
        }
        if let Some(subject) = subject::of_child(object) {
            subject.on_collection(world, object);
        }
        world.api.delete(object.kind, &object.name, finalizer);
    }
}

fn disown(world: &mut World, object: &Object, owner: &str) {
    world.api.update(object.kind, &object.name, |json| {
        if let Value::Array(owners) = &mut json["metadata"]["ownerReferences"] {
            owners.retain(|other| other["uid"] != owner);
        }
    });
}
