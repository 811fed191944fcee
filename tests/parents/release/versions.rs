//! Which Jobs run, in what order, and what they are told.

use serde_json::{Value, json};

use super::{NO_JOBS, deployed, deployment, hook, image, release, with};

fn every_hook() -> Value {
    json!({"hooks": {
        "preInstall": [hook("create")], "postInstall": [hook("seed")],
        "preUpgrade": [hook("back-up"), hook("migrate")], "postUpgrade": [hook("clean")],
        "preDowngrade": [hook("restore")], "postDowngrade": [hook("revert")],
    }})
}

#[test]
fn an_install_runs_its_jobs_around_a_healthy_rollout() {
    let mut world = release(&every_hook());
    world.golden("new").sync().golden("job-created-suspended").sync().sync().golden("job-let-go");
    world.is("RunningHook", "preInstall/create");
    assert!(!world.has("Deployment", "web"));
    assert_eq!(world.end_job("Complete"), "preInstall/create >1 with 1");
    world.is("RollingOut", "Deployment web");
    assert_eq!((world.running_job(), &world.status()["current"]), (None, &Value::Null));
    assert_eq!(world.run(), ["postInstall/seed >1 with 1"]);
    world.is("Deployed", &image("1")).golden("deployed");
    assert_eq!(world.status()["current"], json!({"revision": 1, "image": image("1")}));
    assert_eq!(world.status()["resources"][0]["rollout"]["available"], 2);
    assert!(world.response["resyncAfterSeconds"].is_null() && world.status()["target"].is_null());
}

#[test]
fn an_upgrade_keeps_the_old_version_until_its_pre_jobs_have_succeeded() {
    let mut world = deployed(&every_hook());
    let untouched = world.get("Deployment", "web").clone();
    world.version("2").golden("upgrade-begins");
    assert_eq!(world.end_job("Complete"), "preUpgrade/back-up 1>2 with 2");
    assert_eq!(world.end_job("Complete"), "preUpgrade/migrate 1>2 with 2");
    assert_eq!(
        (world.get("Deployment", "web"), &world.status()["target"]["direction"]),
        (&untouched, &json!("Upgrade"))
    );
    // The Deployment in the next requests is healthy, and old.
    world.golden("pre-jobs-succeeded").sync().golden("switch").is("RollingOut", "");
    assert_eq!((world.running_job(), world.web_image()), (None, &*image("2")));
    assert_eq!(world.run(), ["postUpgrade/clean 1>2 with 2"]);
}

#[test]
fn a_downgrade_runs_the_jobs_of_the_revision_that_is_left() {
    let mut world = deployed(&json!({"image": image("2"), "hooks": every_hook()["hooks"]}));
    world.edit(&json!({"image": image("1"), "hooks": null, "downgrade": "Deny"})).golden("downgrade-denied");
    assert_eq!(world.is("Denied", &image("2")).run(), NO_JOBS);
    assert_eq!(world.web_image(), image("2"));
    world.edit(&json!({"downgrade": "Allow"})).sync().golden("downgrade-job");
    assert_eq!(world.run(), ["preDowngrade/restore 2>1 with 2", "postDowngrade/revert 2>1 with 2"]);
    assert_eq!(world.is("Deployed", "").web_image(), image("1"));
}

#[test]
fn the_direction_follows_the_order_of_versions() {
    for (from, to, direction) in [
        ("1.2", "1.2.1", "Upgrade"),
        ("1.10.0", "1.9.0", "Downgrade"),
        ("6.0", "6.0.0", "Update"),
        ("latest", "1.0.0", "Upgrade"),
        ("2.0.0", "latest", "Upgrade"),
        ("f3a9c1d", "0b77e2a", "Upgrade"),
    ] {
        let mut world = deployed(&json!({"image": image(from)}));
        assert_eq!(world.version(to).settle().status()["target"]["direction"], direction, "{from} to {to}");
        assert_eq!(world.web_image(), image(to));
    }
}

#[test]
fn a_change_at_the_same_version_runs_no_jobs() {
    let ui = |name| {
        with(
            deployment(name),
            &json!({"spec": {"template": {"spec": {"containers": [{"name": "ui", "image": "ui"}]}}}}),
        )
    };
    let mut world = deployed(&every_hook());
    world.edit(&json!({"resources": [deployment("web"), ui("ui")], "extraImages": ["ui:1"]}));
    assert_eq!(world.run(), NO_JOBS);
    world.edit(&json!({"extraImages": ["docker.io/library/ui:2"], "hooks": {"postInstall": [hook("added")]}}));
    assert_eq!(world.run(), NO_JOBS);
    let containers = &world.is("Deployed", "revision 3").status()["resources"][1]["containers"];
    assert_eq!(*containers, json!([{"name": "ui", "image": "docker.io/library/ui:2"}]));
    world.edit(&json!({"timeout": "1m", "onFailure": "Rollback"})).is("Deployed", "revision 3");
}

#[test]
fn a_new_target_waits_for_the_running_job_and_then_gets_its_own() {
    let mut world = deployed(&json!({"hooks": {"preUpgrade": [hook("migrate")], "postUpgrade": [hook("clean")]}}));
    let job = world.version("2").running_job();
    assert_eq!(world.version("3").golden("new-target-during-job").running_job(), job);
    assert_eq!(world.status()["target"]["image"], image("2"));
    assert_eq!(world.end_job("Complete"), "preUpgrade/migrate 1>2 with 2");
    assert_eq!(world.settle().web_image(), image("1"));
    assert_eq!(world.run(), ["preUpgrade/migrate 2>3 with 3", "postUpgrade/clean 2>3 with 3"]);
    assert_eq!(world.status()["history"][1]["result"], "Superseded");
}

#[test]
fn a_new_target_ends_a_wait_for_health_and_runs_the_post_jobs_that_are_owed() {
    let mut world = deployed(&json!({"hooks": {"preUpgrade": [hook("migrate")], "postUpgrade": [hook("clean")]}}));
    world.version("2").end_job("Complete");
    world.is("RollingOut", "revision 2");
    world.edit(&json!({"resources": [with(deployment("web"), &json!({"spec": {"replicas": 3}}))]}));
    assert_eq!(world.is("RollingOut", "revision 3").run(), ["postUpgrade/clean 1>2 with 2"]);
}

#[test]
fn a_suspended_release_lets_its_job_end_and_takes_no_further_step() {
    let mut world = deployed(&every_hook());
    world.version("2").settle().edit(&json!({"suspend": true})).golden("suspended").is("Suspended", "runs to its end");
    assert_eq!(world.run(), ["preUpgrade/back-up 1>2 with 2"]);
    world.edit(&json!({"suspend": false})).end_job("Complete");
    world.is("RollingOut", "").edit(&json!({"suspend": true})).settle().wait(3600);
    assert_eq!(world.edit(&json!({"suspend": false})).is("RollingOut", "").response["resyncAfterSeconds"], 600.0);
}

#[test]
fn a_deletion_waits_for_the_running_job_and_starts_nothing() {
    let mut world = deployed(&every_hook());
    let job = world.version("2").running_job().unwrap();
    world.patch("Job", &job, &json!({"status": {"active": 1}})).delete_parent().wait(600).golden("deleted-during-job");
    assert_eq!(world.is("RunningHook", &job).response["finalized"], false);
    assert_eq!(world.run(), ["preUpgrade/back-up 1>2 with 2"]);
    assert_eq!((&world.response["finalized"], world.web_image()), (&json!(true), &*image("1")));
    // A foreground deletion takes the children first.
    world.objects.clear();
    assert_eq!(world.sync().response["children"], json!([]));
}
