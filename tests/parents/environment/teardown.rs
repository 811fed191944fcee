//! The order in which an Environment's members go, under each kind of deletion.

use serde_json::json;

use super::{available, environment, release, stack};
use crate::world::{core, with};

#[test]
fn a_deletion_removes_releases_then_stacks_by_dependency_and_the_namespace_last() {
    let mut world = available(&json!({}));
    let everything: Vec<_> = world.objects.keys().cloned().collect();
    // The admission policy reads the status, so that comes first.
    world.delete_parent().golden("customize-while-deleting").golden("deleted").sync();
    assert!(
        world.objects.keys().eq(&everything) && world.get("Release", "shop")["metadata"]["deletionTimestamp"].is_null()
    );
    assert_eq!(world.golden("releases-marked").finish_deletions(), ["shop"]);
    world.settle().report("Stack", "db", "Failed", "No credentials.").golden("destroy-failed");
    assert_eq!(
        world.is("TearingDown", "Stack db is Failed: No credentials.").status()["conditions"][2]["status"],
        "True"
    );
    assert!(world.remove("ConfigMap", "keys").settle().has("ConfigMap", "keys"));
    assert_eq!((world.finish_deletions(), world.finish_deletions()), (vec!["db".into()], vec!["net".into()]));
    assert_eq!(world.sync().sync().kinds(), ["Namespace"]);
    assert_eq!(world.golden("namespace-marked").sync().response["finalized"], false);
    assert_eq!((world.sync().objects.len(), &world.response["finalized"]), (0, &json!(true)));
}

#[test]
fn stacks_in_a_cycle_go_together() {
    let mut world = environment(&json!({"resources": [stack("a", &["b"]), stack("b", &["a"])]}));
    assert_eq!(world.all_ready().delete_parent().finish_deletions(), ["a", "b"]);
}

#[test]
fn a_foreground_deletion_is_given_nothing_that_runs_a_job() {
    let mut world = available(&json!({}));
    world.delete_parent().parent["metadata"]["finalizers"] = json!(["foregroundDeletion"]);
    assert!(
        world.report("Release", "shop", "RunningHook", "").golden("foreground-waits").settle().status()["released"]
            .is_null()
    );
    assert_eq!(world.report("Release", "shop", "Deployed", "").finish_deletions(), ["shop"]);
    assert_eq!(world.report("Stack", "db", "Running", "").sync().status()["released"], json!(["Stack/net"]));
}

#[test]
fn a_foreground_deletion_is_followed_until_the_garbage_collector_has_finished() {
    let mut world = environment(&json!({}));
    let unseen = std::mem::take(&mut world.sync().objects);
    world.delete_parent().parent["metadata"]["finalizers"] = json!(["foregroundDeletion"]);
    assert_eq!(world.sync().response["finalized"], false);
    world.objects = unseen;
    assert_eq!(world.sync().status()["released"], json!(["Namespace/prod"]));
    world.objects.clear();
    world.parent["metadata"]["finalizers"] = json!([]);
    assert_eq!(world.sync().response["finalized"], true);
}

#[test]
fn an_orphaning_deletion_and_a_changed_selector_remove_nothing() {
    let mut world = available(&json!({}));
    let before = world.objects.clone();
    world.delete_parent().parent["metadata"]["finalizers"] = json!(["orphan"]);
    assert_eq!((&world.settle().objects.clone(), &world.response["finalized"]), (&before, &json!(true)));
    let mut world = available(&json!({}));
    world.is_unselected = true;
    assert_eq!((&world.settle().objects.clone(), &world.response["finalized"]), (&before, &json!(true)));
}

#[test]
fn an_orphaning_deletion_that_is_seen_late_removes_nothing() {
    for resources in [json!([release()]), json!([stack("net", &[])]), json!([core("ConfigMap", "keys")])] {
        let mut world = environment(&json!({"resources": resources}));
        let stale = world.all_ready().objects.clone();
        // The finalizer `orphan` has come and gone. The children still look owned, and no update of them gets through.
        world.delete_parent();
        for _ in 0..4 {
            world.objects = stale.clone();
            assert_eq!(world.sync().response["children"].as_array().unwrap().len(), stale.len());
        }
    }
}

#[test]
fn a_child_that_cannot_be_updated_is_still_deleted() {
    let mut world = available(&json!({}));
    world.refused.push("Release");
    assert_eq!(world.delete_parent().finish_deletions(), ["shop"]);
}

#[test]
fn a_stack_is_deleted_only_once_it_has_heard_that_it_is_to_be_orphaned() {
    let mut world = available(&json!({}));
    let kept = with(stack("net", &[]), &json!({"spec": {"deletionPolicy": "Orphan"}}));
    world.refused.push("Stack");
    world.edit(&json!({"resources": [kept, stack("db", &["net"])]})).delete_parent();
    while !world.finish_deletions().is_empty() {}
    world.is("TearingDown", "has not become Orphan yet").refused.clear();
    let net = world.settle().get("Stack", "net");
    assert!(net["spec"]["deletionPolicy"] == "Orphan" && net["metadata"]["deletionTimestamp"].is_string());
}

#[test]
fn a_stack_that_needs_a_person_is_named_before_the_one_that_waits_for_it() {
    let mut world = available(&json!({}));
    let kept = with(stack("db", &["net"]), &json!({"spec": {"deletionPolicy": "Orphan"}}));
    world.refused.push("Stack");
    world.edit(&json!({"resources": [stack("net", &[]), kept]})).delete_parent();
    while !world.finish_deletions().is_empty() {}
    world.parent["metadata"]["finalizers"] = json!(["foregroundDeletion"]);
    for name in ["net", "db"] {
        let waiting = json!({"type": "Ready", "status": "False", "reason": "Waiting", "message": "It waits."});
        world.patch("Stack", name, &json!({"status": {"conditions": [waiting]}}));
    }
    let deleted = json!({"metadata": {"deletionTimestamp": world.now}});
    world.patch("Stack", "net", &deleted).is("TearingDown", "has not become Orphan yet");
}

#[test]
fn a_stack_that_says_orphan_in_a_copy_that_may_be_stale_is_not_deleted() {
    let kept = with(stack("net", &[]), &json!({"spec": {"deletionPolicy": "Orphan"}}));
    let mut world = environment(&json!({"resources": [kept]}));
    world.all_ready().is("Available", "");
    // An update from a stale copy is refused.
    world.delete_parent().refused.push("Stack");
    assert!(world.settle().get("Stack", "net")["metadata"]["deletionTimestamp"].is_null());
    world.refused.clear();
    assert!(world.settle().get("Stack", "net")["metadata"]["deletionTimestamp"].is_string());
}

#[test]
fn a_child_that_the_status_has_released_stays_until_a_mark_has_come_back() {
    let mut world = available(&json!({}));
    world.refused = vec!["Namespace", "Release"];
    world.delete_parent().sync().golden("releases-let-go");
    assert!(world.finish_deletions().is_empty());
    assert_eq!(world.status()["released"], json!(["Release/shop"]));
    world.refused.clear();
    assert_eq!(world.finish_deletions(), ["shop"]);
}

#[test]
fn a_namespace_that_is_all_that_is_left_stays_until_its_own_mark_has_come_back() {
    let mut world = available(&json!({}));
    world.delete_parent().refused.push("Namespace");
    while !world.finish_deletions().is_empty() {}
    assert_eq!(world.golden("namespace-goes-last").is("TearingDown", "Removing").kinds(), ["Namespace"]);
    world.refused.clear();
    assert!(world.settle().objects.is_empty());
}
