//! The deletion of the namespace: nothing can start in it, and all in it goes.

use super::{Api, Kind, NAMESPACE, World, admission};

/// Stands for the entry in a Namespace's `spec.finalizers`.
pub const FINALIZER: &str = "kubernetes";

/// Whether anything can be created in it. A schedule without an Environment may take it for granted.
pub fn is_open(api: &Api) -> bool {
    api.get(Kind::Namespace, NAMESPACE).map_or(api.history(Kind::Environment).is_empty(), |it| !it.deleting)
}

/// Returns whether there is more to do.
pub fn empty(world: &mut World) -> bool {
    if !world.api.get(Kind::Namespace, NAMESPACE).is_some_and(|namespace| namespace.deleting) {
        return false;
    }
    if world.random.u8(..3) > 0 {
        return true;
    }
    let contents: Vec<_> = world.api.all().filter(|object| object.kind.is_namespaced()).cloned().collect();
    if contents.is_empty() {
        world.reach("the namespace is gone", NAMESPACE);
        world.api.remove_finalizer(Kind::Namespace, NAMESPACE, FINALIZER);
    }
    for object in contents {
        if admission::admits_deletion(world, admission::Caller::Other, &object) {
            world.api.delete(object.kind, &object.name, None);
        }
    }
    true
}
