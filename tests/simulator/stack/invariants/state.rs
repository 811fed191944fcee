//! No state is lost: what must hold around rescued states and locks, and what the witness notes when a record goes.

use terrace_core::api::{names, stack::record::Run};

use crate::stack::{backend::LAPTOP, cloud::State, pod::own_secrets, witness::facts};
use crate::{
    model::{Kind, World},
    subject::Invariant,
};

fn rescued_states(world: &World, stack: &str) -> Vec<State> {
    let read = |name: &String| world.api.get(Kind::Secret, name).unwrap().json["data"]["state"].clone();
    let copies = own_secrets(world, stack, &[names::RESCUE_ROLE]);
    copies.iter().map(|name| serde_json::from_value(read(name)).unwrap()).collect()
}

/// While a rescued state waits, the one in the backend is out of date.
pub fn on_engine_start(world: &mut World, stack: &str, run: &Run) {
    let is_clear = rescued_states(world, stack).is_empty();
    world.require(is_clear, Invariant::NoStateIsLost, || format!("{} runs beside a rescued state", run.job));
}

/// After a lost record, a run may have taken the Stack before an earlier one rescues its state. It may then plan, but
/// not apply.
pub fn on_plan_start(world: &mut World, stack: &str, run: &Run) {
    if !facts(world, stack).holders.get(&run.pod).is_some_and(|holder| holder.began_beside_another) {
        on_engine_start(world, stack, run);
    }
}

/// A push may hang for longer than the Pod has left, so a copy must have been tried before it.
pub fn on_push(world: &mut World, stack: &str, has_tried_copy: bool) {
    world.require(has_tried_copy, Invariant::NoStateIsLost, || format!("{stack} pushes before it copies"));
}

/// It is enough that the backend has had the state once, since someone else may have deleted it since.
fn has_reached_backend(world: &mut World, stack: &str, unsaved: &State) -> bool {
    let backend = &world.stack.cloud(stack).backend;
    backend.backups.iter().chain([&backend.state]).any(|state| state == unsaved)
}

pub fn on_removal_of_copy(world: &mut World, stack: &str, unsaved: &State) {
    let was_saved = has_reached_backend(world, stack, unsaved);
    world.require(was_saved, Invariant::NoStateIsLost, || format!("{stack} removes the only copy"));
}

pub fn on_exit_with_unsaved_state(world: &mut World, stack: &str, run: &Run, unsaved: &State) {
    let is_kept = rescued_states(world, stack).contains(unsaved) || has_reached_backend(world, stack, unsaved);
    world.require(is_kept, Invariant::NoStateIsLost, || format!("{} ends with the only copy", run.job));
}

/// A run may release the lock of a run that has ended, or its own.
pub fn on_unlock(world: &mut World, stack: &str, run: &Run, holder: &str) {
    let is_in_use = holder == LAPTOP || (holder != run.pod && facts(world, stack).holders.contains_key(holder));
    world.require(!is_in_use, Invariant::OnlyAbandonedLocksAreReleased, || format!("{} unlocks {holder}", run.job));
    world.reach("released an abandoned lock", &run.job);
}

pub fn on_lost_record(world: &mut World, stack: &str) {
    let now = world.api.now;
    let facts = facts(world, stack);
    (facts.has_forgotten, facts.lost_record_at) = (true, Some(now));
    facts.has_forgotten_crash = facts.crashed;
    facts.holders.values_mut().for_each(|holder| holder.is_forgotten = true);
    // Only the record says which hooks a run is owed.
    world.stack.owed.retain(|_, owner| owner != stack);
}

pub fn on_restore(world: &mut World, stack: &str, has_record: bool, state_goes_back: bool) {
    on_lost_record(world, stack);
    let facts = facts(world, stack);
    (facts.is_restored, facts.is_unfinished) = (has_record, true);
    facts.state_swapped |= state_goes_back;
}

pub fn on_recreation(world: &mut World, stack: &str) {
    facts(world, stack).cascade = None;
}
