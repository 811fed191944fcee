//! What happens to a Stack's real resources and its backend behind its back.

use super::{
    ambush::Ambush,
    backend::{LAPTOP, Trouble},
    cloud::{DRIFTED, SERVER, State},
    witness::{Facts, facts},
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
    // The seconds in which a run has read the state and not yet acted on it are few, and matter most.
    if facts(world, stack).is_held() && world.strikes(Weather::Destructive, 100) {
        lose_state(world, stack);
    }
    if world.strikes(Weather::Destructive, 150) {
        lock_from_a_laptop(world, stack);
    }
}

pub fn drift(world: &mut World, stack: &str) {
    // Nothing can tell such an edit from a value that the service has dropped, as docs/drift.md says.
    if facts(world, stack).is_setting_server() {
        return;
    }
    let value = format!("{DRIFTED}{}", world.api.now);
    if let Some(real) = world.stack.cloud(stack).real.get_mut(SERVER) {
        *real = value;
        world.reach("drift", stack);
        let facts = facts(world, stack);
        // After a crash there is no baseline, and so nothing but the state to hold a plan against.
        let has_baseline = !facts.is_unfinished && !facts.seems_crashed && !facts.state_swapped && !facts.has_forgotten;
        if !facts.is_held() && has_baseline && world.random.u8(..3) == 0 {
            world.stack.cloud(stack).refresh_from_a_laptop();
            world.reach("drift that the state has", stack);
        }
    }
}

/// Between runs, someone puts an earlier state back, or deletes it.
pub fn swap_state(world: &mut World, stack: &str) {
    let known @ Facts { crashed: false, state_swapped: false, .. } = facts(world, stack) else { return };
    if known.is_held() {
        return;
    }
    let loses = world.random.u8(..4) == 0;
    let backend = &mut world.stack.cloud(stack).backend;
    match backend.backups.pop().filter(|backup| !loses && backup.serial > 0 && !backend.state.resources.is_empty()) {
        Some(backup) => {
            backend.state = backup;
            facts(world, stack).state_swapped = true;
            world.reach("restored state", stack);
        }
        None => lose_state(world, stack),
    }
}

/// A restored Stack cannot miss a state that its backup never knew, as docs/backup.md says.
pub fn lose_state(world: &mut World, stack: &str) {
    let Facts { crashed: false, state_swapped: false, is_restored_blank: false, .. } = facts(world, stack) else {
        return;
    };
    let backend = &mut world.stack.cloud(stack).backend;
    if !backend.state.resources.is_empty() {
        backend.write(State::default());
        facts(world, stack).state_swapped = true;
        world.reach("lost state", stack);
    }
}

fn lock_from_a_laptop(world: &mut World, stack: &str) {
    let (now, seconds) = (world.api.now, world.random.i64(5..40));
    let backend = &mut world.stack.cloud(stack).backend;
    if backend.lock(LAPTOP, now).is_ok() {
        backend.laptop_until = now + seconds;
        world.reach("locked from a laptop", stack);
    }
}

/// Strikes just as the engine is about to save a state.
pub fn strike_backend(world: &mut World, stack: &str) {
    if let Some(Ambush::Unsaved(trouble)) = world.stack.ambush {
        world.stack.ambush = None;
        world.stack.cloud(stack).backend.trouble = Some(trouble);
    } else if world.strikes(Weather::Destructive, 6) {
        let away = Trouble::AwayUntil(world.api.now + world.random.i64(1..20));
        let trouble = world.random.choice([away, away, Trouble::Refuses, Trouble::DropsPushes]);
        world.log(format!("the backend has trouble: {trouble:?}"));
        world.stack.cloud(stack).backend.trouble = trouble;
    }
}
