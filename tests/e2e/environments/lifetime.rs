//! An Environment from its first run to the end of its `ttl`.

use std::{thread, time::Duration};

use crate::support::{modules::*, *};

fn versions(environment: &Environment) -> Vec<(String, Value)> {
    let all = environment.children().into_iter().chain([("itself".into(), environment.object().unwrap())]);
    all.map(|(key, mut object)| (key, object["metadata"]["resourceVersion"].take())).collect()
}

#[test]
#[ignore = "needs the test cluster"]
fn the_preview_example_comes_up_writes_nothing_and_goes() {
    let space = Space::without_namespace("pr-142");
    let environment = Environment::existing(&space, "pr-142");
    kubectl(&["apply", "-f", &format!("{PROJECT}/examples/preview.yaml")]);
    kubectl(&["wait", "--for", "condition=Ready", "environment/pr-142", "--timeout", "5m"]);
    let status = environment.is("Available");
    assert_eq!(
        [&status["stacks"], &status["releases"]],
        [&json!({"ready": 2, "total": 2}), &json!({"ready": 1, "total": 1})]
    );
    assert_eq!(space.namespace().unwrap()["metadata"]["labels"]["pod-security.kubernetes.io/enforce"], "baseline");
    let network = Stack::existing(&space, "network");
    let host = format!("using db.{}.example.com\n", network.outputs()["network_id"].as_str().unwrap());
    until_true("the Pod to name its database", || space.kubectl(&["logs", "deployment/web"]) == host);

    network.jobs_have_ended();
    linger();
    let updates =
        || updates_mentioning(r#""kind":"Environment""#).into_iter().filter(|it| it.contains("pr-142")).count();
    let settled = (versions(&environment), updates());
    // A sync that is forced must find nothing to write either. A record is among the Environment's related objects.
    space.kubectl(&["annotate", "configmap", "network-terrace-record", "example.com/touched=yes"]);
    linger();
    assert_eq!((versions(&environment), updates()), settled);

    kubectl(&["delete", "environment", "pr-142", "--timeout", "5m"]);
    environment.leaves_nothing();
}

#[test]
#[ignore = "needs the test cluster"]
fn an_expired_environment_comes_back_only_with_a_new_spec() {
    let space = Space::without_namespace("expiring");
    let spec = |ttl: &str| json!({"ttl": ttl, "resources": [space.stack_manifest("app", inline(LOGGING))]});
    let environment = space.environment(spec("1h"));
    environment.is("Available");

    // Nothing but the clock prompts the sync that finds it over.
    environment.apply(spec("5s"));
    let expired = environment.is("Expired").saying("Change the spec");
    assert_eq!((space.log(), space.namespace()), (vec!["create a".into(), "destroy a".into()], None));

    environment.apply(spec("5s")).trigger();
    linger();
    assert_eq!((&*environment.status(), space.namespace()), (&*expired, None));

    environment.edit(json!({"ttl": "2h"})).is("Available");
    assert_eq!(space.log(), ["create a", "destroy a", "create a"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_run_that_a_quota_holds_back_uses_neither_its_timeout_nor_an_attempt() {
    const TIMEOUT: u64 = 40;
    let space = Space::without_namespace("quota");
    let limits = json!({"timeout": format!("{TIMEOUT}s"), "retry": {"maxAttempts": 1}});
    let stack = space.stack_manifest("app", with(inline(LOGGING), limits));
    let room_for = |pods: &str| {
        let quota = json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "runs"}});
        json!({"resources": [stack, with(quota, json!({"spec": {"hard": {"pods": pods}}}))]})
    };
    let environment = space.environment(room_for("0"));
    let words = "ResourceQuota runs has no room under its limit of 0 pods";
    environment.says("Progressing", words).saying("Stack app is Waiting");
    let held = space.names("jobs");

    thread::sleep(Duration::from_secs(TIMEOUT));
    let stack = Stack::existing(&space, "app");
    stack.is("Waiting").saying(words);
    assert_eq!(space.names("pods"), [""; 0]);

    environment.edit(room_for("1")).is("Available");
    let status = stack.is("Applied");
    assert_eq!((json!([status["lastRun"]["job"]]), &status["retry"]), (json!(held), &Value::Null));
    assert_eq!((space.names("jobs"), space.log()), (held, vec!["create a".into()]));
}
