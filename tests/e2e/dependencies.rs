//! Stacks that feed one another.

use crate::support::{modules::*, *};

#[test]
#[ignore = "needs the test cluster"]
fn outputs_pass_typed_and_only_a_used_one_starts_a_run() {
    let space = Space::new("dependencies");
    space.kubectl(&["apply", "-f", &format!("{PROJECT}/examples/dependencies.yaml")]);
    let (network, database) = (Stack::existing(&space, "network"), Stack::existing(&space, "database"));
    let first = database.is("Applied");
    assert_eq!(first["outputs"]["replicas"]["value"], json!(["db-a", "db-b"]));
    let token = network.outputs()["join_token"].as_str().unwrap().to_string();
    assert!(database.outputs()["connection"].as_str().unwrap().contains(&token) && !first.to_string().contains(&token));

    network.edit(json!({"vars": {"owner": "someone else"}})).is("Applied");
    linger();
    assert_eq!(*database.status(), *first);
    let changed =
        database.after(|| drop(network.edit(json!({"vars": {"zones": ["a", "b", "c"]}})).is("Applied")), "Applied");
    assert_eq!(changed["outputs"]["replicas"]["value"], json!(["db-a", "db-b", "db-c"]));

    database.edit(json!({"varsFrom": [{"stack": {"name": "network", "outputs": {"absent": "zones"}}}]}));
    database.says("Waiting", "Stack network has no output absent");
}

#[test]
#[ignore = "needs the test cluster"]
fn a_dependant_runs_again_when_its_upstream_has_recovered_from_a_lost_state_with_the_same_outputs() {
    let space = Space::new("recovered");
    let base = space.stack("base", inline(VALUE));
    let top = space.stack("top", with(inline(VALUE), json!({"needs": [{"stack": "base"}]})));
    top.is("Applied");
    let outputs = base.outputs();

    space.kubectl(&["delete", "secret", &base.state_secret()]);
    let held = base.run_again("AwaitingApproval");
    top.after(|| drop(base.approve(&held).is("Applied")), "Applied");
    assert_eq!(base.outputs(), outputs);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_cycle_is_named_and_a_destroy_waits_for_dependants() {
    let space = Space::with_world("order");
    let stack = |name: &str, needs: &str| {
        space.stack(
            name,
            with(
                inline(LOGGING),
                json!({"vars": {"name": name}, "needs": [{"stack": needs}], "deletionPolicy": "Destroy"}),
            ),
        )
    };
    let top = stack("top", "middle");
    top.says("Waiting", "Stack middle does not exist");
    let (middle, base) = (stack("middle", "base"), stack("base", "top"));
    top.says("InvalidSpec", "top -> middle -> base -> top");
    base.edit(json!({"needs": null}));
    top.is("Applied");

    base.delete("background").says("Waiting", "depend on this one: middle");
    middle.delete("background").says("Waiting", "depend on this one: top");
    top.delete("background");
    base.is_gone();
    assert_eq!(
        space.log(),
        ["create base", "create middle", "create top", "destroy top", "destroy middle", "destroy base"]
    );
}
