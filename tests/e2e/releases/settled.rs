//! A deployed Release: what it puts back, what it leaves, and that it changes nothing else.

use crate::support::{audit::Audit, manifests::*, *};

fn replicas(space: &Space, name: &str) -> Value {
    space.get("deployments", name).map(|mut deployment| deployment["spec"]["replicas"].take()).unwrap_or_default()
}

#[test]
#[ignore = "needs the test cluster"]
fn hand_edits_are_put_back_unless_suspended_and_an_autoscalers_count_stays() {
    let space = Space::with_world("hand-edits");
    let one = |name| with(deployment(name, idle()), json!({"spec": {"replicas": 1}}));
    // With no metrics, it still enforces its minimum.
    let autoscaler = json!({
        "apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "scaled"},
        "spec": {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "scaled"}, "minReplicas": 2, "maxReplicas": 3},
    });
    let resources = json!([config_map("settings", json!({"colour": "red"})), one("fixed"), one("scaled"), autoscaler]);
    let release = space.release("app", json!({"image": V1, "resources": resources}));
    release.runs(V1);
    let settings = || space.get("configmaps", "settings").map(|mut it| it["data"].take()).unwrap_or_default();
    let edit_by_hand = || {
        space.kubectl(&["patch", "configmap", "settings", "-p", r#"{"data": {"colour": "blue", "own": "kept"}}"#]);
        space.kubectl(&["scale", "deployment", "fixed", "--replicas=0"]);
    };
    let is_put_back = || settings() == json!({"colour": "red", "own": "kept"}) && replicas(&space, "fixed") == 1;

    edit_by_hand();
    until_true("the edits to be put back", is_put_back);
    release.edit(json!({"suspend": true})).is("Suspended");
    edit_by_hand();
    linger();
    assert_eq!((&settings()["colour"], replicas(&space, "fixed")), (&json!("blue"), json!(0)));
    release.edit(json!({"suspend": false}));
    until_true("the edits to be put back after all", is_put_back);
    space.kubectl(&["delete", "configmap", "settings"]);
    until_true("the ConfigMap to be made again", || settings() == json!({"colour": "red"}));

    until_true("the autoscaler to act", || replicas(&space, "scaled") == 2);
    // A count that it would not restore by itself.
    space.kubectl(&["scale", "deployment", "scaled", "--replicas=3"]);
    release.edit(json!({"image": V2})).runs(V2);
    assert_eq!((replicas(&space, "scaled"), image_of(&space, "scaled")), (json!(3), json!(V2)));
}

/// One of each kind that can settle here, three of them written as loosely as charts write them.
fn of_every_kind(space: &Space) -> Value {
    let loose = json!({
        "resources": {"requests": {"cpu": 0.01, "memory": "1024Ki"}}, "args": [], "securityContext": null,
        "env": [{"name": "EMPTY", "value": ""}], "ports": [{"containerPort": 80}],
    });
    let padding = json!({"metadata": {"creationTimestamp": null, "annotations": {}}, "status": {}});
    let job = json!({"spec": {"template": {"spec": with(idle(), json!({"restartPolicy": "Never"}))}}});
    let object = |api_version: &str, kind: &str, spec: Value| json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "web"}, "spec": spec});
    let selector = json!({"matchLabels": {"app": "web"}});
    let templates = json!({"spec": {"volumeClaimTemplates": [claim(space, "spool")]}});
    json!([
        with(deployment("web", with(pod(loose), json!({"hostNetwork": false, "tolerations": []}))), padding),
        with(workload("StatefulSet", "queue", idle()), templates),
        workload("DaemonSet", "agent", idle()),
        config_map("settings", json!({"colour": "red"})),
        claim(space, "data"),
        service("web"),
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "web"}},
        object("batch/v1", "CronJob", json!({"schedule": "0 0 29 2 *", "jobTemplate": job})),
        object("networking.k8s.io/v1", "NetworkPolicy", json!({"podSelector": selector, "ingress": [{"ports": [{"port": 80}]}]})),
        object("policy/v1", "PodDisruptionBudget", json!({"selector": selector, "maxUnavailable": 1})),
    ])
}

fn versions(space: &Space) -> Vec<Value> {
    let kinds = "releases controllerrevisions jobs deployments statefulsets daemonsets configmaps services \
        persistentvolumeclaims serviceaccounts cronjobs networkpolicies poddisruptionbudgets";
    let objects = kinds.split(' ').flat_map(|resource| space.list(resource));
    objects.map(|object| json!([object["metadata"]["name"], object["metadata"]["resourceVersion"]])).collect()
}

#[test]
#[ignore = "needs the test cluster"]
fn a_settled_release_changes_nothing() {
    let space = Space::with_world("settled-release");
    space.secret("tls", json!({"key": "value"}));
    let hooks = json!({"preInstall": [logging_hook(&space, "create")], "postInstall": [logging_hook(&space, "seed")]});
    let spec = json!({"image": V1, "needs": [{"secret": "tls"}], "hooks": hooks, "resources": of_every_kind(&space)});
    space.release("app", spec).runs(V1);
    linger();

    let (settled, mut audit) = (versions(&space), Audit::from_now().unwrap());
    // A sync that is forced must find nothing to change either.
    space.kubectl(&["annotate", "secret", "tls", "example.com/touched=yes"]);
    linger();
    assert_eq!(versions(&space), settled);
    let requests: Vec<_> = audit.take().unwrap().into_iter().filter(|it| it.namespace == space.name).collect();
    assert!(!requests.is_empty() && requests.iter().all(audit::Request::ends_a_sync), "{requests:?}");

    // What is sent in the API server's spelling is still put back.
    let edit = json!([{"op": "add", "path": "/spec/ingress/0/ports/0/endPort", "value": 9000}]).to_string();
    space.kubectl(&["patch", "networkpolicy", "web", "--type=json", "-p", &edit]);
    space.kubectl(&["set", "resources", "deployment", "web", "--requests=cpu=11m"]);
    until_true("the edits to be put back", || {
        let [policy, deployment] =
            ["networkpolicies", "deployments"].map(|it| space.get(it, "web").unwrap()["spec"].to_string());
        !policy.contains("endPort") && deployment.contains(r#""cpu":"10m""#)
    });
}
