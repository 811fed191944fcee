//! A second Metacontroller, with caches of its own, and parents that move between the two.

use terrace_core::{api::names::SHARD_LABEL, shard::holder_of};

use super::{Kind, Object, Weather, World, items, text};

/// The schedules from this seed on have two shards.
pub const FIRST_SEED: u64 = 1_000_000_000;
pub const NAMES: [&str; 2] = ["main", "other"];
/// The kinds of parent that are shared.
pub const KINDS: [Kind; 3] = [Kind::Stack, Kind::Release, Kind::Environment];
/// It stands for the twenty minutes for which Metacontroller keeps a parent's rules.
pub const RULES_SECONDS: i64 = 40;
/// It stands for the pause that the server asks for when it refuses a shard.
pub const PAUSE_SECONDS: i64 = 5;

pub fn label_of(parent: &Object) -> &str {
    text(&parent.json["metadata"]["labels"][SHARD_LABEL])
}

/// The controllers that have a finalizer on it.
pub fn holders(parent: &Object) -> Vec<&str> {
    items(&parent.json["metadata"]["finalizers"]).iter().filter_map(|finalizer| holder_of(text(finalizer))).collect()
}

/// Stands in for the controller that labels parents, under an operator who keeps changing their mind.
pub fn assign(world: &mut World) {
    for parent in KINDS.into_iter().flat_map(|kind| world.api.list(kind)).collect::<Vec<_>>() {
        let shard = match label_of(&parent) {
            "" if !world.strikes(Weather::Unreliable, 2) => NAMES[world.random.usize(..2)],
            "" => continue,
            now if world.strikes(Weather::Unreliable, 25) => {
                world.reach("moved to another shard", &parent.name);
                NAMES[usize::from(now == NAMES[0])]
            }
            _ => continue,
        };
        world.api.update(parent.kind, &parent.name, |json| json["metadata"]["labels"][SHARD_LABEL] = shard.into());
    }
}

/// Whether each parent that is to stay is held by its own shard alone.
pub fn have_arrived(world: &World, played: &[Kind]) -> bool {
    let has_arrived = |parent: &Object| matches!(holders(parent)[..], [only] if only.ends_with(label_of(parent)));
    let served = KINDS.into_iter().filter(|kind| !played.contains(kind));
    served.flat_map(|kind| world.api.list(kind)).all(|parent| parent.deleting || has_arrived(&parent))
}
