//! `terrace status` shows a parent with its members and workloads.

use super::{as_viewer, create, terrace};
use crate::support::{manifests::*, *};

#[test]
#[ignore = "needs the test cluster"]
fn an_environment_is_followed_and_shown_as_a_tree() {
    let space = Space::with_world("status-tree");
    kubectl(&["label", "namespace", &space.name, "terrace.dev/environment=status-tree"]);
    let door = with(service("web"), json!({"spec": {"type": "NodePort"}}));
    let hooks = json!({"preInstall": [space.hook("greet", "echo hello")]});
    let release = json!({
        "apiVersion": "terrace.dev/v1alpha1", "kind": "Release", "metadata": {"name": "app"},
        "spec": {"image": V1, "hooks": hooks, "resources": [deployment("web", idle()), door]},
    });
    space.apply(json!({
        "apiVersion": "terrace.dev/v1alpha1", "kind": "Environment", "metadata": {"name": "status-tree"},
        "spec": {"resources": [release]},
    }));
    terrace(&space, &["watch", "environment/status-tree"], 0).with(&[" | hello", "Event Pod web-", "is Available"]);
    terrace(&space, &["history", "environment/status-tree"], 1).with(&["keeps no history"]);

    let node = read("/api/v1/nodes").unwrap()["items"][0]["status"]["addresses"][0]["address"].take();
    let port = space.get("services", "web").unwrap()["spec"]["ports"][0]["nodePort"].take();
    let expected = format!(
        "Environment status-tree  Available  The namespace status-tree is up, with 0 Stacks and 1 Release.\n\
         └─ Release app  Deployed  Running revision 1 ({V1}).\n   \
            ├─ Deployment web  Healthy\n   \
            │     Pods: 1 desired, 1 updated, 1 ready, 1 available, 0 outdated\n   \
            │     Image: {V1} (main)\n   \
            └─ Service web  Healthy\n         Address: {}:{port}\n",
        node.as_str().unwrap()
    );
    assert_eq!(terrace(&space, &["status"], 0).out, expected);
    assert_eq!(terrace(&space, &["status", "env/status-tree"], 0).out, expected);
    terrace(&space, &["status", "-A"], 0).with(&["└─ Release status-tree/app", "\nDeployment terrace-system/terrace"]);
    terrace(&space, &["status", "deploy/web"], 0).with(&["Release: app", "Annotation: terrace.dev/revision="]);

    let viewer = as_viewer(&space);
    let limited =
        terrace(&space, &["status", &viewer], 0).with(&["Environments are not shown", "addresses are not shown"]);
    assert!(limited.out.starts_with("Release app  Deployed") && limited.out.contains(&format!("<node>:{port}")));
    terrace(&space, &["status", "-A", &viewer], 1).with(&["forbidden"]);

    kubectl(&["delete", "environment", "status-tree", "--wait=false"]);
    terrace(&space, &["watch", "environment/status-tree", "--until-gone"], 0).with(&["is gone"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_refused_write_and_workloads_of_other_owners_are_shown() {
    let space = Space::with_world("status-others");
    let refused = with(deployment("web", idle()), json!({"spec": {"minReadySeconds": -1, "replicas": 0}}));
    let release = space.release("app", json!({"image": V1, "resources": [refused]}));
    let error = || terrace(&space, &["status", "release/app", "-o", "json"], 0).json()["items"][0]["syncError"].take();
    until_true("the SyncError", || error()["message"].as_str().is_some_and(|it| it.contains("minReadySeconds")));
    terrace(&space, &["status"], 0).with(&["SyncError, ", "└─ Deployment web  Progressing"]);
    release.edit(json!({"resources": [with(deployment("web", idle()), json!({"spec": {"replicas": 0}}))]})).runs(V1);
    assert_eq!(error(), Value::Null);

    let odd = "a\u{1b}[2J\u{9b}\u{7f}\nb";
    let annotations =
        json!({"fluxcd.io/automated": "true", "terrace.dev/note": odd, "meta.helm.sh/release-name": "chart"});
    let nowhere = with(idle(), json!({"nodeSelector": {"no": "where"}}));
    for kind in ["StatefulSet", "DaemonSet"] {
        create(
            &space,
            with(workload(kind, "other", nowhere.clone()), json!({"metadata": {"annotations": annotations}})),
        );
    }
    space.kubectl(&["create", "cronjob", "other", "--image", V2, "--schedule", "0 0 1 1 *"]);
    let phrases =
        ["StatefulSet other  Progressing", "Helm release: status-others/chart", "Annotation: fluxcd.io/automated\n"];
    terrace(&space, &["status", "sts/other"], 0).with(&phrases).with(&["terrace.dev/note=a[2J b"]);
    let as_json = terrace(&space, &["status", "ds/other", "-o", "json"], 0).json();
    let as_yaml = terrace(&space, &["status", "ds/other", "-o", "yaml"], 0).out;
    for shown in [as_json, serde_saphyr::from_str(&as_yaml).unwrap()] {
        assert_eq!(shown["items"][0]["annotations"], json!({"fluxcd.io/automated": true, "terrace.dev/note": odd}));
    }
    terrace(&space, &["status", "cronjob/other"], 0).with(&["CronJob other  Healthy", V2]);
    terrace(&space, &["status", "service/other"], 1).with(&["there is no Service other in status-others"]);

    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let definition = "helmreleases.helm.toolkit.fluxcd.io";
    space.apply(json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": definition},
        "spec": {
            "group": "helm.toolkit.fluxcd.io", "scope": "Namespaced", "names": {"kind": "HelmRelease", "plural": "helmreleases"},
            "versions": [{"name": "v2", "served": true, "storage": true, "schema": schema}],
        },
    }));
    kubectl(&["wait", "--for=condition=Established", "crd", definition]);
    space.apply(json!({
        "apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": {"name": "chart"},
        "spec": {"values": {"image": {"repository": "queue", "tag": "3.1"}}},
        "status": {"observedGeneration": 1, "conditions": [{"type": "Ready", "status": "True"}]},
    }));
    terrace(&space, &["status", "hr/chart"], 0).with(&["HelmRelease chart  Healthy", "Image: queue:3.1"]);
    terrace(&space, &["status"], 0).with(&["\nHelmRelease chart", "\nDaemonSet other", "\nCronJob other"]);
}
