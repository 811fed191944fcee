//! A failure belongs to its target.

use serde_json::{Value, json};

use super::{NO_JOBS, deployed, deployment, hook, image, release, with};

fn hooks() -> Value {
    json!({"hooks": {
        "preUpgrade": [hook("first"), hook("second")], "postUpgrade": [hook("clean")], "preDowngrade": [hook("revert")],
    }})
}

const REST: [&str; 2] = ["preUpgrade/second 1>2 with 2", "postUpgrade/clean 1>2 with 2"];

/// With the name of the second Job, which runs.
fn at_second_job() -> (crate::world::World, String) {
    let mut world = deployed(&hooks());
    world.version("2").end_job("Complete");
    let job = world.running_job().unwrap();
    (world, job)
}

#[test]
fn a_job_that_kubernetes_has_left_without_a_pod_or_a_condition_has_failed() {
    let mut world = deployed(&json!({"hooks": {"preUpgrade": [hook("migrate")]}}));
    let job = world.version("2").running_job().unwrap();
    let counted = |limit: u32| json!({"spec": {"backoffLimit": limit}, "status": {"failed": 1}});
    assert_eq!(world.patch("Job", &job, &counted(1)).sync().status()["history"][0]["result"], "Deployed");
    world.patch("Job", &job, &counted(0)).is("Failed", "its Pod is gone, and Kubernetes starts no other");
}

#[test]
fn a_failed_job_stays_with_its_cause_until_it_is_mended() {
    let (mut world, job) = at_second_job();
    let ended = json!({"name": "job", "state": {"terminated": {"exitCode": 3, "message": "no such table"}}});
    let labels = json!({"terrace.dev/release": "shop", "batch.kubernetes.io/job-name": job});
    let status = json!({"phase": "Failed", "containerStatuses": [ended]});
    world.put(
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod", "labels": labels}, "status": status}),
    );
    world.end_job("Failed");
    world.golden("job-failed").settle().remove("Pod", "pod").wait(86_400);
    assert_eq!(world.is("Failed", "exited with code 3: no such table").golden("failed").run(), NO_JOBS);
    assert_eq!((world.has("Job", &job), world.web_image()), (true, &*image("1")));
    let mended = with(hook("second"), &json!({"job": {"backoffLimit": 1}}));
    assert_eq!(world.edit(&json!({"hooks": {"preUpgrade": [hook("first"), mended]}})).run(), REST);
}

#[test]
fn each_new_value_of_the_annotation_tries_once_more() {
    let (mut world, _) = at_second_job();
    world.annotate("terrace.dev/run", "while it ran").end_job("Failed");
    world.is("Failed", "").annotate("terrace.dev/run", "again").golden("retry").end_job("Failed");
    assert_eq!(world.is("Failed", "").annotate("terrace.dev/run", "and again").run(), REST);
    assert_eq!(world.annotate("terrace.dev/run", "needless").run(), NO_JOBS);
}

#[test]
fn a_failure_blocks_no_other_version_and_its_successes_are_remembered() {
    let (mut world, _) = at_second_job();
    world.end_job("Failed");
    assert_eq!(world.settle().version("1").run(), NO_JOBS);
    assert_eq!(world.is("Deployed", "").version("3").end_job("Failed"), "preUpgrade/first 1>3 with 3");
    assert_eq!(world.settle().version("2").run(), REST);
}

#[test]
fn a_job_that_vanishes_is_not_run_again_unasked() {
    let (mut world, job) = at_second_job();
    world.remove("Job", &job).golden("job-vanished").is("Failed", "may have done its work");
    assert_eq!(world.annotate("terrace.dev/succeeded", "another-job").run(), NO_JOBS);
    world.annotate("terrace.dev/succeeded", &job).is("Waiting", "Pod of the deleted Job");
    assert_eq!(world.wait(35).run(), REST[1..]);
}

#[test]
fn a_copy_of_a_job_never_runs() {
    let (mut world, job) = at_second_job();
    let copy = with(world.get("Job", &job).clone(), &json!({"spec": {"suspend": true}}));
    assert_eq!(world.put(copy).golden("job-copy").is("Failed", "was deleted").run(), NO_JOBS);
    assert!(!world.has("Job", &job));
}

#[test]
fn what_never_appears_fails_at_the_timeout() {
    for (kind, reason, waiting, failed) in [
        ("Job", "RunningHook", "is starting", "could not be created within 10m"),
        ("Deployment", "RollingOut", "Deployment web: it has not appeared", "Not healthy within 10m"),
    ] {
        let mut world = release(&json!({"hooks": {"preInstall": [hook("create")]}}));
        world.refused.push(kind);
        world.run();
        world.wait(599).is(reason, waiting).wait(1).is("Failed", failed);
    }
    let mut world = release(&json!({"timeout": "0s"}));
    world.settle().wait(1_000_000).is("RollingOut", "");
    let mut world = release(&json!({}));
    world.refused.push("ControllerRevision");
    assert!(!world.is("RollingOut", "SyncError Events").has("Deployment", "web"));
}

#[test]
fn a_rollback_runs_no_jobs_and_does_not_try_the_failed_version_again() {
    let mut world = deployed(&hooks());
    world.edit(&json!({"image": image("2"), "resources": [deployment("web"), deployment("new")]}));
    world.end_job("Complete");
    world.end_job("Complete");
    world.exceed_deadline().is("Failed", "passed its progress deadline");
    assert_eq!(world.web_image(), image("2"));
    // The Deployment still has the verdict on the failed rollout.
    world.edit(&json!({"onFailure": "Rollback"})).golden("rollback-begins").is("RollingOut", "Rolling back");
    assert_eq!((world.web_image(), world.has("Deployment", "new")), (&*image("1"), true));
    assert_eq!(world.run(), NO_JOBS);
    world.wait(86_400).is("RolledBack", "passed its progress deadline").golden("rolled-back");
    assert_eq!((&world.status()["current"]["image"], world.has("Deployment", "new")), (&json!(image("1")), false));
    // The database is still at version 2.
    assert_eq!(world.version("1").run(), ["preDowngrade/revert 2>1 with 2"]);
}

#[test]
fn a_retry_after_a_rollback_repeats_no_migration() {
    let mut world = deployed(&with(hooks(), &json!({"onFailure": "Rollback"})));
    world.version("2").end_job("Complete");
    world.end_job("Complete");
    world.exceed_deadline().exceed_deadline().is("Failed", "The rollback failed too");
    assert_eq!(world.annotate("terrace.dev/run", "1").run(), REST[1..]);
}

#[test]
fn a_word_of_success_after_a_rollback_moves_the_data_on_before_the_next_version() {
    let mut world = deployed(&json!({"onFailure": "Rollback", "hooks": {"preUpgrade": [hook("migrate")]}}));
    world.version("2").end_job("Complete");
    let job = world.settle().version("3").running_job().unwrap();
    assert_eq!(world.remove("Job", &job).run(), NO_JOBS);
    assert_eq!(world.is("RolledBack", "may have done its work").web_image(), image("1"));
    world.wait(35).annotate("terrace.dev/succeeded", &job);
    assert_eq!(world.version("4").run(), ["preUpgrade/migrate 3>4 with 4"]);
}

#[test]
fn a_failed_post_job_rolls_nothing_back() {
    let mut world = deployed(&json!({"onFailure": "Rollback", "hooks": {"postUpgrade": [hook("clean")]}}));
    world.version("2").roll_out().end_job("Failed");
    assert_eq!(world.is("Failed", "postUpgrade/clean").web_image(), image("2"));
}

#[test]
fn a_deployed_release_shows_lost_health_and_recovers() {
    let mut world = deployed(&with(hooks(), &json!({"onFailure": "Rollback"})));
    world.patch("Deployment", "web", &json!({"status": {"availableReplicas": 1, "readyReplicas": 1}}));
    world.wait(86_400).is("Waiting", "Deployment web: 1 of 2");
    assert_eq!(world.run(), NO_JOBS);
    world.is("Deployed", "revision 1");
}

#[test]
fn only_an_edit_of_its_own_hook_repeats_a_job_that_vanished() {
    let (mut world, job) = at_second_job();
    world.edit(&json!({"resources": [deployment("web"), deployment("new")]})).settle().remove("Job", &job).settle();
    assert_eq!(world.wait(60).is("Failed", "may have done its work").run(), NO_JOBS);
    let mended = with(hook("second"), &json!({"job": {"activeDeadlineSeconds": 60}}));
    assert_eq!(world.edit(&json!({"hooks": {"preUpgrade": [hook("first"), mended]}})).run(), REST);
}

#[test]
fn a_rollback_leaves_what_comes_before_the_hooks() {
    let early = |name, replicas| {
        with(
            deployment(name),
            &json!({"metadata": {"annotations": {"terrace.dev/phase": "BeforeHooks"}}, "spec": {"replicas": replicas}}),
        )
    };
    let mut world = deployed(&json!({"onFailure": "Rollback", "resources": [deployment("web"), early("db", 1)]}));
    world.version("2").edit(&json!({"resources": [deployment("web"), early("db", 5), early("queue", 1)]}));
    world.roll_out().exceed_deadline().run();
    assert_eq!(world.is("RolledBack", "").web_image(), image("1"));
    assert_eq!(
        (&world.get("Deployment", "db")["spec"]["replicas"], world.has("Deployment", "queue")),
        (&json!(5), true)
    );
}

#[test]
fn without_a_timeout_a_rollout_that_was_already_given_up_still_fails() {
    let mut world = deployed(&json!({"timeout": "0s"}));
    world.version("2").exceed_deadline().is("Failed", "progress deadline");
    world.annotate("terrace.dev/run", "again").is("RollingOut", "progress deadline");
    world.wait(599).is("RollingOut", "");
    world.wait(1).is("Failed", "Not healthy within 10m");
}
