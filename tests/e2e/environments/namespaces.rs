//! Whose the namespace is, and when it must stay.

use crate::support::{manifests::*, modules::*, *};

#[test]
#[ignore = "needs the test cluster"]
fn an_existing_namespace_needs_its_label_and_is_never_deleted() {
    let space = Space::with_world("borrowed");
    let resources = json!([config_map("settings", json!({})), space.stack_manifest("app", inline(LOGGING))]);
    let environment = space.environment(json!({"namespace": {"labels": {"team": "a"}}, "resources": resources}));
    environment.says("Waiting", "label it terrace.dev/environment=borrowed");
    assert_eq!(environment.intact(), [""; 0]);

    kubectl(&["label", "namespace", "borrowed", "terrace.dev/environment=borrowed"]);
    let theirs = || (space.namespace(), space.get("serviceaccounts", "terrace-runner"), space.list("rolebindings"));
    let before = theirs();
    environment.is("Available");
    assert_eq!(environment.intact(), ["ConfigMap/settings", "Stack/app"]);

    let rival = Environment::existing(&space, "borrowed-too");
    rival.apply(json!({"namespace": {"name": "borrowed"}, "resources": [config_map("rival", json!({}))]}));
    rival.says("Waiting", "is labelled for the Environment borrowed");
    rival.delete("background").is_gone();

    environment.delete("background").is_gone();
    assert_eq!(space.log(), ["create a", "destroy a"]);
    until_true("the ConfigMaps to go", || space.names("configmaps") == ["kube-root-ca.crt"]);
    assert_eq!(theirs(), before);
}

#[test]
#[ignore = "needs the test cluster"]
fn of_two_environments_with_one_namespace_the_second_waits_its_turn() {
    let space = Space::without_namespace("contested");
    let spec =
        |of: &str| json!({"namespace": {"name": "contested"}, "resources": [config_map("mine", json!({"of": of}))]});
    let holder = || space.get("configmaps", "mine").unwrap()["data"]["of"].take();
    let [first, second, third] =
        ["first", "second", "third"].map(|it| Environment::existing(&space, &format!("contested-{it}")));
    first.apply(spec("first")).is("Available");
    let held = first.children();
    for (rival, name) in [(&second, "second"), (&third, "third")] {
        rival.apply(spec(name)).says("Waiting", "belongs to Environment contested-first");
    }
    third.delete("foreground").is_gone();
    assert_eq!((first.children(), holder()), (held, json!("first")));

    first.delete("background").is_gone();
    second.is("Available");
    assert_eq!(holder(), "second");
    second.delete("background").leaves_nothing();
}

#[test]
#[ignore = "needs the test cluster"]
fn the_namespace_is_kept_for_a_stack_of_others_and_for_a_state() {
    let space = Space::without_namespace("kept");
    let logging =
        |name: &str, policy: &str| with(inline(LOGGING), json!({"vars": {"name": name}, "deletionPolicy": policy}));
    let environment =
        space.environment(json!({"resources": [space.stack_manifest("ours", logging("ours", "Orphan"))]}));
    environment.is("Available");
    let theirs = space.stack("theirs", logging("theirs", "Destroy"));
    theirs.is("Applied");
    let is_kept_for = |words: &str| {
        assert_eq!(environment.says("TearingDown", words).condition("Stalled")["status"], "True");
        assert_eq!(
            environment.intact(),
            ["Namespace/kept", "RoleBinding/terrace-runner", "ServiceAccount/terrace-runner"]
        );
    };

    environment.delete("background");
    is_kept_for("holds Stack theirs, which the Environment does not own");
    // Their destroy runs with the identity that was kept.
    theirs.delete("background").is_gone();
    assert_eq!(space.log(), ["create ours", "create theirs", "destroy theirs"]);

    let state = Stack::existing(&space, "ours").state_secret();
    is_kept_for(&format!("holds a state, in Secret {state}"));
    assert_eq!(space.state(&state)["resources"][0]["name"], "logged");
    space.kubectl(&["delete", "secret", &state]);
    is_kept_for("holds a state, in ConfigMap ours-terrace-record");
    kubectl(&["annotate", "namespace", "kept", "terrace.dev/allow-deletion=true"]);
    environment.leaves_nothing();
    assert_eq!(space.log().len(), 3);
}
