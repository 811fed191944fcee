//! One fault that waits for a certain step of a run.
//!
//! In a storm, few runs get far, and the moments between two steps are short. An ambush is laid in calm weather, so
//! that each of those moments is struck often.

use terrace_core::stack::run::Step;

use super::{
    accidents,
    backend::Trouble,
    faults,
    scenario::{NETWORK, Scenario},
};
use crate::model::World;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ambush {
    /// The state is deleted between a plan and the reading of the state.
    StateLostAfterPlan,
    /// The state is deleted between an apply and the reading of the state.
    StateLostAfterApply,
    /// The record is deleted while a run waits, as it does at the gate.
    RecordLostInPause,
    /// The backend has this trouble when the engine saves the state.
    Unsaved(Trouble),
    /// The engine's next call hangs.
    Hang,
    /// The engine crashes after its next change, which the state then lacks.
    Crash,
}

pub fn lay(world: &mut World, scenario: &Scenario) {
    let away = Trouble::AwayUntil(world.api.now + world.random.i64(10..40));
    let mut choices = [away, away, Trouble::Refuses, Trouble::DropsPushes].map(Ambush::Unsaved).to_vec();
    choices.extend([Ambush::StateLostAfterPlan, Ambush::StateLostAfterApply, Ambush::Crash]);
    if scenario.has_short_timeout {
        choices.extend([Ambush::Hang; 6]);
    }
    if scenario.before_apply > 0 && scenario.stacks.len() == 1 {
        choices.extend([Ambush::RecordLostInPause; 3]);
    }
    world.stack.ambush = world.random.choice(choices);
    world.log(format!("ambush: {:?}", world.stack.ambush));
}

/// Strikes if this is the step that the ambush waits for. Those inside the engine are sprung there.
pub fn before_step(world: &mut World, stack: &str, step: &Step) {
    match (world.stack.ambush, step) {
        _ if stack != NETWORK => return,
        (Some(Ambush::StateLostAfterPlan), Step::ReadPlan(..))
        | (Some(Ambush::StateLostAfterApply), Step::PullState(_)) => faults::lose_state(world, stack),
        (Some(Ambush::RecordLostInPause), Step::Pause(..)) => accidents::lose_record(world),
        _ => return,
    }
    world.stack.ambush = None;
}
