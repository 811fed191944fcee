//! `queue`.

use serde_json::{Value, json};
use terrace::names;
use terrace_core::stack::run::places::Holder;

use super::{other_stack, runner::Point, stack};
use crate::world::{World, core, with};

fn limit(limit: u32) -> Value {
    json!({"queue": {"name": "aws", "limit": limit}})
}

/// The Stacks `database`, `b` and `c`, each of which has joined the line in that order.
fn line_of_three(limits: [u32; 3]) -> World {
    let mut world = stack(&limit(limits[0]));
    world.put(other_stack("b", &limit(limits[1]))).put(other_stack("c", &limit(limits[2])));
    world.turn_to("b").turn_to("c").settle();
    world
}

impl World {
    fn tickets(&self) -> usize {
        self.names("ControllerRevision").iter().filter(|name| name.contains("-ticket-")).count()
    }
}

#[test]
fn runs_start_in_the_order_in_which_they_became_due() {
    let mut world = line_of_three([1, 1, 1]);
    world.is("Waiting", "a place in the queue aws, which lets 1 run at once.").golden("queued").has_jobs(&[]);
    assert_eq!(world.asks_for("controllerrevisions"), ["*"]);
    // An edit keeps the Stack's place, and a Stack that has just run goes to the back.
    world.turn_to("b").edit(&json!({"vars": {"size": 2}})).has_jobs(&[]).turn_to("database").finish_run().settle();
    world.edit(&json!({"vars": {"size": 2}})).is("Waiting", "queue").turn_to("c").has_jobs(&[]);
    world.turn_to("b").finish_run().turn_to("database").has_jobs(&["1"]);
    world.turn_to("c").finish_run().turn_to("database").finish_run().is("Applied", "");
    assert!(world.tickets() == 0 && world.outside.places.places.holders.is_empty());
}

#[test]
fn the_smallest_limit_holds_even_while_its_stack_is_idle() {
    let mut world = line_of_three([1, 5, 5]);
    world.turn_to("database").finish_run().turn_to("b").has_jobs(&["1"]);
    world.turn_to("c").is("Waiting", "lets 1 run at once, as Stack database asks");
    world.turn_to("database").edit(&json!({"queue": null})).turn_to("c").has_jobs(&["1"]);
}

#[test]
fn a_check_that_waits_long_keeps_its_turn_and_the_stack_stays_ready() {
    let mut world = stack(&limit(1));
    world.finish_run().put(other_stack("b", &limit(1))).turn_to("b").has_jobs(&["1"]).turn_to("database");
    world.wait_until_due().is("Applied", "").has_jobs(&["1"]).wait(900).settle();
    world.turn_to("b").finish_run().turn_to("database").golden("admitted-from-the-queue").has_jobs(&["1", "2"]);
}

#[test]
fn a_job_that_cannot_start_or_is_refused_gives_up_its_place() {
    let mut world = line_of_three([1, 1, 1]);
    world.turn_to("database").wait(30).is("Waiting", "it has no Pod");
    world.refused.push("Job");
    world.turn_to("b").is("Running", "Starting Job").wait(30).is("Waiting", "queue").refused.clear();
    world.turn_to("c").has_jobs(&["1"]).finish_run().turn_to("b").has_jobs(&["1"]);
}

#[test]
fn a_ticket_that_a_deletion_has_orphaned_holds_no_place() {
    let mut world = line_of_three([1, 1, 1]);
    for name in world.names("ControllerRevision").iter().filter(|name| name.starts_with("stack-database")) {
        world.patch("ControllerRevision", name, &json!({"metadata": {"ownerReferences": null}}));
    }
    world.turn_to("b").has_jobs(&["1"]);
}

#[test]
fn the_runner_waits_for_a_run_that_has_lost_its_ticket_and_frees_the_place_of_a_dead_one() {
    let mut world = stack(&limit(1));
    let running = json!({"metadata": {"labels": {names::STACK_LABEL: "deleted"}}, "status": {"phase": "Running"}});
    world.put(with(core("Pod", "still-applying"), &running));
    world.outside.places.places.holders.push(Holder { pod: "still-applying".into(), pod_uid: "u".into(), limit: 3 });
    assert!(world.run_until(Point::Gate).cloud().real.is_empty());
    world.remove("Pod", "still-applying").finish_run().is("Applied", "");
    assert!(world.outside.places.places.holders.is_empty());
}

#[test]
fn a_bad_queue_is_refused_by_its_path() {
    stack(&json!({"queue": {"name": "AWS", "limit": 1}})).is("InvalidSpec", "spec.queue.name");
    stack(&limit(0)).is("InvalidSpec", "spec.queue.limit");
}
