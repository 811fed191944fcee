//! The order between Stacks, and the outputs that pass from one to another.

use serde_json::{Value, json};

use super::{other_stack, stack};
use crate::world::World;

fn needs(name: &str) -> Value {
    json!({"needs": [{"stack": name}]})
}

fn takes_vpc_id() -> Value {
    json!({"varsFrom": [{"stack": {"name": "network", "outputs": {"vpc_id": "network_id"}}}]})
}

/// A Stack with `patch` on its spec, which has been applied after the Stack `network`.
fn applied_after_network(patch: &Value) -> World {
    let mut world = stack(patch);
    world.put(other_stack("network", &json!({}))).change_network(&json!({"output.vpc_id": "vpc-1"}));
    world.finish_run().is("Applied", "");
    world
}

impl World {
    /// Pushes a commit to the module of the Stack `network`, which then runs it.
    fn change_network(&mut self, patch: &Value) -> &mut Self {
        self.turn_to("network").push(patch).ask_for_run().finish_run().turn_to("database")
    }
}

#[test]
fn a_stack_waits_until_the_one_that_it_needs_is_applied() {
    let mut world = stack(&needs("network"));
    world.golden("dependency-missing").is("Waiting", "Stack network does not exist");
    world.put(other_stack("network", &json!({"policy": {"rules": [{"then": "Ask"}]}})));
    world.turn_to("network").finish_run().turn_to("database").golden("dependency-not-applied");
    world.is("Waiting", "It is AwaitingApproval").has_jobs(&[]);
    world.turn_to("network").approve().finish_run().turn_to("database").has_jobs(&["1"]);
}

#[test]
fn a_cycle_is_invalid_and_is_spelled_out() {
    let mut world = stack(&needs("network"));
    world.put(other_stack("network", &needs("dns"))).put(other_stack("dns", &needs("database")));
    world.turn_to("dns").turn_to("network").turn_to("database").golden("dependency-cycle");
    world.is("InvalidSpec", "database -> network -> dns -> database").has_jobs(&[]);
}

#[test]
fn a_stack_waits_for_an_output_that_its_upstream_lacks() {
    let mut world = stack(&takes_vpc_id());
    world.put(other_stack("network", &json!({}))).turn_to("network").finish_run().turn_to("database");
    world.golden("dependency-lacks-an-output").is("Waiting", "Stack network has no output vpc_id").has_jobs(&[]);
    world.change_network(&json!({"output.vpc_id": "vpc-1"})).has_jobs(&["1"]);
}

#[test]
fn only_an_output_that_is_taken_starts_a_run() {
    let mut world = applied_after_network(&takes_vpc_id());
    world.change_network(&json!({"output.host": "other.example.com"})).golden("dependency-changes-another-output");
    world.is("Applied", "").has_jobs(&["1"]);
    world.change_network(&json!({"output.vpc_id": "vpc-2"})).golden("dependency-changes-a-used-output");
    world.is("Running", "").has_jobs(&["1", "2"]);
}

#[test]
fn any_output_of_a_stack_that_is_needed_starts_a_run() {
    let mut world = applied_after_network(&needs("network"));
    world.change_network(&json!({"output.host": "other.example.com"})).golden("dependency-by-needs-changes-an-output");
    world.is("Running", "").has_jobs(&["1", "2"]);
}

#[test]
fn a_stack_that_finds_a_commit_first_has_its_upstream_run_it_first() {
    let mut world = applied_after_network(&takes_vpc_id());
    world.push(&json!({"output.port": 5432})).ask_for_run().finish_run().golden("dependency-must-run-the-commit-first");
    world.is("Waiting", "Waiting for Stack network to run the same sources first (commit-2).");
    world.turn_to("network").golden("dependant-asks-for-a-run").is("Applied", "").has_jobs(&["1", "2"]);
    world.finish_run().turn_to("database").golden("dependency-has-run-the-commit").has_jobs(&["1", "2", "3"]);
    assert_eq!(world.finish_run().is("Applied", "").status()["outputs"]["port"]["value"], 5432);
}

#[test]
fn stacks_that_only_plan_build_on_one_another_without_an_apply() {
    let mut world = stack(&takes_vpc_id());
    world.edit(&json!({"mode": "Plan"})).put(other_stack("network", &json!({"mode": "Plan"})));
    world.is("Waiting", "Waiting for Stack network to be Planned");
    world.change_network(&json!({"output.vpc_id": "vpc-1"})).finish_run().is("Planned", "");
    world.change_network(&json!({"output.vpc_id": "vpc-2"})).golden("dependency-planned-together");
    world.is("Running", "").has_jobs(&["1", "2"]);
}
