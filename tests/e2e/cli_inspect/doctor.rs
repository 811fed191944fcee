//! `terrace doctor` says what is wrong with an installation, and what it could not check.

use super::{as_viewer, terrace};
use crate::support::{manifests::*, *};

/// The checks that did not pass, as `name Result`.
#[track_caller]
pub fn complaints(space: &Space, flags: &[&str], code: i32) -> Vec<String> {
    let checks = terrace(space, &[&["doctor", "-o", "json"], flags].concat(), code).json();
    let others = checks.as_array().unwrap().iter().filter(|check| check["result"] != "Pass");
    others.map(|check| format!("{} {}", check["check"].as_str().unwrap(), check["result"].as_str().unwrap())).collect()
}

#[test]
#[ignore = "needs the test cluster"]
fn the_doctor_says_what_it_cannot_see_and_what_is_wrong() {
    let space = Space::with_world("doctor");
    let unseen =
        ["metacontroller", "metacontroller-version", "apply-strategy", "request-rate", "metacontroller-rights"];
    assert_eq!(complaints(&space, &[], 0), unseen.map(|check| format!("{check} Unknown")));
    let limited = complaints(&space, &[&as_viewer(&space)], 0);
    assert!(limited.len() == 11 && limited.iter().all(|check| check.ends_with(" Unknown")), "{limited:?}");

    space.kubectl(&["delete", "rolebinding", "terrace-runner"]);
    terrace(&space, &["doctor"], 1).with(&["may not get secrets", "kubectl apply -k manifests/runner -n doctor"]);
    space.kubectl(&["delete", "serviceaccount", "terrace-runner"]);
    let container =
        json!({"image": "localhost/metacontroller:v4.12.0", "args": ["--apply-strategy=server-side-apply"]});
    space.apply(with(workload("StatefulSet", "old", pod(container)), json!({"spec": {"replicas": 0}})));
    let expected = [
        "metacontroller Fail",
        "metacontroller-version Fail",
        "apply-strategy Fail",
        "request-rate Warn",
        "metacontroller-rights Fail",
        "runner Fail",
    ];
    assert_eq!(complaints(&space, &[], 1), expected);
    space.kubectl(&["delete", "statefulset", "old"]);
}
