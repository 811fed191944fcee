//! Jobs that fail or vanish, and the ways on.

use crate::support::{manifests::*, *};

fn job_of(status: &Status) -> String {
    status["target"]["job"].as_str().unwrap().into()
}

#[test]
#[ignore = "needs the test cluster"]
fn a_failed_job_is_retried_only_when_asked_and_without_those_that_succeeded() {
    let space = Space::with_world("failing-job");
    let hooks =
        |script: &str| json!({"preUpgrade": [logging_hook(&space, "first"), hook_that(&space, "second", script)]});
    let spec = json!({"image": V1, "hooks": hooks("exit 3"), "resources": [deployment("web", idle())]});
    let release = space.release("app", spec);
    release.runs(V1);
    let old = space.processes_of("web");
    let [first, second] = ["first Upgrade 1.0.0>2.0.0", "second Upgrade 1.0.0>2.0.0"];

    let cause = if sees_pods() { "exited with code 3" } else { "backoff limit" };
    let failed = release.edit(json!({"image": V2})).is("Failed").saying("second").saying(cause);
    assert_eq!(failed.condition("Stalled")["status"], "True");
    assert!(space.get("jobs", &job_of(&failed)).is_some());
    // Neither the Jobs' going nor an edit of another field is a request to try again.
    space.kubectl(&["delete", "jobs", "--all"]);
    release.edit(json!({"timeout": "5m"}));
    linger();
    release.is("Failed").saying(cause);
    assert_eq!(space.log(), [first, second]);

    release
        .trigger()
        .until("another failure", |status| status.reason() == "Failed" && job_of(status) != job_of(&failed));
    assert_eq!(space.log(), [first, second, second]);
    assert_eq!(space.processes_of("web"), old);

    release.edit(json!({"hooks": hooks("true")})).runs(V2);
    assert_eq!(space.log(), [first, second, second, second]);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_job_that_is_deleted_while_it_runs_is_not_run_again_and_can_be_counted_as_done() {
    let space = Space::with_world("deleted-job");
    let hooks = json!({"preUpgrade": [pausing_hook(&space, "migrate"), logging_hook(&space, "index")]});
    let release = space.release("app", json!({"image": V1, "hooks": hooks, "resources": [deployment("web", idle())]}));
    release.runs(V1);
    release.edit(json!({"image": V2}));
    space.await_file("paused");
    let job = job_of(&release.is("RunningHook"));

    space.kubectl(&["delete", "job", &job]);
    release.says("Failed", "deleted").saying(&job);
    space.touch("go");
    release.annotate("terrace.dev/succeeded", "another-job");
    linger();
    release.is("Failed");
    assert_eq!(space.log(), ["migrate Upgrade 1.0.0>2.0.0"]);
    assert_eq!(image_of(&space, "web"), V1);

    release.annotate("terrace.dev/succeeded", &job).runs(V2);
    assert_eq!(space.log(), ["migrate Upgrade 1.0.0>2.0.0", "index Upgrade 1.0.0>2.0.0"]);
}
