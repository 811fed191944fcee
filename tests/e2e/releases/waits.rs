//! What a Release waits for, and what it says meanwhile.

use crate::support::{manifests::*, *};

#[test]
#[ignore = "needs the test cluster"]
fn a_stuck_rollout_names_its_cause_and_still_owes_its_post_job() {
    let space = Space::with_world("stuck-rollout");
    let hooks = json!({"preInstall": [logging_hook(&space, "create")], "postInstall": [logging_hook(&space, "seed")]});
    let web = |pod: Value| json!({"resources": [deployment("web", pod)]});
    // Without a probe, it could be seen as ready in the moment before it exits.
    let crashing = pod(json!({"command": ["sh", "-c", "exit 42"], "readinessProbe": {"tcpSocket": {"port": 80}}}));

    let release = space.release("app", with(json!({"image": V1, "hooks": hooks}), web(crashing)));
    release.says("RollingOut", "keeps crashing, with exit code 42").saying("Deployment web");
    release.edit(web(pod(json!({"image": "localhost/absent:1", "imagePullPolicy": "Never"}))));
    release.says("RollingOut", "cannot pull the image localhost/absent:1");
    release.edit(web(with(idle(), json!({"nodeSelector": {"disk": "none"}}))));
    release.says("RollingOut", "cannot be scheduled").saying("node affinity/selector");

    space.kubectl(&["create", "quota", "full", "--hard=pods=0"]);
    until_true("the quota to count", || space.get("resourcequotas", "full").unwrap()["status"]["used"].is_object());
    release.edit(web(idle())).says("RollingOut", "exceeded quota: full");
    assert_eq!(space.log(), ["create Install >1.0.0"]);

    space.kubectl(&["delete", "quota", "full"]);
    let status = release.runs(V1);
    assert_eq!(space.log(), ["create Install >1.0.0", "seed Install >1.0.0"]);
    let counts = json!({"desired": 1, "updated": 1, "ready": 1, "available": 1, "outdated": 0});
    assert_eq!(status["resources"][0]["rollout"], counts);
    assert_eq!(status["resources"][0]["containers"], json!([{"name": "main", "image": V1}]));
}

#[test]
#[ignore = "needs the test cluster"]
fn the_timeout_fails_a_stateful_set_that_would_hang() {
    let space = Space::with_world("timeout");
    let resources = [workload("StatefulSet", "queue", ready_with(&space, "up"))];
    let release = space.release("app", json!({"image": V1, "timeout": "10s", "resources": resources}));
    release.is("Failed").saying("StatefulSet queue").saying("10s");

    space.touch("up");
    release.until("a healthy StatefulSet", |status| status["resources"][0]["health"] == "Healthy");
    assert_eq!(release.status().reason(), "Failed");
    release.trigger().runs(V1);

    // Once it is deployed, bad health is only reported.
    space.remove("up");
    release.says("Waiting", "StatefulSet queue");
    space.touch("up");
    release.runs(V1);
    assert_eq!(release.history(), ["1.0.0 Update Deployed", "1.0.0 Install Failed"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn needs_are_met_first_and_addresses_are_waited_for_and_listed() {
    let space = Space::with_world("needs");
    let backend = json!({"service": {"name": "web", "port": {"number": 80}}});
    let rule = json!({"host": "shop.example.com", "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}});
    let ingress = json!({
        "apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": "web"}, "spec": {"rules": [rule]},
    });
    let release = space.release(
        "app",
        json!({
            "image": V1,
            "needs": [{"release": "cache"}, {"secret": "tls"}],
            "waitFor": [{"apiVersion": "apps/v1", "kind": "Deployment", "name": "proxy"}],
            "hooks": {"preInstall": [logging_hook(&space, "create")]},
            "resources": [deployment("web", idle()), with(service("web"), json!({"spec": {"type": "LoadBalancer"}})), ingress],
        }),
    );
    release.says("Waiting", "Release cache");
    let cache =
        space.release("cache", json!({"image": V1, "resources": [deployment("cache", ready_with(&space, "up"))]}));
    cache.says("RollingOut", "is running but not ready");
    release.is("Waiting").saying("Release cache");
    space.touch("up");
    release.says("Waiting", "Secret tls");
    space.secret("tls", json!({"key": "value"}));
    release.says("Waiting", "Deployment proxy");
    assert_eq!((space.names("jobs").len(), space.names("deployments")), (0, vec!["cache".into()]));
    space.apply(deployment("proxy", pod(json!({"image": V1}))));

    release.says("RollingOut", "it has not been given an address");
    for (kind, address) in [("service", json!({"ip": "192.0.2.7"})), ("ingress", json!({"hostname": "lb.example.com"}))]
    {
        let status = json!({"status": {"loadBalancer": {"ingress": [address]}}}).to_string();
        space.kubectl(&["patch", kind, "web", "--subresource=status", "--type=merge", "-p", &status]);
    }
    // An Ingress is healthy without an address, so its own may come later.
    release.runs(V1);
    let status = release.until("both addresses", |status| status["endpoints"][1].is_object());
    let expected = [
        json!({"kind": "Service", "name": "web", "address": "192.0.2.7", "ports": [80]}),
        json!({"kind": "Ingress", "name": "web", "address": "lb.example.com", "hosts": ["shop.example.com"]}),
    ];
    assert_eq!(status["endpoints"], json!(expected));
    assert_eq!(space.log(), ["create Install >1.0.0"]);
}
