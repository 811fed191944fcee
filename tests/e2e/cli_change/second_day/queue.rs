//! A queue keeps its limit and its order, whatever happens to a run that has a place.

use super::{Backend, account, log_groups};
use crate::support::{aws::Aws, modules::*, *};

/// Logs `NAME in`, waits for `/world/NAME`, and logs `NAME out`.
fn waiting(name: &str) -> String {
    let script = format!(
        "echo {name} in >> /world/log; until [ -e /world/{name} ]; do sleep 0.2; done; echo {name} out >> /world/log"
    );
    format!("resource \"terraform_data\" \"wait\" {{\nprovisioner \"local-exec\" {{ command = \"{script}\" }}\n}}\n")
}

fn queue(limit: u32) -> Value {
    json!({"queue": {"name": "aws", "limit": limit}})
}

#[track_caller]
fn await_log(space: &Space, lines: &[&str]) {
    until("the log", || if space.log().len() >= lines.len() { Ok(()) } else { Err(space.log().join(", ")) });
    assert_eq!(space.log(), lines);
}

#[test]
#[ignore = "needs the test cluster"]
fn waiters_go_in_order_and_a_dead_or_deleted_run_frees_its_place() {
    let space = Space::with_world("queue-order");
    let first = space.stack("z", with(inline(&waiting("z")), queue(1)));
    await_log(&space, &["z in"]);
    // Their names are in another order than their arrival, and their own limit would let them run.
    let [second, _, fourth] = ["c", "b", "a"].map(|name| {
        let stack = space.stack(name, with(inline(&waiting(name)), queue(3)));
        stack.says("Waiting", "a place in the queue aws, which lets 1 run at once, as Stack z asks");
        stack
    });
    assert_eq!(space.names("jobs").len(), 1);

    space.touch("z");
    await_log(&space, &["z in", "z out", "c in"]);
    first.is("Applied");
    let pod = space.kubectl(&["get", "pods", "-l", "terrace.dev/stack=c", "-o", "name"]);
    second.edit(json!({"suspend": true}));
    space.kubectl(&["delete", pod.trim(), "--force", "--grace-period=0"]);
    await_log(&space, &["z in", "z out", "c in", "b in"]);

    // The run of an orphaned Stack goes on, and keeps its place though its ticket has gone.
    Stack::existing(&space, "b").delete("orphan");
    linger();
    space.touch("a");
    space.touch("b");
    fourth.is("Applied");
    assert_eq!(space.log()[4..], ["b out", "a in", "a out"]);
}

fn stacks_take_turns(backend: Backend) {
    let (space, aws, spec) = account("queue", backend);
    let stacks = ["a", "b"].map(|name| {
        let mut own = with(inline(&(log_groups(&[(name, 7)]) + &waiting(name))), queue(1));
        if backend == Backend::S3 {
            own = with(own, Aws::backend(name));
        }
        let stack = space.stack(name, with(spec.clone(), own));
        stack.until("a turn or a ticket", |it| it.reason() == "Running" || it.message().contains("queue aws"));
        stack
    });
    await_log(&space, &["a in"]);
    stacks[1].says("Waiting", "queue aws");
    space.touch("a");
    space.touch("b");
    stacks[1].is("Applied");
    assert_eq!(
        (space.log(), aws.retention("b")),
        (["a in", "a out", "b in", "b out"].map(String::from).into(), json!(7))
    );
}

#[test]
#[ignore = "needs the test cluster"]
fn stacks_take_turns_at_one_account_on_s3() {
    stacks_take_turns(Backend::S3);
}

#[test]
#[ignore = "needs the test cluster"]
fn stacks_take_turns_at_one_account_in_a_secret() {
    stacks_take_turns(Backend::Default);
}
