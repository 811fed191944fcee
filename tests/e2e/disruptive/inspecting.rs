//! The commands that only read, while parts of the cluster are away.

use crate::{
    cli_inspect::{Running, doctor::complaints, terrace},
    support::{manifests::*, *},
};

#[test]
#[ignore = "needs the test cluster"]
fn a_watch_outlasts_the_api_server_and_repeats_nothing() {
    let space = Space::with_world("watch-outage");
    let wait = |file: &str| format!("until [ -e /world/{file} ]; do sleep 0.2; done");
    let script =
        format!("echo one; echo one; {}; echo two; touch /world/said; {}; echo three", wait("away"), wait("back"));
    space.release(
        "app",
        json!({"image": V1, "hooks": {"preInstall": [space.hook("talk", &script)]}, "resources": [service("web")]}),
    );
    let watch = Running::terrace(&space, &["watch", "release/app"]);
    let logs = Running::terrace(&space, &["logs", "release/app", "--follow"]);
    watch.shows(" | one");
    logs.shows("one");

    run("api-server", &["stop"]);
    space.touch("away");
    space.await_file("said");
    watch.shows("The connection is lost");
    let during = Running::terrace(&space, &["doctor"]);
    during.shows("no answer from the cluster");
    run("api-server", &["start"]);
    during.ends(1);
    watch.shows(" | two");
    logs.shows("two");
    space.touch("back");

    assert_eq!(logs.ends(0).out, "one\none\ntwo\nthree\n");
    let said = watch.ends(0).with(&["The connection is back.", "Release app is Deployed"]);
    let lines: Vec<_> = said.out.lines().filter_map(|line| Some(line.split_once(" | ")?.1)).collect();
    assert_eq!(lines, ["one", "one", "two", "three"]);
    assert_eq!(said.out.matches("SuccessfulCreate").count(), 1);
}

#[test]
#[ignore = "needs the test cluster"]
fn the_doctor_misses_a_node_a_policy_and_the_hook() {
    let space = Space::new("doctor-outage");
    let node = kubectl(&["get", "nodes", "-o", "name"]);
    let set = |actions: &str, app: &str| {
        let binding = json!({"spec": {"validationActions": [actions]}}).to_string();
        kubectl(&[
            "patch",
            "validatingadmissionpolicybinding",
            "terrace-environment-holds",
            "--type=merge",
            "-p",
            &binding,
        ]);
        let selector = json!({"spec": {"selector": {"app.kubernetes.io/name": app}}}).to_string();
        kubectl(&["patch", "service", "terrace", "--namespace=terrace-system", "-p", &selector]);
    };
    let hook_has_pods =
        || kubectl(&["get", "endpointslices", "-n", "terrace-system", "-o", "yaml"]).contains("ready: true");
    kubectl(&["cordon", node.trim()]);
    set("Audit", "nothing");
    until_true("the hook to be out of reach", || !hook_has_pods());
    let found = std::panic::catch_unwind(|| complaints(&space, &[], 1));
    kubectl(&["uncordon", node.trim()]);
    set("Deny", "terrace");
    until_true("the hook to be back", hook_has_pods);

    let failed: Vec<_> = found.unwrap().into_iter().filter(|check| check.ends_with("Fail")).collect();
    assert_eq!(failed, ["node Fail", "admission-policies Fail", "hook Fail"]);
    terrace(&space, &["doctor"], 0);
}
