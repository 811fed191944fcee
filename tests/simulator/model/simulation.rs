//! The models together, a second at a time.

use terrace_core::api::settings::Settings;

use super::{
    Caches, Kind, Weather, World, admission, faults, kubernetes::Kubernetes, metacontroller::Metacontroller, shards,
};
use crate::subject::Invariant;

/// Beside three of the longest waits. A rescue alone may take five minutes of it.
const SETTLING_SECONDS: i64 = 700;
/// After this long without a write, the user looks although a Pod still runs: it may wait for them, and has no timeout here.
const PATIENCE_SECONDS: i64 = 60;

/// What a schedule adds to the models.
pub trait Script {
    /// Longer than any wait of the hook's.
    const QUIET_SECONDS: i64;
    /// Divides the chance that a Job is deleted or killed.
    const JOB_FAULT_RARITY: u32 = 1;
    /// The kinds of parent that `play` stands in for.
    const PLAYED: &'static [Kind] = &[];

    /// Stands in for controllers that share Metacontroller's caches.
    fn play(&self, _world: &mut World, _caches: &Caches) {}
    /// Faults of its own.
    fn strike(&self, _world: &mut World) {}
    /// Does what the status asks of a person.
    fn attend(&self, world: &mut World);
    /// Looks at the world after each second.
    fn observe(&self, _world: &mut World) {}
}

pub struct Simulation<S> {
    pub world: World,
    pub scenario: S,
    pub metacontroller: Metacontroller,
    pub other_shard: Option<Metacontroller>,
    pub kubernetes: Kubernetes,
}

impl<S: Script> Simulation<S> {
    pub fn assemble(world: World, settings: Settings, scenario: S) -> Self {
        let [first, other] = shards::NAMES.map(|name| world.has_shards.then_some(name));
        Self {
            world,
            scenario,
            other_shard: other.map(|name| Metacontroller::new(settings.clone(), S::PLAYED, Some(name))),
            metacontroller: Metacontroller::new(settings, S::PLAYED, first),
            kubernetes: Kubernetes::default(),
        }
    }

    pub fn tick(&mut self) {
        self.world.api.now += 1;
        if self.world.weather > Weather::Calm {
            faults::strike(self);
        }
        admission::watch(&mut self.world);
        self.metacontroller.step(&mut self.world);
        if let Some(shard) = &mut self.other_shard {
            shard.step(&mut self.world);
            shards::assign(&mut self.world);
        }
        self.scenario.play(&mut self.world, &self.metacontroller.caches);
        self.kubernetes.step(&mut self.world);
        self.scenario.observe(&mut self.world);
    }

    /// Runs without faults, for a user who does what the status asks, until nothing more happens.
    pub fn settle(&mut self) {
        self.world.weather = Weather::Calm;
        self.world.log("calm");
        let (deadline, mut quiet) = (self.world.api.now + SETTLING_SECONDS + 3 * S::QUIET_SECONDS, 0);
        let mut silent = 0;
        while quiet < S::QUIET_SECONDS && self.world.violation.is_none() {
            let writes = self.world.api.writes;
            self.tick();
            let world = &mut self.world;
            if quiet == 3 || (quiet == 0 && silent == PATIENCE_SECONDS) {
                self.scenario.attend(world);
            }
            let is_at_rest = |shard: &Metacontroller| shard.is_idle(world) && shards::have_arrived(world, S::PLAYED);
            let is_idle = self.metacontroller.is_idle(world)
                && self.kubernetes.is_idle(world)
                && self.other_shard.as_ref().is_none_or(is_at_rest);
            silent = if world.api.writes == writes { silent + 1 } else { 0 };
            quiet = if is_idle && world.api.writes == writes { quiet + 1 } else { 0 };
            world.require(world.api.now < deadline, Invariant::Converges, || "it never comes to rest".into());
        }
    }

    pub fn require_quiet_resync(&mut self, after_seconds: i64) {
        let world = &mut self.world;
        let writes = world.api.writes;
        world.api.now += after_seconds;
        for metacontroller in [&mut self.metacontroller].into_iter().chain(&mut self.other_shard) {
            metacontroller.restart(world);
            metacontroller.step(world);
        }
        world.require(world.api.writes == writes, Invariant::StaysQuiet, || "a resync wrote something".into());
    }
}
