//! Releases of a chart. The runner's real logic runs against the model's API server, and can be killed between any two
//! calls. The invariants are checked against what ran and what was written, and never against the journal.

mod api;
mod helm;
mod jobs;
mod planted;
mod runner;
mod simulation;
mod tests;
mod user;
mod witness;

use serde_json::Value;
use terrace_core::api::names;

pub use self::witness::Witness;
use crate::{
    model::{Kind, Object, World},
    release::Releases,
    subject::{Invariant, Process, Subject},
};

pub struct Charts;

fn is_runner(pod: &Object) -> bool {
    !pod.json["metadata"]["labels"][names::RELEASE_LABEL].is_null()
}

impl Subject for Charts {
    fn manifest(&self) -> &'static str {
        Releases.manifest()
    }

    fn plant_in_request(&self, world: &World, request: String) -> String {
        planted::in_request(world, request)
    }

    fn plant_in_response(&self, _: &World, _: &Object, body: String) -> String {
        body
    }

    fn on_response(&self, world: &mut World, parent: &Object, body: &str, response: &Value) {
        witness::on_response(world, parent, body, response);
    }

    fn on_omission(&self, world: &mut World, _: &Object, child: &Object) {
        let is_bookkeeping = matches!(child.kind, Kind::Job | Kind::ControllerRevision);
        world.require(is_bookkeeping, Invariant::WorkloadsOutliveTheirUse, || format!("{} is left out", child.name));
    }

    fn on_finalized(&self, _: &mut World, _: &Object) {}

    fn start(&self, world: &mut World, pod: &Object) -> Box<dyn Process> {
        if is_runner(pod) { Box::new(runner::start(pod)) } else { Box::new(jobs::start(world, pod)) }
    }

    fn on_exit(&self, world: &mut World, pod: &Object, succeeded: bool) {
        if !is_runner(pod) {
            jobs::on_exit(world, pod, succeeded);
        } else if !succeeded && world.chart.writer.as_ref() == Some(&pod.name) {
            world.reach("a runner died at work", &pod.name);
        }
    }

    fn on_disturbance(&self, _: &mut World, _: &str) {}
}
