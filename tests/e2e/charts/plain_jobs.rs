//! A Job that is no hook runs once too, and counts only if it has succeeded.

use super::*;
use crate::support::manifests::{deployment, idle, ready_with};

const MIGRATE: &str = "echo migrate >>/world/log; [ ! -e /world/broken ]";

#[test]
#[ignore = "needs the test cluster"]
fn its_ttl_does_not_turn_a_failure_into_a_success() {
    let space = space("chart-job-ttl");
    space.touch("broken");
    let migrate = with(job(&space, "migrate", MIGRATE), json!({"spec": {"ttlSecondsAfterFinished": 0}}));
    let release = space.release("shop", chart_with(json!([migrate])));
    release.says("Failed", "Job migrate");
    space.kubectl(&["delete", "job", "migrate"]);
    release.trigger().until("another failure", |it| it.reason() == "Failed" && it["target"]["revision"] == 2);
    assert_eq!(space.log().len(), 2);

    // Helm would refuse this, since a Job's template cannot be changed.
    let mended =
        with(job(&space, "migrate", "echo mended >>/world/log"), json!({"spec": {"ttlSecondsAfterFinished": 0}}));
    deployed_as(release.edit(values(json!({"all": [mended]}))), 3);
    until_true("the TTL to remove the Job", || space.get("jobs", "migrate").is_none());
    assert_eq!(space.log()[2..], ["mended"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_retry_after_a_rollback_does_not_repeat_one_that_has_succeeded() {
    let (space, image) = (space("chart-job-back"), json!({"image": "localhost/busybox:1.0.0"}));
    let release = space.release("shop", with(chart_with(json!([deployment("web", idle())])), image.clone()));
    deployed_as(&release, 1);
    let mut web = deployment("web", ready_with(&space, "ready"));
    web["spec"]["progressDeadlineSeconds"] = 20.into();
    let next = with(chart_with(json!([web, job(&space, "migrate-2", MIGRATE)])), image);
    let (_, said) = terrace_with(&space, "diff -", &manifests::parent("Release", "shop", next.clone()).to_string());
    assert!(said.contains("rollout/migrate-2"), "{said}");
    release.edit(with(next, json!({"onFailure": "Rollback"}))).is("RolledBack");
    assert_eq!((space.log().len(), space.get("jobs", "migrate-2")), (1, None));
    space.touch("ready");
    deployed_as(release.trigger(), 4);
    assert_eq!(space.log(), ["migrate"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn one_that_is_lost_is_not_repeated_by_a_retry_of_something_else_and_can_be_vouched_for() {
    let space = space("chart-job-lost");
    space.touch("broken");
    let after = as_hook(job(&space, "after", "[ ! -e /world/broken ]"), "post-install");
    let release =
        space.release("shop", chart_with(json!([job(&space, "migrate", "echo migrate >>/world/log"), after])));
    release.says("Failed", "post-install/after");
    space.kubectl(&["wait", "--for", "condition=Complete", "job/migrate"]);
    space.kubectl(&["delete", "job", "migrate"]);
    space.remove("broken");
    release.trigger().says("Failed", "Job migrate: it was deleted before its result was recorded");
    space.terrace(&["retry", "release/shop", "--succeeded"]);
    deployed_as(&release, 3);
    assert_eq!(space.log(), ["migrate"]);
}
