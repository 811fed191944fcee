//! Tests what is read from a workload's Pods.

use serde_json::{Value, json};

use super::{Neighbours, Pod};

const CRASH: &str = "container app of Pod a keeps crashing, with exit code 3";

fn set(mut object: Value, path: &str, value: impl Into<Value>) -> Value {
    *path.split('.').fold(&mut object, |inner, key| &mut inner[key]) = value.into();
    object
}

fn pod_spec(image: &str) -> Value {
    let app = json!({"name": "app", "image": image, "resources": {"limits": {"memory": "64Mi"}}});
    json!({"restartPolicy": "Always", "containers": [app]})
}

fn deployment() -> Value {
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "shop"},
        "spec": {"selector": {"matchLabels": {"app": "shop"}}, "template": {"spec": pod_spec("shop:2")}}})
}

fn pod(name: &str, mut container: Value) -> Value {
    (container["name"], container["image"]) = ("app".into(), "shop:2".into());
    let metadata = json!({
        "name": name,
        "creationTimestamp": "2026-01-01T00:00:00Z",
        "labels": {"app": "shop", "pod-template-hash": "new"},
        "ownerReferences": [{"kind": "ReplicaSet", "name": "shop-new", "controller": true}],
    });
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod_spec("shop:2"),
        "status": {"phase": "Running", "containerStatuses": [container]}})
}

fn waiting(name: &str, reason: &str) -> Value {
    pod(name, json!({"state": {"waiting": {"reason": reason, "message": "secret \"db\" not found"}}}))
}

fn running(name: &str, ready: bool) -> Value {
    pod(name, json!({"ready": ready, "state": {"running": {}}}))
}

/// The states of a crash loop. In the last, it is up for a moment.
fn crash_loop(name: &str, end: &Value) -> [Value; 5] {
    let again = |state: Value, ready: bool| {
        pod(name, json!({"restartCount": 4, "ready": ready, "state": state, "lastState": {"terminated": end}}))
    };
    [
        pod(name, json!({"state": {"terminated": end}})),
        again(json!({"terminated": end}), false),
        again(json!({"waiting": {"reason": "CrashLoopBackOff", "message": "back-off 40s"}}), false),
        again(json!({"running": {}}), false),
        again(json!({"running": {}}), true),
    ]
}

fn crashing(name: &str) -> Value {
    crash_loop(name, &json!({"exitCode": 3}))[2].clone()
}

fn explain(workload: &Value, pods: &[Value]) -> String {
    let keyed: Value = pods.iter().enumerate().map(|(key, pod)| (key.to_string(), pod.clone())).collect();
    let (workload, related) = (workload.to_string(), json!({"Pod.v1": keyed}).to_string());
    Neighbours::among(&serde_json::from_str(&related).unwrap())
        .obstacle_of(&serde_json::from_str(&workload).unwrap())
        .unwrap_or_default()
}

fn why(pods: &[Value]) -> String {
    explain(&deployment(), pods)
}

#[test]
fn a_crash_loop_reads_the_same_in_every_state_of_every_replica() {
    let no_command = json!({"exitCode": 128, "reason": "StartError", "message": "no such file",
        "startedAt": "1970-01-01T00:00:00Z", "finishedAt": "2026-01-01T00:00:00Z"});
    for (end, predicate) in [
        (json!({"exitCode": 3}), "keeps crashing, with exit code 3"),
        (json!({"exitCode": 0}), "keeps crashing, with exit code 0"),
        (json!({"exitCode": 137, "reason": "OOMKilled"}), "keeps running out of memory at its limit of 64Mi"),
        (no_command, "cannot run its command: no such file"),
    ] {
        for a in crash_loop("a", &end) {
            for b in crash_loop("b", &end) {
                assert_eq!(why(&[b, a.clone()]), format!("container app of Pod a {predicate}"));
            }
        }
    }
}

#[test]
fn a_restart_that_is_over_is_no_crash_loop() {
    let end = json!({"exitCode": 3, "startedAt": "2026-01-01T00:00:00Z", "finishedAt": "2026-01-02T00:00:00Z"});
    let [.., unready, ready] = crash_loop("a", &end);
    assert_eq!(why(&[ready]), "");
    assert_eq!(why(&[unready]), "container app of Pod a is running but not ready");
    let once = json!({"ready": true, "restartCount": 1, "state": {"running": {}}, "lastState": {"terminated": {}}});
    assert_eq!(why(&[pod("a", once)]), "");
    let [.., recovered] = crash_loop("a", &json!({"exitCode": 3}));
    assert_eq!(why(&[recovered, running("b", false)]), "container app of Pod b is running but not ready");
}

#[test]
fn the_gravest_cause_is_given() {
    let unscheduled = json!({"conditions": [{"type": "PodScheduled", "status": "False", "message": "no node fits."}]});
    let (mut pods, mut said) = (vec![running("z", true)], vec![why(&[]), why(&[running("z", true)])]);
    for next in [
        waiting("b", "ContainerCreating"),
        running("c", false),
        waiting("d", "CreateContainerConfigError"),
        set(running("e", false), "status", unscheduled),
        waiting("f", "ErrImagePull"),
        crashing("g"),
    ] {
        pods.push(next);
        said.push(why(&pods));
    }
    let expected = [
        "",
        "",
        "Pod b is being set up; if that lasts, its Events say why",
        "container app of Pod c is running but not ready",
        "Pod d cannot start (CreateContainerConfigError): secret \"db\" not found",
        "Pod e cannot be scheduled: no node fits",
        "Pod f cannot pull the image shop:2",
        "container app of Pod g keeps crashing, with exit code 3",
    ];
    assert_eq!(said, expected);
    assert_eq!(why(&[waiting("f", "ImagePullBackOff")]), expected[6]);
}

#[test]
fn an_init_container_may_end_but_not_fail() {
    let with_init = |state: Value| {
        let pod = set(waiting("a", "PodInitializing"), "spec.initContainers", json!([{"name": "init"}]));
        why(&[set(pod, "status.initContainerStatuses", json!([{"name": "init", "state": state}]))])
    };
    assert_eq!(with_init(json!({"running": {}})), "container init of Pod a has not finished");
    assert_eq!(with_init(json!({"terminated": {"exitCode": 3}})), CRASH.replace("app", "init"));
    assert!(with_init(json!({"terminated": {"exitCode": 0}})).starts_with("Pod a is being set up"));
}

#[test]
fn the_newest_template_comes_first() {
    let unready = "container app of Pod b is running but not ready";
    let other = |created: &str| {
        set(set(crashing("a"), "metadata.labels.pod-template-hash", "other"), "metadata.creationTimestamp", created)
    };
    let (earlier, later) = (other("2025-01-01T00:00:00Z"), other("2027-01-01T00:00:00Z"));
    assert_eq!(why(&[earlier.clone(), running("b", false)]), unready);
    assert_eq!(why(&[earlier, running("b", true)]), CRASH);
    assert_eq!(why(&[later.clone(), running("b", false)]), CRASH);
    let rolled_back = set(later, "spec", pod_spec("shop:3"));
    assert_eq!(why(&[rolled_back, running("b", false)]), unready);

    let at = |pod: Value, revision: &str| {
        let pod = set(pod, "metadata.labels", json!({"app": "shop", "controller-revision-hash": revision}));
        set(pod, "metadata.ownerReferences", json!([{"kind": "StatefulSet", "name": "shop", "controller": true}]))
    };
    let pods = [at(crashing("a"), "one"), at(running("b", false), "two")];
    let wanting = |revision: &str| set(set(deployment(), "kind", "StatefulSet"), "status.updateRevision", revision);
    assert_eq!([explain(&wanting("one"), &pods), explain(&wanting("two"), &pods)], [CRASH, unready]);
}

#[test]
fn only_the_workloads_own_live_pods_count() {
    assert_eq!(why(&[crashing("a")]), CRASH);
    for (path, value) in [
        ("metadata.deletionTimestamp", json!("2026-01-01T00:00:00Z")),
        ("metadata.namespace", json!("other")),
        ("metadata.labels.app", json!("other")),
        ("metadata.ownerReferences", json!([{"kind": "Job", "name": "shop", "controller": true}])),
        ("metadata.ownerReferences", json!([{"kind": "ReplicaSet", "name": "shop-ui-new", "controller": true}])),
        ("status.phase", json!("Failed")),
        ("status.conditions", json!("unreadable")),
    ] {
        assert_eq!(why(&[set(crashing("a"), path, value)]), "", "{path}");
    }
}

#[test]
fn selectors_may_have_expressions() {
    let selects = |selector: Value| explain(&set(deployment(), "spec.selector", selector), &[crashing("a")]) == CRASH;
    for (operator, expected) in [
        ("In", [true, false, false]),
        ("NotIn", [false, true, true]),
        ("Exists", [true, true, false]),
        ("DoesNotExist", [false, false, true]),
    ] {
        let found = ["app", "pod-template-hash", "absent"]
            .map(|key| selects(json!({"matchExpressions": [{"key": key, "operator": operator, "values": ["shop"]}]})));
        assert_eq!(found, expected, "{operator}");
    }
    assert!(!selects(json!({})));
}

/// A Stack supersedes a Job that has an obstacle.
#[test]
fn a_pod_that_is_starting_running_or_ending_has_no_obstacle() {
    let obstacle = |pod: Value| {
        let text = set(pod, "spec.restartPolicy", "Never").to_string();
        Pod::read(&serde_json::from_str(&text).unwrap()).unwrap().obstacle()
    };
    let ending = pod("a", json!({"state": {"terminated": {"exitCode": 1}}}));
    assert_eq!([waiting("a", "ContainerCreating"), running("a", false), ending].map(obstacle), [None, None, None]);
    assert_eq!(obstacle(crashing("a")).as_deref(), Some(CRASH));
}
