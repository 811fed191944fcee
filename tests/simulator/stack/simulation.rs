//! One schedule: a stormy stretch, then calm until everything has settled.

use terrace_core::api::names;

use super::{
    ambush,
    cloud::{self, DRIFTED, RESTLESS},
    faults, invariants,
    planted::Bug,
    proposal,
    scenario::{self, APP, NETWORK, Scenario},
    team::{self, Team},
};
use crate::{
    model::{self, Kind, Script, Weather, World},
    subject::Invariant,
};

const STORM_SECONDS: i64 = 150;

pub type Simulation = model::Simulation<Scenario>;

impl Script for Scenario {
    // Shorter than the interval.
    const QUIET_SECONDS: i64 = 35;

    fn strike(&self, world: &mut World) {
        faults::strike(world, self.stacks);
    }

    fn attend(&self, world: &mut World) {
        if !self.perpetual_diff {
            proposal::attend(world);
            self.stacks.iter().any(|name| self.attend_to(world, name));
        }
    }
}

impl Simulation {
    pub fn new(seed: u64, bug: Option<Bug>) -> Self {
        let mut world = World::new(seed);
        world.stack.bug = bug;
        let scenario = Scenario::draw(&mut world.random);
        Self::assemble(world, scenario.settings(), scenario)
    }

    /// Under manifests/overlays/large, whatever the seed draws.
    pub fn without_pods(seed: u64) -> Self {
        let Self { world, scenario, .. } = Self::new(seed, None);
        let scenario = Scenario { sees_pods: false, ..scenario };
        Self::assemble(world, scenario.settings(), scenario)
    }

    /// With a [`Team`] and its Proposal. Its queue has further Stacks, whose checks would leave no quiet time.
    pub fn with_team(seed: u64, bug: Option<Bug>) -> Self {
        let Self { mut world, mut scenario, .. } = Self::new(seed, bug);
        let team = Team::draw(&mut world.random);
        if team.limit.is_some() && scenario.accident.is_none() {
            scenario = Scenario { stacks: &[NETWORK, "cache", "dns", APP], checks: false, ..scenario };
        }
        proposal::open(&mut world);
        (world.stack.wishes.team, world.stack.wishes.may_forget) = (Some(team), scenario.accident.is_some());
        Self::assemble(world, scenario.settings(), scenario)
    }

    /// Every fault, and edits at any moment.
    pub fn storm(mut self) -> Self {
        self.scenario.install(&mut self.world);
        // In a storm an upstream is seldom Applied, so its dependant would hardly ever get to run.
        // And a Stack's first apply, of which nothing is known beforehand, would seldom meet an ambush.
        let is_ambushed = self.world.random.u8(..5) == 0;
        if is_ambushed {
            ambush::lay(&mut self.world, &self.scenario);
        }
        if is_ambushed || (self.scenario.stacks.len() > 1 && self.world.random.u8(..4) > 0) {
            scenario::heal_proxy(&mut self.world);
            (0..30).for_each(|_| self.tick());
        }
        self.world.weather = Weather::Destructive;
        let (start, random) = (self.world.api.now, &mut self.world.random);
        let (deletion, healing) = (start + random.i64(3..STORM_SECONDS - 20), start + random.i64(1..40));
        let accident_at = start + random.i64(10..STORM_SECONDS);
        let backup_at = random.i64(start + 1..accident_at);
        let mut backup = None;
        while self.world.api.now < start + STORM_SECONDS && self.world.violation.is_none() {
            self.tick();
            if self.world.api.now == backup_at {
                backup = Some(self.back_up());
            }
            if let Some(accident) = self.scenario.accident.filter(|_| self.world.api.now == accident_at) {
                self.suffer(accident, backup.as_ref().unwrap());
            }
            let world = &mut self.world;
            match world.random.u8(..50) {
                0..=2 => self.scenario.edit_at_random(world),
                3..=8 => {
                    let name = world.random.choice(self.scenario.stacks).unwrap();
                    self.scenario.attend_to(world, name);
                }
                9..=13 if world.stack.wishes.team.is_some() => {
                    let name = world.random.choice(self.scenario.stacks).unwrap();
                    team::act_at_random(world, name);
                }
                _ => {}
            }
            if world.api.now == healing {
                scenario::heal_proxy(world);
            }
            if world.api.now == deletion {
                self.scenario.delete(world);
            }
        }
        self
    }

    /// The calm after the storm, in which everything must come right.
    pub fn recover(mut self) -> Self {
        self.settle();
        self.ask_for_single_runs();
        self.prompt_only_the_dependant();
        self.change_what_the_dependant_reads();
        self.aftershock();
        self.ambush_a_run();
        // A team's further Stacks look for commits only when they are asked to.
        if self.world.stack.wishes.team.is_some() {
            self.merge_the_proposal();
            self.scenario.stacks.iter().for_each(|name| scenario::try_again(&mut self.world, name));
            self.settle();
        }
        self.check_the_end();
        self
    }

    /// In a storm, few requests get as far as their approval.
    fn ask_for_single_runs(&mut self) {
        let Some(team) = self.world.stack.wishes.team else { return };
        for _ in 0..3 {
            team::act_at_random(&mut self.world, NETWORK);
            self.world.weather = Weather::Unreliable;
            (0..10).for_each(|_| self.tick());
            self.settle();
        }
        // The status changes at each edge of a window, so a resync would never be quiet.
        if team.has_windows {
            for name in self.scenario.stacks {
                scenario::set(&mut self.world, name, &["spec", "windows"], serde_json::json!([]));
            }
            self.settle();
        }
    }

    /// Has the dependant find a commit before its upstream does.
    fn prompt_only_the_dependant(&mut self) {
        if self.scenario.stacks.len() > 1 && self.scenario.deletion.is_none() {
            scenario::commit(&mut self.world);
            scenario::try_again(&mut self.world, scenario::APP);
            self.settle();
        }
    }

    /// Nobody prompts the dependant after its upstream has changed, or has recovered from an older state.
    fn change_what_the_dependant_reads(&mut self) {
        if self.scenario.stacks.len() == 1 || !self.scenario.reads_state || self.scenario.deletion.is_some() {
            return;
        }
        scenario::set(&mut self.world, scenario::NETWORK, &["spec", "vars", "disk"], "larger".into());
        self.settle();
        invariants::require_that_the_dependant_follows(&mut self.world);

        faults::swap_state(&mut self.world, scenario::NETWORK);
        scenario::try_again(&mut self.world, scenario::APP);
        self.settle();
        scenario::rotate_password(&mut self.world);
        self.settle();
        invariants::require_that_the_dependant_follows(&mut self.world);
    }

    /// Drift and an older state matter most to a Stack that has settled, which in the storm is rare.
    fn aftershock(&mut self) {
        let world = &mut self.world;
        if self.scenario.deletion.is_some() || world.violation.is_some() {
            return;
        }
        if let Some(accident) = self.scenario.accident {
            let backup = self.back_up();
            scenario::set(&mut self.world, scenario::NETWORK, &["spec", "vars", "queue"], true.into());
            self.settle();
            self.suffer(accident, &backup);
            scenario::rotate_password(&mut self.world);
        } else if world.random.bool() {
            faults::drift(world, scenario::NETWORK);
            scenario::commit(world);
            scenario::try_again(world, self.scenario.stacks[self.scenario.stacks.len() - 1]);
        } else {
            faults::swap_state(world, scenario::NETWORK);
            scenario::rotate_password(world);
        }
        self.settle();
    }

    /// The run is either one with something to apply, or one that only plans.
    fn ambush_a_run(&mut self) {
        let world = &mut self.world;
        if world.api.get(Kind::Stack, scenario::NETWORK).is_none() || world.violation.is_some() {
            return;
        }
        ambush::lay(world, &self.scenario);
        if world.random.u8(..4) > 0 {
            scenario::rotate_password(world);
        } else {
            scenario::try_again(world, scenario::NETWORK);
        }
        self.settle();
        // What a run has made of a lost state shows only in the next one.
        self.world.stack.ambush = None;
        scenario::try_again(&mut self.world, scenario::NETWORK);
        self.settle();
    }

    /// A fixed series of edits, each left to settle, to a module that every run would apply.
    pub fn series_of_edits(mut self, weather: Weather) -> Self {
        let plain = Scenario {
            perpetual_diff: true,
            corrects_drift: true,
            checks: false,
            habits: false,
            accident: None,
            has_short_timeout: false,
            ..self.scenario
        };
        self.scenario = Scenario { before_apply: plain.before_apply.min(1), ..plain };
        let edits: [fn(&Scenario, &mut World); 5] = [
            |scenario, world| {
                scenario.install(world);
                scenario::heal_proxy(world);
            },
            |_, world| scenario::set(world, scenario::NETWORK, &["spec", "vars", "size"], 1.into()),
            |_, world| scenario::rotate_password(world),
            |_, world| scenario::try_again(world, scenario::NETWORK),
            Scenario::delete,
        ];
        for edit in edits {
            edit(&self.scenario, &mut self.world);
            self.world.weather = weather;
            (0..40).for_each(|_| self.tick());
            self.settle();
        }
        self.check_the_end();
        self
    }

    fn check_the_end(&mut self) {
        let world = &mut self.world;
        for name in self.scenario.stacks {
            let Some(stack) = world.api.get(Kind::Stack, name) else { continue };
            let spec = serde_json::from_value(stack.json["spec"].clone()).unwrap();
            let mut desired = cloud::desired(world, &spec).unwrap_or_default();
            desired.retain(|address, _| !RESTLESS.contains(&address.as_str()));
            let real = &world.stack.clouds[*name].real;
            // Drift stays until a check finds it.
            let is_real =
                |(address, wanted)| real.get(address).is_some_and(|it| it == wanted || it.starts_with(DRIFTED));
            let has_outputs = world.api.get(Kind::Secret, &names::outputs_secret(name)).is_some();
            let is_done = !stack.deleting && stack.reason() == "Applied" && has_outputs && desired.iter().all(is_real);
            let detail =
                format!("{name} has {real:?} for {desired:?}: {}", stack.json["status"]["conditions"][0]["message"]);
            world.require(is_done, Invariant::Converges, || detail);
        }
        invariants::require_after_apply_is_paid(world);
        self.require_quiet_resync(if self.scenario.checks { 0 } else { 86_400 });
    }
}
