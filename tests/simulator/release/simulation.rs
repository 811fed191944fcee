//! One schedule: a stormy stretch, then calm until everything has settled.

use serde_json::json;

use super::{
    draft::{APP, Essence, SETTINGS},
    migrations,
    planted::Bug,
    resources,
    scenario::Scenario,
    windows,
};
use crate::{
    model::{self, Kind, NAMESPACE, Object, Script, World, deployments, text},
    subject::Invariant,
};

const STORM_SECONDS: i64 = 240;

pub type Simulation = model::Simulation<Scenario>;

impl Script for Scenario {
    const QUIET_SECONDS: i64 = 620;
    const JOB_FAULT_RARITY: u32 = 3;

    fn attend(&self, world: &mut World) {
        self.create_again(world, |_| true);
        self.do_as_told(world);
    }

    fn observe(&self, world: &mut World) {
        migrations::observe(world);
        resources::observe(world);
    }
}

impl Simulation {
    pub fn new(seed: u64, bug: Option<Bug>) -> Self {
        let mut world = World::new(seed);
        world.release.bug = bug;
        let scenario = Scenario::draw(&mut world.random);
        Self::assemble(world, scenario.settings(), scenario)
    }

    /// Under manifests/overlays/large, whatever the seed draws.
    pub fn without_pods(seed: u64) -> Self {
        let Self { world, scenario, .. } = Self::new(seed, None);
        let scenario = Scenario { sees_pods: false, ..scenario };
        Self::assemble(world, scenario.settings(), scenario)
    }

    pub fn with_windows(mut self) -> Self {
        self.world.release.windows.are_set = true;
        self
    }

    pub fn install(&mut self) {
        for name in ["default", NAMESPACE] {
            self.world.api.create(Kind::Namespace, name, json!({"status": {"phase": "Active"}}));
        }
        self.scenario.install(&mut self.world);
    }

    /// Every fault, and edits at any moment.
    pub fn storm(mut self) -> Self {
        self.install();
        self.world.weather = self.scenario.weather;
        let deletion = self.world.random.i64(3..STORM_SECONDS - 40);
        while self.world.api.now < STORM_SECONDS && self.world.violation.is_none() {
            self.tick();
            let (world, caches) = (&mut self.world, &self.metacontroller.caches);
            let is_ready = self.scenario.release(world).is_some_and(|release| release.reason() == "Deployed");
            if world.random.u8(..if is_ready { 6 } else { 30 }) == 0 {
                self.scenario.edit_at_random(world);
            } else if world.random.u8(..10) == 0 {
                let knows =
                    |object: &Object| caches.of(object.kind).get(&object.name).is_some_and(|it| it.uid == object.uid);
                self.scenario.create_again(world, knows);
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
        self.check_the_end();
        self
    }

    pub fn check_the_end(&mut self) {
        let world = &mut self.world;
        if let Some(release) = world.api.get(Kind::Release, self.scenario.name) {
            let wanted = &world.release.asked.last().unwrap().essences;
            let mut live = world.api.owned_by(&release.uid);
            live.retain(|it| wanted.contains_key(&it.name) || !world.release.handed_over.contains(&it.name));
            let found = live.iter().filter_map(|it| Some((it.name.clone(), Essence::of(it.kind, &it.json)?)));
            let is_done = !release.deleting
                && release.reason() == "Deployed"
                && *wanted == found.collect()
                && live.iter().all(|it| it.kind != Kind::Deployment || deployments::is_complete(it))
                && live.iter().all(|it| it.name != APP || it.json["spec"]["replicas"] == self.scenario.replicas)
                && live.iter().all(|it| it.name != SETTINGS || it.json["data"]["mode"] == "managed");
            let message = text(&release.json["status"]["conditions"][0]["message"]);
            world.require(is_done, Invariant::Converges, || format!("it rests as {}: {message}", release.reason()));
        }
        if world.release.windows.are_set {
            windows::take_away(world, self.scenario.name);
            self.settle();
        }
        self.require_quiet_resync(86_400);
    }
}
