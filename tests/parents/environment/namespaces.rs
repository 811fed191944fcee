//! An Environment's namespace and the runner's identity: when they are made, borrowed and kept.

use serde_json::{Value, json};

use super::{available, environment, labelled, stack};
use crate::world::{NAMESPACE, core, with};

#[test]
fn the_namespace_comes_first_and_stacks_and_releases_last() {
    let mut world = environment(&json!({"serviceAccount": {"annotations": {"role": "deployer"}}}));
    assert_eq!(world.golden("customize").golden("new").sync().kinds(), ["Namespace"]);
    assert_eq!(
        world.golden("namespace-created").sync().kinds(),
        ["ConfigMap", "Namespace", "RoleBinding", "ServiceAccount"]
    );
    world.is(
        "Progressing",
        "Stack net: its latest change has not been seen yet. Also not Ready: Stack db, Release shop.",
    );
    assert_eq!(
        world.get("Namespace", NAMESPACE)["metadata"]["labels"]["pod-security.kubernetes.io/enforce"],
        "baseline"
    );
    assert_eq!(world.get("ServiceAccount", "terrace-runner")["metadata"]["annotations"]["role"], "deployer");
    assert_eq!(world.get("Stack", "db")["spec"]["deletionPolicy"], "Destroy");
}

#[test]
fn what_the_spec_says_wins_over_the_defaults() {
    let kept = with(stack("kept", &[]), &json!({"spec": {"deletionPolicy": "Orphan"}}));
    let namespace = json!({"name": "other", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}});
    let mut world = environment(&json!({"namespace": namespace, "resources": [kept]}));
    assert_eq!(
        world.settle().get("Namespace", "other")["metadata"]["labels"]["pod-security.kubernetes.io/enforce"],
        "restricted"
    );
    assert_eq!(world.get("Stack", "kept")["spec"]["deletionPolicy"], "Orphan");
    let before = world.objects.clone();
    assert_eq!(
        world
            .edit(&json!({"namespace": {"name": "third"}}))
            .is("InvalidSpec", "it is other, and cannot change")
            .objects,
        before
    );
}

#[test]
fn an_existing_namespace_needs_its_label_and_is_never_deleted() {
    let mut world = environment(&json!({}));
    world
        .put(core("Namespace", NAMESPACE))
        .golden("namespace-exists")
        .is("Waiting", "label it terrace.dev/environment=prod");
    world
        .put(labelled(core("Namespace", NAMESPACE), "terrace.dev/environment", "other"))
        .is("Waiting", "for the Environment other");
    let ours = labelled(core("Namespace", NAMESPACE), "terrace.dev/environment", NAMESPACE);
    let owners = json!([{"kind": "Environment", "name": "other", "uid": "other-uid", "controller": true}]);
    world
        .put(with(ours.clone(), &json!({"metadata": {"ownerReferences": owners}})))
        .is("Waiting", "belongs to Environment other");
    assert_eq!(world.kinds(), ["Namespace"]);

    let before = world.put(ours).put(core("ServiceAccount", "terrace-runner")).objects.clone();
    world.all_ready().is("Available", "").golden("namespace-borrowed").delete_parent();
    while !world.finish_deletions().is_empty() {}
    assert_eq!((&world.objects, &world.response["finalized"]), (&before, &json!(true)));
}

#[test]
fn the_namespace_is_kept_for_a_stack_of_others_or_a_state() {
    for (object, words) in [
        (stack("theirs", &[]), "holds Stack theirs, which the Environment does not own"),
        (labelled(core("Secret", "tfstate-a"), "tfstate", "true"), "holds a state, in Secret tfstate-a"),
        (labelled(core("Secret", "rescued"), "terrace.dev/role", "rescue"), "holds a state, in Secret rescued"),
        (labelled(core("ConfigMap", "record"), "terrace.dev/holds-state", "true"), "in ConfigMap record"),
    ] {
        let mut world = available(&json!({}));
        world.put(object).put(core("Secret", "harmless")).delete_parent();
        while !world.finish_deletions().is_empty() {}
        world.golden("namespace-kept").is("TearingDown", words);
        assert!(world.has("ServiceAccount", "terrace-runner") && world.response["finalized"] == false);
        world.patch(
            "Namespace",
            NAMESPACE,
            &json!({"metadata": {"annotations": {"terrace.dev/allow-deletion": "true"}}}),
        );
        assert!(!world.settle().has("Namespace", NAMESPACE));
    }
}

#[test]
fn a_borrowed_namespace_keeps_the_identity_for_the_stacks_of_others() {
    let mut world = environment(&json!({"resources": []}));
    world.put(labelled(core("Namespace", NAMESPACE), "terrace.dev/environment", NAMESPACE)).put(stack("theirs", &[]));
    assert!(
        world
            .settle()
            .delete_parent()
            .is("TearingDown", "kept for Stack theirs")
            .has("ServiceAccount", "terrace-runner")
    );
    assert_eq!(world.remove("Stack", "theirs").settle().kinds(), ["Namespace"]);
}

#[test]
fn the_runner_has_the_same_rights_in_an_environment() {
    let rules = |text: &str| {
        let documents: Vec<Value> = serde_saphyr::from_multiple(text).unwrap();
        documents.into_iter().find_map(|document| document.get("rules").cloned()).unwrap()
    };
    assert_eq!(
        rules(include_str!("../../../manifests/runner-role.yaml")),
        rules(include_str!("../../../manifests/runner/identity.yaml"))
    );
}
