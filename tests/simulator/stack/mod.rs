//! Stacks, with the real machine of a run, and models of an engine, a backend and a cloud.

mod accidents;
mod ambush;
mod backend;
mod cloud;
mod faults;
mod invariants;
mod outage;
mod plans;
mod planted;
mod pod;
mod proposal;
mod scenario;
mod simulation;
mod stories;
mod team;
mod tests;
mod witness;

use serde_json::Value;

use self::pod::Runner;
pub use self::{
    cloud::{DISK, Resources, SERVER},
    faults::drift,
    plans::SavedPlan,
    proposal::Proposals,
    scenario::attend,
    witness::Witness,
};
use crate::{
    model::{Object, Weather, World},
    subject::{Process, Subject},
};

pub struct Stacks;

impl Subject for Stacks {
    fn manifest(&self) -> &'static str {
        include_str!("../../../manifests/metacontroller/stack-controller.yaml")
    }

    fn plant_in_rules(&self, world: &World, response: &mut Value) {
        planted::in_rules(world, response);
    }

    fn plant_in_response(&self, world: &World, parent: &Object, body: String) -> String {
        planted::in_response(world, parent, body)
    }

    fn on_response(&self, world: &mut World, parent: &Object, body: &str, response: &Value) {
        invariants::on_response(world, parent, body, response);
    }

    fn on_omission(&self, world: &mut World, _: &Object, child: &Object) {
        invariants::on_omission(world, child);
    }

    fn on_finalized(&self, world: &mut World, parent: &Object) {
        invariants::on_release(world, parent);
    }

    fn start(&self, world: &mut World, pod: &Object) -> Box<dyn Process> {
        if pod.json["spec"]["containers"][0]["name"] == "run" {
            return Box::new(Runner::new(pod));
        }
        invariants::on_hook_start(world, pod);
        Box::new(Hook)
    }

    fn on_exit(&self, world: &mut World, pod: &Object, succeeded: bool) {
        invariants::on_exit(world, pod, succeeded);
    }

    fn on_disturbance(&self, world: &mut World, job: &str) {
        invariants::on_disturbance(world, job);
    }
}

struct Hook;

impl Process for Hook {
    fn step(&mut self, world: &mut World, pod: &Object) -> Option<bool> {
        if pod.deleting || world.strikes(Weather::Destructive, 15) {
            return Some(false);
        }
        world.random.bool().then_some(true)
    }
}
