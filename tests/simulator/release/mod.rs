//! Releases. The invariants are checked against what ran and what was written, and never against the journal.

mod database;
mod draft;
mod migrations;
mod planted;
mod resources;
mod scenario;
mod simulation;
mod stories;
mod tests;
mod user;
pub mod windows;
mod witness;

use serde_json::Value;

pub use self::witness::Witness;
use crate::{
    model::{Kind, Object, World},
    subject::{Process, Subject},
};

pub struct Releases;

impl Subject for Releases {
    fn manifest(&self) -> &'static str {
        include_str!("../../../manifests/metacontroller/release-controller.yaml")
    }

    fn plant_in_request(&self, world: &World, request: String) -> String {
        planted::in_request(world, request)
    }

    fn plant_in_response(&self, world: &World, parent: &Object, body: String) -> String {
        planted::in_response(world, parent, body)
    }

    fn on_response(&self, world: &mut World, parent: &Object, _: &str, response: &Value) {
        witness::on_response(world, parent, response);
    }

    fn on_write(&self, world: &mut World, parent: &Object, kind: Kind, wanted: &Value) {
        match kind {
            Kind::Job => migrations::on_write(world, parent, wanted),
            _ => resources::on_write(world, parent, kind, wanted),
        }
    }

    fn on_omission(&self, world: &mut World, parent: &Object, child: &Object) {
        world.reach(format!("removed a {:?}", child.kind), &child.name);
        match child.kind {
            Kind::Job => migrations::on_omission(world, child),
            _ => resources::on_omission(world, parent, child),
        }
    }

    fn on_finalized(&self, world: &mut World, parent: &Object) {
        migrations::on_finalized(world, parent);
    }

    fn start(&self, world: &mut World, pod: &Object) -> Box<dyn Process> {
        Box::new(migrations::start(world, pod))
    }

    fn on_exit(&self, world: &mut World, pod: &Object, succeeded: bool) {
        migrations::on_exit(world, pod, succeeded);
    }

    fn on_disturbance(&self, world: &mut World, _: &str) {
        world.release.troubled_at = Some(world.api.now);
    }
}
