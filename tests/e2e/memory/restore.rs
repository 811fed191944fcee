//! A namespace that is lost, and restored from a backup.

use super::{INSTALL, UPGRADE, application, do_as_told};
use crate::support::{
    backup::{self, Backup},
    manifests::*,
    modules::*,
    *,
};

fn lose_and_restore(space: &Space, backup: &Backup) -> Vec<String> {
    backup::lose_namespace(space);
    backup.restore(space)
}

#[test]
#[ignore = "needs the test cluster"]
fn one_command_carries_a_namespace_on_and_no_job_runs_again() {
    let space = Space::with_world("restored");
    let stack = space.stack("db", inline(THINGS));
    let resources = json!([deployment("web", idle()), service("web"), claim(&space, "data")]);
    let more = json!({"needs": [{"stack": "db"}], "resources": resources});
    let release = space.release("app", with(application(&space, "[ -e /world/mended ]"), more));
    release.runs(V1);
    release.edit(json!({"image": V2})).is("Failed");

    let refused = lose_and_restore(&space, &Backup::take(&space));
    assert!(matches!(&refused[..], [only] if only.contains("copy of the Job of a Terrace hook")), "{refused:?}");
    release.says("Waiting", "where a change to localhost/busybox:2.0.0 has failed");
    stack.says("Applied", "restored from a backup");
    stack.edit(json!({"vars": {"names": ["a", "b"]}})).says("AwaitingApproval", "a restore from a backup");
    space.kubectl(&["rollout", "status", "deployment/web"]);
    let pods = space.processes_of("web");

    let shown = space.terrace(&["confirm", "--dry-run"]);
    assert!(
        shown.contains("Stack db carries on with 1 resource") && shown.contains("Release app carries on"),
        "{shown}"
    );
    linger();
    release.says("Waiting", "An earlier Release");
    space.terrace(&["confirm", "--yes"]);
    assert!(!stack.is("Applied").message().contains("restored"));
    release.says("Failed", "preUpgrade/migrate failed");
    assert_eq!((space.things(), space.log()), (vec!["a".into(), "b".into()], vec![INSTALL.into(), UPGRADE.into()]));
    assert_eq!(space.processes_of("web"), pods);
    assert!(space.terrace(&["confirm"]).starts_with("Nothing waits"));

    space.touch("mended");
    release.trigger().runs(V2);
    assert_eq!(space.log(), [INSTALL, UPGRADE, UPGRADE]);
    release.delete("foreground").is_gone();
    until_true("the Deployment to go", || space.names("deployments").is_empty());
    assert!(space.get("persistentvolumeclaims", "data").unwrap()["metadata"]["deletionTimestamp"].is_null());
}

#[test]
#[ignore = "needs the test cluster"]
fn a_migration_that_was_running_in_the_backup_is_not_started_and_nor_is_the_next() {
    let space = Space::with_world("restored-running");
    let hooks = json!({"hooks": {"preUpgrade": [pausing_hook(&space, "migrate"), logging_hook(&space, "index")]}});
    let release = space.release("app", with(application(&space, "true"), hooks));
    release.runs(V1);
    release.edit(json!({"image": V2}));
    space.await_file("paused");
    let backup = Backup::take(&space);
    space.touch("go");
    release.runs(V2);
    let ran = space.log();

    let refused = lose_and_restore(&space, &backup);
    assert!(refused.len() == 2 && refused[0].contains("copy of the Pod"), "{refused:?}");
    do_as_told(&release.says("Waiting", "was under way"), "confirm");
    for hook in ["preUpgrade/migrate", "preUpgrade/index"] {
        release.says("Failed", hook).saying("It may have done its work");
        space.terrace(&["retry", "release/app", "--succeeded"]);
    }
    release.runs(V2);
    assert_eq!(space.log(), ran);
}

#[test]
#[ignore = "needs the test cluster"]
fn data_that_is_newer_than_the_backup_is_not_migrated_again() {
    let space = Space::with_world("restored-older");
    let release = space.release("app", application(&space, "true"));
    release.runs(V1);
    let backup = Backup::take(&space);
    release.edit(json!({"image": V2})).runs(V2);

    assert_eq!(lose_and_restore(&space, &backup), [""; 0]);
    release.edit(json!({"image": V2})).says("Waiting", "with the data at localhost/busybox:1.0.0");
    assert!(space.terrace(&["confirm", "release/app", "--image", V2, "--yes"]).contains("No Job runs"));
    release.runs(V2);
    assert_eq!((space.log(), image_of(&space, "web")), (vec![INSTALL.into(), UPGRADE.into()], json!(V2)));
}

#[test]
#[ignore = "needs the test cluster"]
fn a_backup_from_before_journals_had_a_label_is_carried_on_too() {
    let space = Space::with_world("restored-unlabelled");
    let release = space.release("app", application(&space, "true"));
    release.runs(V1);
    let mut backup = Backup::take(&space);
    for entry in backup.objects.iter_mut().filter(|object| object["kind"] == "ControllerRevision") {
        entry["metadata"]["labels"].as_object_mut().unwrap().remove("terrace.dev/journal").unwrap();
    }

    lose_and_restore(&space, &backup);
    do_as_told(&release.says("Waiting", "Found Deployment web"), "confirm");
    release.runs(V1);
    release.edit(json!({"image": V2})).runs(V2);
    assert_eq!((space.log(), release.history().len()), (vec![INSTALL.into(), UPGRADE.into()], 2));
}

#[test]
#[ignore = "needs the test cluster"]
fn a_restored_environment_gets_its_namespace_back_and_takes_it_down() {
    let space = Space::without_namespace("restored-environment");
    let stack = space.stack_manifest("db", inline(LOGGING));
    let environment =
        space.environment(json!({"resources": [stack, parent("Release", "app", application(&space, "true"))]}));
    environment.is("Available");
    let (mut backup, itself) = (Backup::take(&space), backup::as_restored(environment.object().unwrap()));
    let (children, ran) = (environment.intact(), space.log());
    environment.delete("orphan").is_gone();

    // This Stack has left the spec, and the Environment would destroy it.
    let mut unlisted = backup.objects.iter().find(|object| object["kind"] == "Stack").unwrap().clone();
    (unlisted["metadata"]["name"], unlisted["spec"]["suspend"]) = ("unlisted".into(), true.into());
    backup.objects.push(unlisted);

    lose_and_restore(&space, &backup);
    space.try_kubectl(&["create", "-f", "-"], &itself.to_string()).unwrap();
    let waiting = environment.until("advice", |status| status.message().contains("terrace confirm"));
    assert_eq!(waiting["awaitsConfirmation"], true);
    assert!(do_as_told(&waiting, "confirm").contains("It leaves alone Stack unlisted"));
    environment.is("Available");
    assert_eq!((environment.intact(), space.log()), (children, ran));
    let unlisted = Stack::existing(&space, "unlisted");
    assert!(unlisted.object().unwrap()["metadata"]["deletionTimestamp"].is_null());
    unlisted.edit(json!({"deletionPolicy": "Orphan"})).delete("background").is_gone();
    environment.delete("background").leaves_nothing();
    assert_eq!(space.log().last().unwrap(), "destroy a");
}

#[test]
#[ignore = "needs the test cluster"]
fn releases_whose_names_begin_alike_keep_their_own_journals() {
    let space = Space::with_world("restored-alike");
    let [first, second] = ["a-name-that-is-longer-than-the-stem-1", "a-name-that-is-longer-than-the-stem-2"];
    let data = claim(&space, "data");
    let spec = |web: &str| with(application(&space, "true"), json!({"resources": [deployment(web, idle()), data]}));
    let first = space.release(first, spec("one"));
    first.runs(V1);
    first.edit(json!({"image": V2})).runs(V2);
    let second = space.release(second, with(spec("two"), json!({"image": V2, "adopt": {"image": V2}})));
    second.runs(V2);

    lose_and_restore(&space, &Backup::take(&space));
    space.terrace(&["confirm", "--yes"]);
    let revisions = [first.runs(V2), second.runs(V2)].map(|status| status["current"]["revision"].clone());
    assert_eq!((revisions, space.log()), ([json!(2), json!(1)], vec![INSTALL.into(), UPGRADE.into()]));
}

#[test]
#[ignore = "needs the test cluster"]
fn a_destroy_asks_after_a_restore_from_before_the_first_apply() {
    let space = Space::with_world("restored-blank");
    let stack = space.stack("db", with(inline(THINGS), json!({"mode": "Plan", "deletionPolicy": "Destroy"})));
    stack.is("Planned");
    stack.jobs_have_ended();
    let backup = Backup::take(&space);
    stack.edit(json!({"mode": "Apply"})).is("Applied");

    lose_and_restore(&space, &backup);
    stack.is("Planned");
    stack.edit(json!({"mode": "Destroy"})).says("AwaitingApproval", "a restore from a backup");
    assert_eq!(space.things(), ["a"]);
    space.terrace(&["confirm", "--yes"]);
    stack.is("Destroyed");
}
