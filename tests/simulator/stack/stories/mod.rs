//! Races that a search finds only rarely, each told step by step and without chance faults.

mod hooks;
mod memory;
mod stale_record;

use terrace_core::api::{names, stack::record::Record};

use crate::model::{Kind, World, collector::ORPHAN, jobs};
use crate::stack::{
    scenario::{Cascade, NETWORK, Scenario},
    simulation::Simulation,
};

impl Simulation {
    fn with_an_after_apply_hook(finalizer: &'static str) -> Self {
        let scenario = Scenario {
            stacks: &[NETWORK],
            before_apply: 0,
            after_apply: 1,
            waits: false,
            checks: false,
            habits: false,
            has_short_timeout: false,
            accident: None,
            deletion_policy: "Destroy",
            deletion: Some(Cascade(Some(finalizer))),
            ..Self::new(0, None).scenario
        };
        let mut simulation = Self::assemble(World::new(0), scenario.settings(), scenario);
        simulation.scenario.install(&mut simulation.world);
        simulation
    }

    fn with_hooks_and_policy(after_apply: usize, deletion_policy: &'static str) -> Self {
        let scenario = Scenario { after_apply, deletion_policy, ..Self::with_an_after_apply_hook(ORPHAN).scenario };
        let mut simulation = Self::assemble(World::new(0), scenario.settings(), scenario);
        simulation.scenario.install(&mut simulation.world);
        simulation
    }

    fn kill_every_pod_for(&mut self, seconds: usize) {
        for _ in 0..seconds {
            self.tick();
            for pod in jobs::live_pods(&self.world) {
                self.kubernetes.end(&mut self.world, &pod, 137);
            }
        }
    }

    fn delete_every_job(&mut self) {
        for job in self.world.api.list(Kind::Job) {
            self.world.api.delete(Kind::Job, &job.name, None);
        }
    }

    fn await_that(&mut self, what: &str, holds: impl Fn(&World) -> bool) {
        let deadline = self.world.api.now + 100;
        while !holds(&self.world) {
            assert!(self.world.api.now < deadline, "not seen that {what}:\n{}", self.world.trace.join("\n"));
            self.tick();
        }
    }

    fn await_receipt(&mut self, ending: &str) {
        self.await_that(&format!("a receipt ends in {ending}"), |world| {
            world.api.list(Kind::ControllerRevision).iter().any(|receipt| receipt.name.ends_with(ending))
        });
    }

    fn stall(&mut self, kind: Kind, seconds: i64) {
        self.metacontroller.caches.stall(kind, self.world.api.now + seconds);
    }

    /// Metacontroller sees the Job go before it sees why.
    fn delete_just_before_the_hook_starts(&mut self) {
        self.await_receipt("-a0-started");
        self.metacontroller.caches.advance(&mut self.world, &[Kind::ControllerRevision]);
        // By the time that it does, the garbage collector has finished.
        self.stall(Kind::Job, 5);
        self.stall(Kind::ControllerRevision, 10);
        self.stall(Kind::Stack, 15);
        self.scenario.delete(&mut self.world);
        self.kubernetes.step(&mut self.world);
    }

    fn ends_well(mut self) {
        (0..30).for_each(|_| self.tick());
        let world = self.recover().world;
        println!("{}", world.trace.join("\n"));
        assert!(world.violation.is_none(), "{:?}", world.violation);
    }
}

fn live_record(world: &World) -> Record {
    crate::stack::pod::record_in(&world.api.get(Kind::ConfigMap, &names::record(NETWORK)).unwrap())
}
