//! Claims that outlive their Release, and objects that were there before it.

use crate::support::{manifests::*, *};

/// Its Pod adds a line to a file on the claim `data`.
fn with_data(space: &Space) -> Value {
    let container = json!({
        "command": ["sh", "-c", "echo started >> /data/starts; exec sleep 3600"],
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
    });
    let volumes = json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]});
    json!({
        "image": V1,
        "hooks": {"preInstall": [logging_hook(space, "create")], "preUpgrade": [logging_hook(space, "migrate")]},
        "resources": [claim(space, "data"), deployment("web", with(pod(container), volumes))],
    })
}

fn a_claim_outlives(namespace: &str, name: &str, cascade: &str) {
    let space = Space::with_world(namespace);
    let spec = with_data(&space);
    let release = space.release(name, spec.clone());
    release.runs(V1);
    let claim = space.uid("persistentvolumeclaims", "data");

    release.delete(cascade).is_gone();
    until_true("all else to go", || space.names("pods").is_empty());
    let kept = space.get("persistentvolumeclaims", "data").unwrap();
    assert!(kept["metadata"]["deletionTimestamp"].is_null(), "{kept}");

    let release = space.release(name, with(spec, json!({"image": V2})));
    release.says("Waiting", "with the data at localhost/busybox:1.0.0");
    assert_eq!([space.names("jobs"), space.names("deployments")], [[""; 0]; 2]);
    release.edit(json!({"adopt": {"image": V1}})).runs(V2);
    assert_eq!(space.log(), ["create Install >1.0.0", "migrate Upgrade 1.0.0>2.0.0"]);
    assert_eq!(space.uid("persistentvolumeclaims", "data"), claim);
    until_true("both Pods' lines", || {
        std::fs::read_to_string(space.world("data/starts")).unwrap().lines().count() == 2
    });
}

#[test]
#[ignore = "needs the test cluster"]
fn a_claim_outlives_a_background_deletion_and_is_adopted() {
    a_claim_outlives("claim-background", "app", "background");
}

#[test]
#[ignore = "needs the test cluster"]
fn a_claim_outlives_a_foreground_deletion_and_is_adopted() {
    a_claim_outlives("claim-foreground", "app", "foreground");
}

#[test]
#[ignore = "needs the test cluster"]
fn a_claim_outlives_a_release_that_is_named_like_its_namespace() {
    a_claim_outlives("own-name", "own-name", "foreground");
}

#[test]
#[ignore = "needs the test cluster"]
fn a_claim_that_leaves_the_resources_stays_unless_it_was_given_up() {
    let space = Space::with_world("claim-removed");
    let given_up = json!({"metadata": {"annotations": {"terrace.dev/keep": "false"}}});
    let web = deployment("web", idle());
    let resources = json!([claim(&space, "data"), with(claim(&space, "scratch"), given_up), web]);
    let release = space.release("app", json!({"image": V1, "resources": resources}));
    release.runs(V1);
    assert_eq!(space.names("persistentvolumeclaims"), ["data", "scratch"]);

    release.edit(json!({"resources": [web]})).runs(V1);
    until_true("one claim to go", || space.get("persistentvolumeclaims", "scratch").is_none());
    release.delete("foreground").is_gone();
    linger();
    assert_eq!(space.names("persistentvolumeclaims"), ["data"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_live_deployment_is_left_alone_until_it_is_handed_over_and_then_keeps_its_pods() {
    let space = Space::with_world("handover");
    let web = deployment("web", pod(json!({"image": V1})));
    space.try_kubectl(&["apply", "-f", "-"], &web.to_string()).unwrap();
    space.kubectl(&["rollout", "status", "deployment/web"]);
    let (uid, old) = (space.uid("deployments", "web"), space.processes_of("web"));

    let hooks =
        json!({"preInstall": [logging_hook(&space, "create")], "preUpgrade": [logging_hook(&space, "migrate")]});
    let release = space.release("app", json!({"image": V1, "hooks": hooks, "resources": [web]}));
    release.says("Waiting", "adopt");
    release.edit(json!({"adopt": {"image": V1}})).says("Waiting", "controller-uid").saying("Deployment web");
    assert!(space.get("deployments", "web").unwrap()["metadata"]["ownerReferences"].is_null());

    space.kubectl(&["label", "deployment", "web", &format!("controller-uid={}", space.uid("releases", "app"))]);
    release.runs(V1);
    assert_eq!(space.get("deployments", "web").unwrap()["metadata"]["ownerReferences"][0]["name"], "app");
    assert_eq!((space.uid("deployments", "web"), space.processes_of("web")), (uid, old));
    assert_eq!(space.log(), [""; 0]);

    // Another Release that wants the name is told so, and takes nothing with it when it goes.
    let rival =
        space.release("rival", json!({"image": V1_1, "adopt": {"install": true}, "hooks": hooks, "resources": [web]}));
    rival.says("Waiting", "Deployment web").saying("Release app");
    rival.delete("foreground").is_gone();
    assert_eq!(image_of(&space, "web"), V1);

    release.edit(json!({"image": V2})).runs(V2);
    assert_eq!(space.log(), ["migrate Upgrade 1.0.0>2.0.0"]);
    assert_eq!(image_of(&space, "web"), V2);
}
