//! A foreground deletion, where the Environment's status has let go of something that is still needed.

use std::{
    fs,
    panic::{AssertUnwindSafe, catch_unwind},
    path::PathBuf,
};

use crate::support::{manifests::*, modules::*, *};

/// Keeps Metacontroller away, so that a status stays as `work` writes it.
fn without_metacontroller<T>(work: impl FnOnce() -> T) -> T {
    let cluster = PathBuf::from(std::env::var("CLUSTER_DIR").unwrap());
    fs::write(cluster.join("metacontroller.down"), "").unwrap();
    run("kill", &["-KILL", fs::read_to_string(cluster.join("metacontroller.pid")).unwrap().trim()]);
    let result = catch_unwind(AssertUnwindSafe(work));
    fs::remove_file(cluster.join("metacontroller.down")).unwrap();
    result.unwrap()
}

#[test]
#[ignore = "needs the test cluster"]
fn the_garbage_collector_needs_more_than_a_status_that_lets_go() {
    let space = Space::without_namespace("old-status");
    let idle = with(inline(VALUE), json!({"suspend": true, "deletionPolicy": "Orphan"}));
    let resources = [config_map("keys", json!({})), parent("Stack", "own", idle.clone())];
    let environment = space.environment(json!({"resources": resources}));
    environment.says("Waiting", "Stack own is Suspended");
    let (own, theirs) = (Stack::existing(&space, "own"), space.stack("theirs", idle));
    theirs.is("Suspended");

    let collect = |object: &str| {
        let user = "--as=system:serviceaccount:kube-system:generic-garbage-collector";
        space.try_kubectl(&["delete", object, "--dry-run=server", user], "")
    };
    let is_refused = |object: &str, words: &str| {
        until(words, || match collect(object) {
            Err(refusal) if refusal.contains(words) => Ok(()),
            other => Err(format!("{other:?}")),
        });
    };
    let write_status = |status: Value| {
        let patch = json!({"status": status}).to_string();
        environment.kubectl("patch", &["--subresource=status", "--type=merge", "-p", &patch]);
    };
    without_metacontroller(|| {
        write_status(json!({"released": ["ConfigMap/keys", "RoleBinding/terrace-runner"]}));
        until("the policy to see it", || space.try_kubectl(&["delete", "configmap/keys", "--dry-run=server"], ""));

        environment.delete("foreground");
        write_status(json!({"observedGeneration": environment.object().unwrap()["metadata"]["generation"]}));
        is_refused("configmap/keys", r#"the Stack "own" may still need it"#);

        write_status(json!({"observedGeneration": 1}));
        own.annotate("terrace.dev/allow-deletion", "true");
        own.kubectl("patch", &["--type=merge", "-p", r#"{"metadata": {"finalizers": null}}"#]);
        space.kubectl(&["delete", "stack", "own", "--ignore-not-found"]);
        linger();
        is_refused("configmap/keys", r#"the Environment "old-status" holds it"#);

        write_status(json!({"observedGeneration": environment.object().unwrap()["metadata"]["generation"]}));
        until_true("the ConfigMap to go", || space.get("configmaps", "keys").is_none());
        is_refused("rolebinding/terrace-runner", r#"the Stack "theirs" may still need it"#);
    });
    theirs.delete("background");
    environment.leaves_nothing();
}
