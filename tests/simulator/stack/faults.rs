//! What happens to a Stack's real resources and state behind its back.

use super::{
    engine::{DRIFTED, SERVER, State},
    invariants::{self, Facts},
};
use crate::model::{Weather, World};

pub fn strike(world: &mut World, stacks: &[&str]) {
    let stack = *world.random.choice(stacks).unwrap();
    if world.strikes(Weather::Destructive, 60) {
        drift(world, stack);
    }
    if world.strikes(Weather::Destructive, 120) {
        swap_state(world, stack);
    }
}

pub fn drift(world: &mut World, stack: &str) {
    // Nothing can tell such an edit from a value that the service has dropped, as docs/drift.md says.
    if invariants::facts(world, stack).is_creating_server() {
        return;
    }
    let value = format!("{DRIFTED}{}", world.api.now);
    if let Some(real) = world.stack.cloud(stack).real.get_mut(SERVER) {
        *real = value;
        world.reach("drift", stack);
        let Facts { holder, is_unfinished, seems_crashed, state_swapped, .. } = invariants::facts(world, stack);
        // After a crash there is no baseline, and so nothing but the state to hold a plan against.
        if holder.is_none() && !*is_unfinished && !*seems_crashed && !*state_swapped && world.random.u8(..3) == 0 {
            world.stack.cloud(stack).refresh_from_a_laptop();
            world.reach("drift that the state has", stack);
        }
    }
}

/// Only between runs, since the engine locks the state and refuses a stale plan.
pub fn swap_state(world: &mut World, stack: &str) {
    let Facts { holder: None, crashed: false, state_swapped: false, .. } = invariants::facts(world, stack) else {
        return;
    };
    let (loses, lineage) = (world.random.u8(..4) == 0, world.api.writes);
    let cloud = world.stack.cloud(stack);
    if cloud.state.resources.is_empty() {
        return;
    }
    let backup = cloud.backups.pop().filter(|backup| !loses && backup.serial > 0);
    let fault = if backup.is_some() { "restored state" } else { "lost state" };
    cloud.state = backup.unwrap_or(State { lineage, ..State::default() });
    invariants::facts(world, stack).state_swapped = true;
    world.reach(fault, stack);
}
