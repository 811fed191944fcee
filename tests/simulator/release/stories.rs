//! Short schedules with fixed edits, to which a seed adds only timing and faults.

use super::scenario::{Deletion, Scenario};
use super::{
    draft::{Content, Draft, LISTS, SETTINGS},
    planted::Bug,
    simulation::Simulation,
};
use crate::model::{Kind, Weather, collector::FOREGROUND, jobs};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Story {
    /// Through a crash loop, a change at the same version, a failing Job and a downgrade.
    Tour,
    /// To a version that crashes and has another worker.
    CrashingUpgrade,
    CrashingUpdate,
    FailingJob,
    EditDuringJob,
    DeletionDuringJob,
    /// A foreground deletion, and a new Release of the same name.
    Replacement,
    HandEdit,
    UpdateOutsideWindow,
    /// The install is accepted inside a window, suspended before its first Job, and resumed after the window.
    SuspendedPastWindow,
}

impl Story {
    pub fn play(self, seed: u64, weather: Weather, bug: Option<Bug>) -> Simulation {
        let mut simulation = Simulation::new(seed, bug);
        let content = Content { version: 1, worker: Some("worker"), claim: true, ..Content::default() };
        let returns = self == Self::Replacement;
        simulation.scenario = Scenario {
            first: Draft { content, ..Draft::default() },
            hooks: LISTS.map(|list| (list, 1 + usize::from(list == "preUpgrade"))).into(),
            weather,
            deletion: Some(Deletion { finalizer: returns.then_some(FOREGROUND), returns }),
            ..simulation.scenario
        };
        if matches!(self, Self::UpdateOutsideWindow | Self::SuspendedPastWindow) {
            simulation = simulation.with_windows();
        }
        simulation.install();
        self.tell(&mut simulation);
        simulation.rest();
        simulation.check_the_end();
        simulation
    }

    fn tell(self, it: &mut Simulation) {
        match self {
            Self::Tour => {
                it.rest().edit(|content| (content.version, content.crashes) = (2, true));
                it.rest().edit(|content| content.setting = 1);
                it.rest().edit(|content| (content.version, content.failing) = (3, Some(("preUpgrade", 1))));
                it.rest().edit(|content| (content.version, content.failing) = (1, None));
            }
            Self::CrashingUpgrade => {
                it.rest()
                    .edit(|content| (content.version, content.crashes, content.worker) = (2, true, Some("mailer")));
            }
            Self::CrashingUpdate => it.rest().edit(|content| content.crashes = true),
            Self::FailingJob => {
                it.rest().edit(|content| (content.version, content.failing) = (2, Some(("preUpgrade", 0))));
            }
            Self::EditDuringJob => it.await_a_job().edit(|content| content.setting = 1),
            Self::DeletionDuringJob => it.await_a_job().delete(),
            Self::Replacement => it.rest().delete(),
            Self::UpdateOutsideWindow => it.rest().edit(|content| content.setting = 1),
            Self::SuspendedPastWindow => {
                while it.world.api.list(Kind::ControllerRevision).is_empty() {
                    assert!(it.world.api.now < 100, "no journal begins");
                    it.tick();
                }
                it.scenario.edit(&mut it.world, |draft| draft.suspend = true);
                (0..60).for_each(|_| it.tick());
            }
            Self::HandEdit => {
                it.rest().world.api.update(Kind::ConfigMap, SETTINGS, |json| json["data"]["mode"] = "edited".into());
            }
        }
    }
}

impl Simulation {
    fn rest(&mut self) -> &mut Self {
        self.world.weather = self.scenario.weather;
        let end = self.world.api.now + 40;
        while self.world.api.now < end && self.world.violation.is_none() {
            self.tick();
        }
        self.settle();
        self
    }

    fn await_a_job(&mut self) -> &mut Self {
        while jobs::live_pods(&self.world).is_empty() {
            assert!(self.world.api.now < 100, "no Job starts");
            self.tick();
        }
        self
    }

    fn edit(&mut self, change: fn(&mut Content)) {
        self.scenario.edit(&mut self.world, |draft| change(&mut draft.content));
    }

    fn delete(&mut self) {
        self.scenario.delete(&mut self.world);
    }
}
