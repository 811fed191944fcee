//! A Release that is deleted and made again, and an annotation that is put back.

use std::process::Command;

use super::{INSTALL, UPGRADE, application, do_as_told, refusal};
use crate::support::{manifests::*, *};

fn replace(space: &Space, cascade: &str, spec: Value) {
    let arguments = ["replace", "--force", &format!("--cascade={cascade}"), "-f", "-"];
    space.try_kubectl(&arguments, &parent("Release", "app", spec).to_string()).unwrap();
}

#[test]
#[ignore = "needs the test cluster"]
fn a_release_that_is_replaced_waits_and_then_upgrades_instead_of_installing() {
    for cascade in ["background", "foreground", "orphan"] {
        let space = Space::with_world(&format!("replaced-{cascade}"));
        let spec = application(&space, "true");
        let release = space.release("app", spec.clone());
        release.runs(V1);
        replace(&space, cascade, with(spec, json!({"image": V2, "adopt": {"install": true}})));
        let waiting = release.says("Waiting", "with the data at localhost/busybox:1.0.0").saying("spec.adopt.install");
        assert!(do_as_told(&waiting, "confirm").contains("the Jobs of Upgrade follow"));
        release.runs(V2);
        assert_eq!(space.log(), [INSTALL, UPGRADE], "{cascade}");
        assert_eq!(release.history(), ["2.0.0 Upgrade Deployed", "1.0.0 Install Deployed"]);
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn a_migration_that_ends_while_a_deletion_waits_is_known_to_the_next_release() {
    let space = Space::with_world("ended-meanwhile");
    let spec = application(&space, "touch /world/paused; until [ -e /world/go ]; do sleep 0.2; done");
    let release = space.release("app", spec.clone());
    release.runs(V1);
    release.edit(json!({"image": V2}));
    space.await_file("paused");
    release.delete("background").says("RunningHook", "goes once");
    space.touch("go");
    release.is_gone();

    let release = space.release("app", with(spec, json!({"image": V2})));
    do_as_told(&release.says("Waiting", "with the data at localhost/busybox:2.0.0"), "confirm");
    release.runs(V2);
    assert_eq!(space.log(), [INSTALL, UPGRADE]);
}

#[test]
#[ignore = "needs the test cluster"]
fn confirm_asks_for_the_version_of_a_release_that_has_lost_its_journal() {
    let space = Space::with_world("journal-deleted");
    let release = space.release("app", application(&space, "true"));
    release.runs(V1);
    space.kubectl(&["delete", "controllerrevisions", "--all"]);
    release.says("Waiting", "journal is gone");
    assert!(refusal(&space, &["confirm", "--yes"]).contains("--image IMAGE"));
    space.terrace(&["confirm", "release/app", "--image", V1, "--yes"]);
    release.runs(V1);
    assert_eq!(space.log(), [INSTALL]);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_release_that_has_only_adopted_its_data_does_not_install_when_its_journal_is_lost() {
    let space = Space::with_world("only-adopted");
    space.kubectl(&["create", "quota", "no-jobs", "--hard=count/jobs.batch=0"]);
    until_true("the quota to hold", || {
        space.try_kubectl(&["create", "job", "probe", "--image", V1, "--dry-run=server"], "").is_err()
    });
    let release = space.release("app", with(application(&space, "true"), json!({"image": V2, "adopt": {"image": V1}})));
    release.until("the journal", |status| status["adopted"] == true);
    release.edit(json!({"adopt": null, "suspend": true})).is("Suspended");
    space.kubectl(&["delete", "controllerrevisions", "--all"]);
    space.kubectl(&["delete", "quota", "no-jobs"]);
    release.edit(json!({"suspend": null})).says("Waiting", "journal is gone");
    assert!(refusal(&space, &["confirm", "--yes"]).contains("--image IMAGE"));
    space.terrace(&["confirm", "release/app", "--image", V1, "--yes"]);
    release.runs(V2);
    assert_eq!(space.log(), [UPGRADE]);
}

#[test]
#[ignore = "needs the test cluster"]
fn whoever_may_edit_a_namespace_can_confirm_and_forget_there() {
    let space = Space::with_world("forgetting");
    let spec = application(&space, "true");
    let release = space.release("app", spec.clone());
    release.runs(V1);
    assert!(refusal(&space, &["forget", "release/app", "--yes"]).contains("Delete the Release first"));

    space.kubectl(&["create", "serviceaccount", "editor"]);
    space.kubectl(&["create", "rolebinding", "editor", "--clusterrole=edit", "--serviceaccount=forgetting:editor"]);
    let config = space.world("editor.conf");
    std::fs::copy(std::env::var("KUBECONFIG").unwrap(), &config).unwrap();
    let as_editor = format!("--kubeconfig={}", config.display());
    let token = format!("--token={}", space.kubectl(&["create", "token", "editor"]).trim());
    kubectl(&[&as_editor, "config", "set-credentials", "editor", &token]);
    kubectl(&[&as_editor, "config", "set-context", "--current", "--user=editor"]);

    replace(&space, "background", spec.clone());
    release.says("Waiting", "An earlier Release");
    let mut watch = Command::new("terrace");
    let watched = watch.args(["--namespace", &space.name, "watch", "release/app", "--timeout=1m"]).output().unwrap();
    assert_eq!(watched.status.code(), Some(1), "{watched:?}");
    space.terrace(&[&as_editor, "confirm", "--yes"]);
    space.terrace(&["watch", "release/app", "--timeout=2m"]);
    release.runs(V1);
    assert_eq!(space.log(), [INSTALL]);

    replace(&space, "foreground", spec);
    release.says("Waiting", "terrace forget");
    assert!(refusal(&space, &[&as_editor, "forget", "release/app"]).contains("--yes"));
    space.terrace(&[&as_editor, "forget", "release/app", "--yes"]);
    release.runs(V1);
    assert_eq!(space.log(), [INSTALL, INSTALL]);

    release.delete("background").is_gone();
    space.terrace(&[&as_editor, "forget", "release/app", "--yes"]);
    assert_eq!(space.names("controllerrevisions"), [""; 0]);
}

#[test]
#[ignore = "needs the test cluster"]
fn an_old_value_of_the_annotation_repeats_no_failed_migration() {
    let space = Space::with_world("run-reverted");
    let release = space.release("app", application(&space, "exit 1"));
    release.annotate("terrace.dev/run", "from-git").runs(V1);
    let first = release.edit(json!({"image": V2})).is("Failed");
    space.terrace(&["retry", "release/app"]);
    release.until("another failure", |it| it.reason() == "Failed" && it["target"]["job"] != first["target"]["job"]);

    release.annotate("terrace.dev/run", "from-git");
    linger();
    assert_eq!(
        (space.log(), release.status().reason()),
        (vec![INSTALL.into(), UPGRADE.into(), UPGRADE.into()], "Failed")
    );
}

#[test]
#[ignore = "needs the test cluster"]
fn a_crd_is_not_deleted_without_the_annotation() {
    let space = Space::without_namespace("holds-crd");
    let environment = space.environment(json!({}));
    environment.is("Available");
    // These are only trials, since the other tests need the CRDs.
    for (plural, words) in
        [("stacks", "--all-namespaces"), ("releases", "--all-namespaces"), ("environments", "its namespace")]
    {
        let refusal = until("the policy", || {
            let tried = space.try_kubectl(&["delete", "crd", &format!("{plural}.terrace.dev"), "--dry-run=server"], "");
            tried.map_or_else(Ok, Err)
        });
        assert!(refusal.contains(words) && refusal.contains("terrace.dev/allow-deletion=true"), "{refusal}");
        kubectl(&["annotate", "crd", &format!("{plural}.terrace.dev"), "terrace.dev/allow-deletion=true"]);
        let allowed = space.try_kubectl(&["delete", "crd", &format!("{plural}.terrace.dev"), "--dry-run=server"], "");
        kubectl(&["annotate", "crd", &format!("{plural}.terrace.dev"), "terrace.dev/allow-deletion-"]);
        allowed.unwrap();
    }
    kubectl(&["delete", "crd", "compositecontrollers.metacontroller.k8s.io", "--dry-run=server"]);
}
