//! One schedule: a stormy stretch, then calm until everything has settled.

use serde_json::json;
use terrace_core::api::{names::ENVIRONMENT_LABEL, settings::Settings};

use super::{
    draft::{Draft, ENTRIES, RUNNER, THEIRS, is_active, version_of},
    invariants, members,
    planted::{self, Bug},
    user,
};
use crate::{
    model::{
        self, Caches, Kind, NAMESPACE, Script, Weather, World,
        admission::Policy,
        collector::{FOREGROUND, ORPHAN},
        text,
    },
    subject::Invariant,
};

const STORM_SECONDS: i64 = 150;

pub type Simulation = model::Simulation<Scenario>;

/// Whose the namespace is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Place {
    #[default]
    Own,
    Borrowed,
    /// Until its owner labels it.
    Foreign,
}

#[derive(Clone, Debug, Default)]
pub struct Scenario {
    pub first: Draft,
    pub place: Place,
    /// A namespace that exists has a runner's identity already.
    pub has_identity: bool,
}

impl Script for Scenario {
    /// The garbage collector's waits are the longest.
    const QUIET_SECONDS: i64 = 1600;
    const PLAYED: &'static [Kind] = &[Kind::Stack, Kind::Release];

    fn play(&self, world: &mut World, caches: &Caches) {
        members::play(world, caches);
    }

    fn attend(&self, world: &mut World) {
        user::do_as_told(world);
    }
}

impl Simulation {
    pub fn drawn(seed: u64) -> Self {
        let mut world = World::new(seed);
        let random = &mut world.random;
        let names: Vec<_> = ENTRIES.into_iter().filter(|_| random.u8(..3) > 0).map(|entry| entry.1).collect();
        let mut first = Draft { ttl: random.choice([None, None, Some(15)]).unwrap(), ..Draft::of(&names) };
        for (kind, name, _) in ENTRIES {
            first.entries.entry(name).and_modify(|entry| entry.orphans = kind == Kind::Stack && random.u8(..5) == 0);
        }
        let place = random.choice([Place::Own, Place::Own, Place::Own, Place::Borrowed, Place::Foreign]).unwrap();
        let scenario = Scenario { first, place, has_identity: random.u8(..3) == 0 };
        Self::install(world, scenario, None)
    }

    pub fn install(mut world: World, scenario: Scenario, bug: Option<Bug>) -> Self {
        (world.environment.bug, world.environment.place) = (bug, scenario.place);
        world.admission.policies = Policy::ALL.into();
        if scenario.place != Place::Own {
            let labels =
                if scenario.place == Place::Borrowed { json!({ENVIRONMENT_LABEL: NAMESPACE}) } else { json!({}) };
            world.api.create(Kind::Namespace, NAMESPACE, json!({"metadata": {"labels": labels}}));
            if scenario.has_identity {
                world.api.create(Kind::ServiceAccount, RUNNER, json!({}));
                world.api.create(Kind::RoleBinding, RUNNER, json!({}));
            }
        }
        user::ask(&mut world, scenario.first.clone());
        planted::in_cluster(&mut world);
        let mut simulation = Self::assemble(world, Settings::default(), scenario);
        // No policy protects an Environment that the API server's own cache has never heard of.
        simulation.tick();
        simulation
    }

    /// Every fault, and edits at any moment.
    pub fn storm(mut self) -> Self {
        let random = &mut self.world.random;
        let deletion = random.choice([None, None, Some(FOREGROUND), Some(FOREGROUND), Some(ORPHAN)]).unwrap();
        let deleted_at = random.i64(3..STORM_SECONDS * 5 / 4);
        self.world.weather = if random.bool() { Weather::Unreliable } else { Weather::Destructive };
        while self.world.api.now < STORM_SECONDS && self.world.violation.is_none() {
            self.tick();
            let world = &mut self.world;
            let Some(environment) = world.api.get(Kind::Environment, NAMESPACE) else { continue };
            let is_at_rest = matches!(environment.reason(), "Available" | "Expired");
            if world.api.now == deleted_at {
                user::delete(world, deletion);
            } else if world.random.u8(..if is_at_rest { 8 } else { 25 }) == 0 {
                user::edit_at_random(world);
            } else if world.random.u8(..12) == 0 {
                user::do_as_told(world);
            }
        }
        self
    }

    /// The calm after the storm, in which everything must come right.
    pub fn recover(mut self) -> Self {
        self.settle();
        let world = &mut self.world;
        invariants::check_the_cloud(world);
        let unrest = unrest(world);
        world.require(unrest.is_none(), Invariant::Converges, || unrest.unwrap());
        self.require_quiet_resync(86_400);
        self
    }
}

/// How the cluster differs from what was last asked.
fn unrest(world: &World) -> Option<String> {
    let (witness, environment) = (&world.environment, world.api.get(Kind::Environment, NAMESPACE));
    let has_namespace = world.api.get(Kind::Namespace, NAMESPACE).is_some();
    let children: Vec<_> = world.api.all().filter(|it| it.controller.is_some()).collect();
    let is_empty = children.is_empty()
        && has_namespace == (witness.place != Place::Own)
        && world.api.all().all(|it| !is_active(it.kind) || it.name == THEIRS);
    let Some(environment) = environment else {
        return (!is_empty && witness.deletion != Some(ORPHAN)).then(|| "it is gone, and has left something".into());
    };
    let draft = witness.draft();
    let is_right = if draft.ttl.is_some() {
        environment.reason() == "Expired" && is_empty
    } else {
        let entries = children.iter().filter(|it| it.kind != Kind::Namespace && it.name != RUNNER);
        environment.reason() == "Available"
            && entries.count() == draft.entries.len()
            && draft.listed().all(|(kind, name, entry)| {
                let live = world.api.get(kind, name);
                live.is_some_and(|live| !live.deleting && (!is_active(kind) || version_of(&live) == entry.version))
            })
    };
    let message = text(&environment.json["status"]["conditions"][0]["message"]);
    (environment.deleting || !is_right).then(|| format!("it rests as {}: {message}", environment.reason()))
}
