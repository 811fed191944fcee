//! Faults that come from outside. Those of caches, writes and engines are drawn where they happen.

use crate::{
    api::Kind,
    engine::{DRIFTED, SERVER, State},
    invariants::{self, Facts},
    kubernetes::{self, has_ended, is_finished},
    simulation::Simulation,
    world::{Weather, World},
};

pub fn strike(simulation: &mut Simulation) {
    let Simulation { world, metacontroller, kubernetes, scenario } = simulation;
    if world.strikes(Weather::Unreliable, 120) {
        world.reach("restart", "Metacontroller");
        metacontroller.restart(world);
    }
    if world.strikes(Weather::Unreliable, 6) {
        disturb_a_job(world);
    }
    if world.strikes(Weather::Destructive, 15) {
        let pods = world.api.list(Kind::Pod).into_iter().filter(|pod| !has_ended(pod)).collect::<Vec<_>>();
        if let Some(pod) = world.random.choice(pods) {
            world.reach("killed Pod", &pod.name);
            world.witness.given_up.insert(invariants::job_of(&pod).into());
            kubernetes.end(world, &pod, 137);
        }
    }
    let stack = *world.random.choice(scenario.stacks).unwrap();
    if world.strikes(Weather::Destructive, 60) {
        drift(world, stack);
    }
    if world.strikes(Weather::Destructive, 120) {
        swap_state(world, stack);
    }
}

pub fn drift(world: &mut World, stack: &str) {
    let value = format!("{DRIFTED}{}", world.api.now);
    if let Some(real) = world.cloud(stack).real.get_mut(SERVER) {
        *real = value;
        world.reach("drift", stack);
    }
}

fn disturb_a_job(world: &mut World) {
    let mut jobs = world.api.list(Kind::Job);
    if world.random.bool() {
        jobs.retain(|job| !is_finished(job));
    }
    let Some(job) = world.random.choice(jobs).filter(|job| !job.deleting) else { return };
    let is_run = !job.json["metadata"]["annotations"][terrace::names::ORDER_ANNOTATION].is_null();
    if is_finished(&job) {
        world.reach("deleted a finished Job", &job.name);
        world.api.delete(Kind::Job, &job.name, None);
    } else if world.strikes(Weather::Destructive, 2) {
        world.reach("deleted a running Job", &job.name);
        world.witness.given_up.insert(job.name.trim_end_matches('r').into());
        world.api.delete(Kind::Job, &job.name, None);
    } else if is_run {
        world.reach("two Pods of one Job", &job.name);
        kubernetes::create_pod(world, &job);
    }
}

/// Only between runs, since the engine locks the state and refuses a stale plan.
pub fn swap_state(world: &mut World, stack: &str) {
    let Facts { holder: None, crashed: false, state_swapped: false, .. } = invariants::facts(world, stack) else {
        return;
    };
    let (loses, lineage) = (world.random.u8(..4) == 0, world.api.writes);
    let cloud = world.cloud(stack);
    if cloud.state.resources.is_empty() {
        return;
    }
    let backup = cloud.backups.pop().filter(|backup| !loses && backup.serial > 0);
    let fault = if backup.is_some() { "restored state" } else { "lost state" };
    cloud.state = backup.unwrap_or(State { lineage, ..State::default() });
    invariants::facts(world, stack).state_swapped = true;
    world.reach(fault, stack);
}
