//! Repositories, with the real watcher over models of Git and of a forge. Their Stacks and Proposals are real too.

mod changes;
mod comment;
mod forge;
mod git;
pub mod invariants;
pub mod module;
mod operator;
pub mod planted;
mod rounds;
mod simulation;
mod stories;
mod team;
mod tests;
mod watcher;
mod witness;

use serde_json::Value;

pub use self::{git::number_of, witness::Witness};
use crate::{
    model::{Kind, Object, World},
    subject::{Process, Subject},
};

pub struct Repositories;

impl Subject for Repositories {
    fn manifest(&self) -> &'static str {
        include_str!("../../../manifests/metacontroller/repository-controller.yaml")
    }

    fn plant_in_response(&self, world: &World, _: &Object, body: String) -> String {
        planted::in_response(world, body)
    }

    fn on_response(&self, _: &mut World, _: &Object, _: &str, _: &Value) {}

    fn on_write(&self, world: &mut World, _: &Object, kind: Kind, wanted: &Value) {
        if kind == Kind::Proposal {
            invariants::on_proposal(world, wanted);
        }
    }

    fn on_omission(&self, world: &mut World, _: &Object, child: &Object) {
        invariants::on_deletion(world, child);
    }

    fn on_collection(&self, world: &mut World, child: &Object) {
        invariants::on_deletion(world, child);
    }

    fn on_finalized(&self, _: &mut World, _: &Object) {}

    fn start(&self, _: &mut World, _: &Object) -> Box<dyn Process> {
        panic!("a Repository has no Jobs")
    }

    fn on_exit(&self, _: &mut World, _: &Object, _: bool) {}

    fn on_disturbance(&self, _: &mut World, _: &str) {}
}
