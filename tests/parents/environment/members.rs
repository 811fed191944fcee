//! The entries of `spec.resources`: what they are given, what the status says of them, and how they change.

use serde_json::{Value, json};

use super::{available, environment, labelled, member, release, stack};
use crate::world::{World, core, with};

#[test]
fn a_release_starts_only_once_it_has_been_seen() {
    for wanted in [Value::Null, json!(false), json!(true)] {
        let release = with(release(), &json!({"spec": {"suspend": wanted}}));
        let mut world = environment(&json!({"resources": [release]}));
        world.sync().sync();
        if wanted.is_null() {
            world.golden("release-created-suspended");
        }
        assert_eq!(world.sync().get("Release", "shop")["spec"]["suspend"], true);
        assert_eq!(world.sync().get("Release", "shop")["spec"]["suspend"], wanted);
    }
}

#[test]
fn the_status_adds_up_its_members() {
    let mut world = available(&json!({}));
    let endpoint = json!({"kind": "Service", "name": "web", "address": "192.0.2.7"});
    world.patch("Release", "shop", &json!({"status": {"endpoints": [endpoint]}})).settle().golden("available");
    assert_eq!(world.status()["endpoints"], json!([with(endpoint, &json!({"release": "shop"}))]));
    world.report("Stack", "net", "Waiting", "").report("Stack", "db", "AwaitingApproval", "Approve it.");
    world.is("Waiting", "Stack db is AwaitingApproval: Approve it. Also not Ready: Stack net.");
    world
        .report("Release", "shop", "Failed", "No table.")
        .golden("failed")
        .is("Failed", "Release shop is Failed: No table.");
    assert_eq!(world.status()["stacks"], json!({"ready": 0, "total": 2}));
    // The Stack in the request is Ready, and old.
    world
        .all_ready()
        .edit(&json!({"resources": [core("ConfigMap", "keys"), stack("net", &[]), stack("db", &[]), release()]}));
    assert_eq!(world.sync().status()["conditions"][0]["reason"], "Progressing");
}

#[test]
fn a_removed_entry_goes_alone_and_after_the_destroy_that_may_use_it() {
    let mut world = available(&json!({}));
    world.edit(&json!({"resources": [stack("net", &[]), release()]})).sync().golden("entry-removed");
    assert!(world.is("Progressing", "Stack db").has("ConfigMap", "keys"));
    assert_eq!(world.finish_deletions(), ["db"]);
    assert_eq!(world.is("Available", "").kinds(), ["Namespace", "Release", "RoleBinding", "ServiceAccount", "Stack"]);
}

#[test]
fn a_bad_entry_is_named_by_position_and_removes_nothing() {
    for (entry, words) in [
        (core("Secret", "a"), "spec.resources[1].kind: the controller does not declare Secret"),
        (core("Namespace", "a"), "spec.resources[1].kind: an Environment has one namespace"),
        (core("ServiceAccount", "terrace-runner"), "spec.resources[1].metadata.name: the Environment makes"),
        (stack("net", &[]), "spec.resources[1].metadata.name: Stack net is already in the list"),
        (
            with(core("ConfigMap", "a"), &json!({"metadata": {"namespace": "b"}})),
            "spec.resources[1].metadata.namespace",
        ),
        (
            with(core("ConfigMap", "a"), &json!({"data": {"port": 80}})),
            "spec.resources[1].data.port: expected a string",
        ),
        (
            with(stack("a", &[]), &json!({"spec": {"deletionpolicy": "Orphan"}})),
            "spec.resources[1].spec.deletionpolicy: unknown field",
        ),
        (member("Stack", "a", &json!("text")), "spec.resources[1].spec: missing"),
        (with(stack("a", &[]), &json!({"spec": {"path": ".."}})), "spec.resources[1].spec.path"),
        (with(release(), &json!({"spec": {"image": "other:1"}})), "spec.resources[1].spec.image: no container"),
    ] {
        let mut world = available(&json!({"ttl": "1h"}));
        let before = world.objects.clone();
        world.edit(&json!({"resources": [stack("net", &[]), entry]})).golden("invalid-entry").settle().wait(7200);
        assert_eq!(world.is("InvalidSpec", words).objects, before);
        assert_eq!(world.delete_parent().finish_deletions(), ["shop"]);
    }
}

#[test]
fn a_name_that_is_taken_is_reported_and_left_alone() {
    let mut world = available(&json!({}));
    world.put(stack("theirs", &[])).edit(&json!({"resources": [stack("theirs", &["net"])]}));
    assert_eq!(
        world.is("Waiting", "Label it controller-uid=parent-uid").get("Stack", "theirs")["spec"]["needs"],
        json!([])
    );
}

#[test]
fn a_retry_is_passed_on_once() {
    let mut world = available(&json!({}));
    let run =
        |world: &mut World| world.settle().get("Stack", "db")["metadata"]["annotations"]["terrace.dev/run"].clone();
    let first = run(world.annotate("terrace.dev/run", "1"));
    world.patch("Stack", "db", &json!({"metadata": {"annotations": {"terrace.dev/run": "its own"}}}));
    assert_eq!((first.is_string(), run(&mut world)), (true, json!("its own")));
    assert!(![first, json!("its own")].contains(&run(world.annotate("terrace.dev/run", "2"))));
}

#[test]
fn taking_the_annotation_away_gives_a_member_no_value_that_is_new_to_it() {
    let member = |run: &str| with(stack("db", &[]), &json!({"metadata": {"annotations": {"terrace.dev/run": run}}}));
    let run =
        |world: &mut World| world.settle().get("Stack", "db")["metadata"]["annotations"]["terrace.dev/run"].clone();
    let mut world = available(&json!({}));
    let passed_on = run(world.annotate("terrace.dev/run", "1").edit(&json!({"resources": [member("a")]})));
    world.parent["metadata"]["annotations"] = json!({});
    assert_eq!(run(&mut world), passed_on);
    assert_eq!(run(world.edit(&json!({"resources": [member("b")]}))), "b");
}

#[test]
fn a_hook_that_is_put_first_is_applied_in_two_steps_so_that_it_stays_first() {
    let mut edited = release();
    let hooks = edited["spec"]["hooks"]["preInstall"].as_array_mut().unwrap();
    hooks.insert(0, with(hooks[0].clone(), &json!({"name": "first"})));
    for suspended in [Value::Null, json!(true)] {
        let mut world = available(&json!({}));
        world.patch("Release", "shop", &json!({"spec": {"suspend": suspended}}));
        world.edit(&json!({"resources": [edited]})).golden("hooks-reordered").sync();
        assert_eq!(world.get("Release", "shop")["spec"], json!({"image": "shop:1", "suspend": true}));
        assert_eq!(
            world.sync().get("Release", "shop")["spec"],
            with(edited["spec"].clone(), &json!({"suspend": suspended}))
        );
    }
}

#[test]
fn a_null_variable_stays_and_what_others_label_is_only_kept() {
    let mut nullable = stack("a", &[]);
    (nullable["spec"]["vars"], nullable["spec"]["path"]) = (json!({"x": null}), Value::Null);
    let mut world = environment(&json!({"resources": [nullable]}));
    let binding =
        json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "metadata": {"name": "team:view"}});
    let elsewhere = with(core("ConfigMap", "copy"), &json!({"metadata": {"namespace": "other"}}));
    world.put(labelled(binding, "controller-uid", "parent-uid")).put(labelled(
        elsewhere,
        "controller-uid",
        "parent-uid",
    ));
    let children = world.all_ready().is("Available", "").response["children"].as_array().unwrap();
    assert_eq!(children.iter().find(|child| child["kind"] == "Stack").unwrap()["spec"]["vars"], json!({"x": null}));
    assert!(world.has("RoleBinding", "team:view") && world.has("ConfigMap", "copy"));
}

#[test]
fn a_release_of_a_chart_gets_its_identity_and_keeps_it_until_it_has_gone() {
    let chart = json!({"chart": {"repository": "oci://registry.example.com/charts", "name": "shop"}});
    let mut world = environment(&json!({"resources": [member("Release", "shop", &chart)]}));
    world.sync().golden("chart-identity").all_ready().is("Available", "");
    assert_eq!(world.get("RoleBinding", "terrace-deployer")["roleRef"]["name"], "admin");
    // The Release needs it to remove its objects.
    assert!(world.edit(&json!({"resources": []})).settle().has("ServiceAccount", "terrace-deployer"));
    assert_eq!(world.finish_deletions(), ["shop"]);
    assert_eq!(world.settle().names("ServiceAccount"), ["terrace-runner"]);
    assert_eq!(world.names("RoleBinding"), ["terrace-runner"]);
}
