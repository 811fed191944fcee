//! One schedule: a stormy stretch, then calm until everything has settled.

use terrace_core::api::settings::Settings;

use super::{
    planted::Bug,
    user::{self, NAME, Scenario},
    witness,
};
use crate::{
    model::{self, Kind, Script, World, deployments, overlay, text},
    release::windows,
    subject::Invariant,
};

const STORM_SECONDS: i64 = 600;

pub type Simulation = model::Simulation<Scenario>;

impl Script for Scenario {
    const QUIET_SECONDS: i64 = 200;
    const JOB_FAULT_RARITY: u32 = 3;

    fn attend(&self, world: &mut World) {
        self.do_as_told(world);
    }

    fn observe(&self, world: &mut World) {
        witness::observe(world);
    }
}

impl Simulation {
    pub fn new(seed: u64, bug: Option<Bug>) -> Self {
        let mut world = World::new(seed);
        (world.chart.is_played, world.chart.bug) = (true, bug);
        let scenario = Scenario { has_windows: bug == Some(Bug::BlindToWindows), ..Scenario::draw(&mut world.random) };
        Self::assemble(world, if scenario.sees_pods { Settings::default() } else { overlay::large() }, scenario)
    }

    pub fn with_windows(mut self) -> Self {
        self.scenario.has_windows = true;
        self
    }

    /// Every fault, and edits at any moment.
    pub fn storm(mut self) -> Self {
        self.scenario.install(&mut self.world);
        if self.scenario.begins_plain {
            self.settle();
            self.scenario.move_to_chart(&mut self.world);
        }
        self.world.weather = self.scenario.weather;
        let start = self.world.api.now;
        let deletion = start + self.world.random.i64(1..STORM_SECONDS - 100);
        while self.world.api.now < start + STORM_SECONDS && self.world.violation.is_none() {
            self.tick();
            let world = &mut self.world;
            let is_ready = world.api.get(Kind::Release, NAME).is_some_and(|release| release.reason() == "Deployed");
            if world.random.u8(..if is_ready { 6 } else { 120 }) == 0 {
                Scenario::edit_at_random(world);
            } else if world.random.u8(..10) == 0 {
                self.scenario.do_as_told(world);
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
        let world = &mut self.world;
        match world.api.get(Kind::Release, NAME) {
            Some(release) => {
                let message = text(&release.json["status"]["conditions"][0]["message"]);
                let is_done = !release.deleting && release.reason() == "Deployed" && is_live_as_asked(world);
                world.require(is_done, Invariant::Converges, || format!("it rests as {}: {message}", release.reason()));
            }
            None if world.chart.is_orphaned => {}
            None => {
                let left = witness::leftovers(world);
                world.require(left.is_empty(), Invariant::NothingLeaks, || left.join(", "));
            }
        }
        if self.scenario.has_windows {
            windows::take_away(&mut self.world, NAME);
            self.settle();
        }
        self.require_quiet_resync(86_400);
        self
    }
}

/// Whether all objects are of one rendering, which is of the spec and the token as they are now.
fn is_live_as_asked(world: &World) -> bool {
    let asked = user::asked(world).unwrap();
    let Some(web) = world.api.get(Kind::Deployment, "web") else { return false };
    let number = witness::rendering_of(&web.json);
    let is_of_it = |kind, name| world.api.get(kind, name).is_some_and(|it| witness::rendering_of(&it.json) == number);
    number.is_some_and(|number| world.chart.renderings[number] == asked)
        && deployments::is_complete(&web)
        && web.json["spec"]["replicas"] == 1
        && is_of_it(Kind::Secret, "database")
        && is_of_it(Kind::ConfigMap, "settings")
        && if asked.values.has_worker {
            is_of_it(Kind::Deployment, "worker")
        } else {
            world.api.get(Kind::Deployment, "worker").is_none()
        }
}
