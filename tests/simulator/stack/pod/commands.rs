//! The engine in the Pod of a run for `terrace exec`.

use terrace_core::stack::{
    command::{Command, Instance, Operation},
    run::{Attempt, CommandCall, StateContents},
};

use super::Runner;
use crate::{
    model::World,
    stack::{invariants, scenario::CANARY},
};

impl Runner {
    pub(super) fn read_state(&mut self, world: &mut World) -> Attempt<StateContents> {
        let identity = self.pull_state(world)?;
        let instance = |(address, value): (&String, &String)| Instance {
            address: address.clone(),
            kind: "model".into(),
            content: value.clone(),
            id: None,
        };
        Ok(StateContents {
            identity,
            instances: self.engine.state.resources.iter().map(instance).collect(),
            ..StateContents::default()
        })
    }

    pub(super) fn run_command(&mut self, world: &mut World, command: &Command) -> Attempt<CommandCall> {
        self.check_stop(world)?;
        self.is_spent = true;
        invariants::on_request_carried_out(world, &self.stack, &self.run, &self.run.order.request);
        // What it prints is secret, so any of it in a status is a leak.
        let exit = |code| Ok(CommandCall { exit_code: Some(code), stdout: CANARY.into(), ..CommandCall::default() });
        let Operation::Remove(addresses) = &command.action else { return exit(0) };
        let (now, backend) = (world.api.now, &mut world.stack.cloud(&self.stack).backend);
        let (mut state, removed) = (backend.state.clone(), addresses[0].as_str());
        if backend.holder.is_some() || !backend.is_taking_states(now) || state.resources.remove(removed).is_none() {
            return exit(1);
        }
        state.serial += 1;
        backend.write(state);
        let id = &self.machine.record.active.as_ref().unwrap().account.plan;
        invariants::on_irreversible_step(world, &self.stack, &self.run);
        invariants::on_forget(world, &self.stack, &self.run, id, self.has_copied_state);
        exit(0)
    }
}
