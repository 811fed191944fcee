//! Parents move between two Metacontrollers in the middle of their work.

use std::{fs, process::Command};

use crate::support::{manifests::*, modules::*, *};

/// Goes back to no shards when it is dropped.
struct Shards;

impl Drop for Shards {
    fn drop(&mut self) {
        run("shards", &["0"]);
    }
}

/// The shards that have a finalizer on it, in order.
fn holders(parent: &impl Parent) -> Vec<&'static str> {
    let finalizers = parent.object().unwrap()["metadata"]["finalizers"].take();
    let shard = |finalizer: &Value| if finalizer.as_str().unwrap().ends_with("-s1") { "s1" } else { "main" };
    finalizers.as_array().unwrap().iter().map(shard).collect()
}

/// It then asks for every parent's rules again, which would otherwise take it up to twenty minutes.
fn restart(process: &str) {
    let pid = fs::read_to_string(format!("{}/{process}.pid", std::env::var("CLUSTER_DIR").unwrap())).unwrap();
    run("kill", &["-KILL", pid.trim()]);
}

/// A shard that has work of its own goes through all parents, and so learns that it has no rules for the others'.
fn keep_busy(space: &Space, shard: &str) {
    let stack = space.stack("own", inline(VALUE));
    let release = space.release("own", json!({"image": V1, "resources": [deployment("own", idle())]}));
    stack.is("Applied");
    release.runs(V1);
    assert_eq!([holders(&stack), holders(&release)], [[shard]; 2]);
}

fn doctor() -> String {
    let printed = Command::new("terrace").args(["doctor", "-o", "json"]).output().unwrap().stdout;
    let checks: Vec<Value> = serde_json::from_slice(&printed).unwrap();
    checks.iter().find(|check| check["check"] == "shards").unwrap()["message"].as_str().unwrap().into()
}

#[test]
#[ignore = "needs the test cluster"]
fn what_moves_in_mid_apply_is_served_all_along_and_is_neither_destroyed_nor_run_twice() {
    let space = Space::without_namespace("shards");
    let infrastructure = with(inline(&format!("{LOGGING}{PAUSING}")), json!({"deletionPolicy": "Destroy"}));
    let migration = hook_that(&space, "migrate", "touch /world/migrating; until [ -e /world/go ]; do sleep 0.2; done");
    let application =
        json!({"image": V1, "resources": [deployment("web", idle())], "hooks": {"preInstall": [migration]}});
    let members = [space.stack_manifest("db", infrastructure), parent("Release", "app", application)];
    let environment = space.environment(json!({"resources": members}));
    let (stack, release) = (Stack::existing(&space, "db"), Release::existing(&space, "app"));
    let held_by = |expected: &[&str]| {
        until(&format!("the holders {expected:?}"), || {
            let all = [holders(&environment), holders(&stack), holders(&release)];
            if all == [expected; 3] { Ok(()) } else { Err(format!("{all:?}")) }
        });
    };
    space.await_file("paused");
    space.await_file("migrating");

    let _shards = Shards;
    run("shards", &["2", "drain"]);
    until_true("the shard to load Secrets", || {
        let started = "--field-selector=involvedObject.name=terrace-secret-cache-s1,reason=Started";
        !run("kubectl", &["get", "events", "--all-namespaces", started, "--output=name"]).trim().is_empty()
    });
    let other = Space::with_world("shards-other");
    other.kubectl(&["label", "namespace", &other.name, "terrace.dev/shard=s1"]);
    keep_busy(&other, "s1");

    space.kubectl(&["label", "namespace", &space.name, "terrace.dev/shard=s1"]);
    until_true("the next shard to queue", || [holders(&stack), holders(&release)] == [["main", "s1"]; 2]);
    linger();
    assert_eq!(holders(&stack), ["main", "s1"]);
    assert!(doctor().contains("On the move"), "{}", doctor());
    restart("metacontroller-s1");
    held_by(&["s1"]);
    assert_eq!([stack.status().reason(), release.status().reason()], ["Running", "RunningHook"]);

    // On the way back, the work ends while the former shard still serves.
    restart("metacontroller");
    let third = Space::with_world("shards-third");
    keep_busy(&third, "main");
    for namespace in [&space.name, &other.name] {
        space.kubectl(&["label", "namespace", namespace, "terrace.dev/shard-"]);
    }
    until_true("the first shard to queue", || holders(&stack) == ["s1", "main"]);
    space.touch("go");
    stack.is("Applied");
    release.runs(V1);
    assert_eq!(holders(&stack), ["s1", "main"]);
    restart("metacontroller");
    held_by(&["main"]);
    until_true("the shard to be drained", || doctor().ends_with("s1 holds 0 objects."));
    // For a moment, the drained shard is the only one.
    run("shards", &["0"]);
    linger();
    assert_eq!([holders(&environment), holders(&stack), holders(&release)], [["main"]; 3]);
    let done = |line: &str| space.log().iter().filter(|it| it.starts_with(line)).count();
    assert_eq!(["create a", "paused", "migrate", "destroy"].map(done), [1, 1, 1, 0], "{:?}", space.log());
    assert_eq!(space.names("jobs").len(), 2);

    environment.delete("background").is_gone();
    assert_eq!(done("destroy"), 1);
}
