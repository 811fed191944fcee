//! Faults that come from outside. Those of caches, writes and processes are drawn where they happen.

use terrace_core::api::names;

use super::{
    Kind, Script, Simulation, Weather, World,
    jobs::{self, is_finished},
};
use crate::subject;

pub fn strike<S: Script>(simulation: &mut Simulation<S>) {
    let Simulation { world, metacontroller, other_shard, kubernetes, scenario } = simulation;
    if world.strikes(Weather::Unreliable, 120) {
        world.reach("restart", "Metacontroller");
        metacontroller.restart(world);
    }
    if let Some(shard) = other_shard
        && world.strikes(Weather::Unreliable, 120)
    {
        world.reach("restart", "the other shard");
        shard.restart(world);
    }
    if world.strikes(Weather::Unreliable, 6 * S::JOB_FAULT_RARITY) {
        disturb_a_job(world);
    }
    if world.strikes(Weather::Destructive, 15 * S::JOB_FAULT_RARITY) {
        let pods = jobs::live_pods(world);
        if let Some(pod) = world.random.choice(pods) {
            world.reach("killed Pod", &pod.name);
            subject::of_job(&pod).on_disturbance(world, jobs::job_name(&pod));
            kubernetes.end(world, &pod, 137);
        }
    }
    scenario.strike(world);
}

fn disturb_a_job(world: &mut World) {
    let mut jobs = world.api.list(Kind::Job);
    if world.random.bool() {
        jobs.retain(|job| !is_finished(job));
    }
    let Some(job) = world.random.choice(jobs).filter(|job| !job.deleting) else { return };
    let metadata = &job.json["metadata"];
    let is_run = !metadata["annotations"][names::ORDER_ANNOTATION].is_null()
        || !metadata["labels"][names::RUNNER_LABEL].is_null();
    if is_finished(&job) {
        world.reach("deleted a finished Job", &job.name);
        world.api.delete(Kind::Job, &job.name, None);
    } else if world.strikes(Weather::Destructive, 2) {
        world.reach("deleted a running Job", &job.name);
        subject::of_job(&job).on_disturbance(world, &job.name);
        world.api.delete(Kind::Job, &job.name, None);
    } else if is_run {
        world.reach("two Pods of one Job", &job.name);
        jobs::create_pod(world, &job);
    }
}
