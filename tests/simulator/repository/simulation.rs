//! One schedule: a stormy stretch, then calm until everything has settled.

use terrace_core::api::settings::Settings;

use super::{
    changes::Change,
    forge, invariants,
    module::{APP, NETWORK, VAULT},
    operator::{self, INTERVAL},
    planted::Bug,
    team,
    watcher::Watchers,
};
use crate::{
    model::{self, Caches, Script, Weather, World},
    subject::Invariant,
};

const STORM_SECONDS: i64 = 200;

pub type Simulation = model::Simulation<Scenario>;

#[derive(Debug)]
pub struct Scenario {
    /// That of the storm. The watcher's own faults need no destructive one, in which few plans get as far as a review.
    pub weather: Weather,
    pub watchers: Watchers,
}

impl Script for Scenario {
    // A write may land for 45 seconds, and the next look must follow.
    const QUIET_SECONDS: i64 = 60;
    const JOB_FAULT_RARITY: u32 = 3;

    fn play(&self, world: &mut World, _: &Caches) {
        forge::land_late_writes(world, world.api.now);
        self.watchers.step(world);
    }

    fn strike(&self, world: &mut World) {
        if world.strikes(Weather::Unreliable, 70) {
            let (until, witness) = (world.api.now + world.random.i64(5..30), &mut world.repository);
            match world.random.u8(..3) {
                0 => witness.git.away_until = until,
                1 => witness.forge.away_until = until,
                _ => witness.forge.limited_until = until,
            }
        }
    }

    fn attend(&self, world: &mut World) {
        operator::attend(world);
    }
}

impl Simulation {
    pub fn new(seed: u64, bug: Option<Bug>) -> Self {
        let mut world = World::new(seed);
        (world.repository.bug, world.repository.reviews_approve) = (bug, world.random.u8(..10) > 0);
        let folders = world.random.choice([&[NETWORK, APP][..], &[NETWORK, APP], &[NETWORK, VAULT]]).unwrap();
        let weather = if world.random.u8(..5) == 0 { Weather::Destructive } else { Weather::Unreliable };
        Self::install(world, folders, weather)
    }

    /// That Stack is applied.
    pub fn with_one_stack(seed: u64, bug: Option<Bug>) -> Self {
        let mut world = World::new(seed);
        (world.repository.bug, world.repository.reviews_approve) = (bug, true);
        let mut simulation = Self::install(world, &[NETWORK], Weather::Calm);
        simulation.wait(20);
        simulation
    }

    fn install(mut world: World, folders: &[&str], weather: Weather) -> Self {
        world.repository.is_played = true;
        operator::install(&mut world, folders);
        Self::assemble(world, Settings::default(), Scenario { weather, watchers: Watchers::default() })
    }

    pub fn wait(&mut self, seconds: i64) {
        self.wait_for(seconds, |_| false);
    }

    /// Returns whether it has happened in time.
    pub fn wait_for(&mut self, seconds: i64, has_happened: impl Fn(&mut World) -> bool) -> bool {
        for _ in 0..seconds {
            if self.world.violation.is_some() {
                break;
            }
            self.tick();
            if has_happened(&mut self.world) {
                return true;
            }
        }
        false
    }

    /// Every fault, and the team at any moment.
    pub fn storm(mut self) -> Self {
        // A Stack is planned for a pull request only after its own first run.
        let head_start = if self.world.random.u8(..5) == 0 { 0 } else { 30 };
        self.wait(head_start);
        self.world.weather = self.scenario.weather;
        for _ in 0..STORM_SECONDS {
            self.wait(1);
            let world = &mut self.world;
            match world.random.u8(..100) {
                _ if world.violation.is_some() => break,
                0..16 => team::act_at_random(world),
                16 => operator::act_at_random(world),
                17..21 => operator::attend(world),
                _ => {}
            }
        }
        self
    }

    /// The calm after the storm, in which everything must come right.
    pub fn recover(mut self) -> Self {
        self.come_to_rest();
        self.review_a_pull_request();
        self.push_alone();
        self.check_the_end();
        self
    }

    /// Lets everything settle, while a person mends what is amiss.
    pub fn come_to_rest(&mut self) {
        for _ in 0..10 {
            self.settle();
            invariants::require_that_no_approval_is_lost(&mut self.world);
            invariants::require_that_ready_is_true(&mut self.world);
            if self.world.violation.is_some() || !operator::tidy(&mut self.world) {
                break;
            }
        }
        if self.world.violation.is_none() {
            invariants::require_that_all_is_applied(&mut self.world);
            invariants::require_that_posts_are_final(&mut self.world);
        }
    }

    fn push_alone(&mut self) {
        let world = &mut self.world;
        if world.violation.is_some() {
            return;
        }
        world.repository.fetched.clear();
        let change = world.random.choice([Change::Readme, Change::Shared, Change::ServerAndSize]).unwrap();
        let commit = team::push_to_main(world, change, None);
        self.come_to_rest();
        invariants::require_that_only_the_affected_ran(&mut self.world, commit);
    }

    pub fn check_the_end(&mut self) {
        let writes = self.world.api.writes;
        self.scenario.watchers.kill();
        self.wait(2 * INTERVAL + 1);
        let is_quiet = self.world.api.writes == writes;
        self.world.require(is_quiet, Invariant::StaysQuiet, || "a new watcher wrote something".into());
        self.require_quiet_resync(86_400);
    }
}
