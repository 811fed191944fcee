//! Environments, with stand-ins for their Stacks and Releases.

mod draft;
mod invariants;
mod members;
mod planted;
mod simulation;
mod stories;
mod tests;
mod user;

use serde_json::Value;

pub use self::invariants::Witness;
use crate::{
    model::{Kind, Object, World},
    subject::{Process, Subject},
};

pub struct Environments;

impl Subject for Environments {
    fn manifest(&self) -> &'static str {
        include_str!("../../../manifests/metacontroller/environment-controller.yaml")
    }

    fn plant_in_request(&self, world: &World, request: String) -> String {
        planted::in_request(world, request)
    }

    fn plant_in_response(&self, world: &World, _: &Object, body: String) -> String {
        planted::in_response(world, body)
    }

    fn on_response(&self, world: &mut World, parent: &Object, _: &str, response: &Value) {
        invariants::on_response(world, parent, response);
    }

    fn on_write(&self, world: &mut World, parent: &Object, kind: Kind, wanted: &Value) {
        invariants::on_write(world, parent, kind, wanted);
    }

    fn on_omission(&self, world: &mut World, parent: &Object, child: &Object) {
        invariants::on_omission(world, parent, child);
    }

    fn on_collection(&self, world: &mut World, child: &Object) {
        invariants::on_collection(world, child);
    }

    fn on_finalized(&self, world: &mut World, parent: &Object) {
        world.reach("finalized", &parent.name);
    }

    fn start(&self, _: &mut World, _: &Object) -> Box<dyn Process> {
        unreachable!("an Environment has no Jobs")
    }

    fn on_exit(&self, _: &mut World, _: &Object, _: bool) {}

    fn on_disturbance(&self, _: &mut World, _: &str) {}
}
