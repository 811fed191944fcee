//! Changes that one update does not make, and successors that need what the old object holds.

use crate::support::{manifests::*, *};

fn live(space: &Space, resource: &str, name: &str) -> Value {
    space.get(resource, name).unwrap()["spec"].take()
}

#[test]
#[ignore = "needs the test cluster"]
fn a_removed_account_and_another_strategy_take_effect_and_are_rolled_back() {
    let space = Space::with_world("leftovers");
    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "own"}});
    let old = json!([account, deployment("web", with(idle(), json!({"serviceAccountName": "own"})))]);
    let new = json!([with(deployment("web", idle()), json!({"spec": {"strategy": {"type": "Recreate"}}}))]);
    let hooks = json!({"preUpgrade": [logging_hook(&space, "migrate")]});
    let release = space.release("app", json!({"image": V1, "hooks": hooks, "resources": old}));
    release.runs(V1);

    release.edit(json!({"image": V1_1, "resources": new})).runs(V1_1);
    let recreated = live(&space, "deployments", "web");
    assert_eq!(recreated["strategy"], json!({"type": "Recreate"}));
    until_true("the account to go", || space.get("serviceaccounts", "own").is_none());
    space.kubectl(&["delete", "pods", "-l", "app=web"]);
    until_true("a new Pod", || space.pods_of("web").iter().any(|pod| pod["status"]["phase"] == "Running"));
    assert_eq!(space.pods_of("web")[0]["spec"]["serviceAccountName"], "default");

    let broken = deployment("web", with(ready_with(&space, "never"), json!({"serviceAccountName": "own"})));
    let broken = with(broken, json!({"spec": {"progressDeadlineSeconds": 5}}));
    release.edit(json!({"image": V2, "onFailure": "Rollback", "resources": [account, broken]})).is("RolledBack");
    assert_eq!(live(&space, "deployments", "web"), recreated);
}

#[test]
#[ignore = "needs the test cluster"]
fn an_init_container_and_a_variable_can_be_put_first_and_no_pod_runs_without_the_rest() {
    let space = Space::with_world("put-first");
    let kinds = [("Deployment", "web"), ("StatefulSet", "queue"), ("DaemonSet", "agent")];
    let resources = |steps: &[&str], variables: Value| {
        let mounts = json!([{"name": "world", "mountPath": "/world"}]);
        kinds.map(|(kind, name)| {
            let logging = |word: &str| json!(["sh", "-c", format!("echo {word} >> /world/{name}")]);
            let step =
                |step: &&str| json!({"name": step, "image": V1, "command": logging(step), "volumeMounts": mounts});
            let command = json!(["sh", "-c", format!("echo $URL >> /world/{name}; exec sleep 3600")]);
            let main = pod(json!({"command": command, "env": variables, "volumeMounts": mounts}));
            let steps: Value = steps.iter().map(step).collect();
            workload(kind, name, with(main, json!({"initContainers": steps, "volumes": space.volumes()})))
        })
    };
    let old = resources(&["second"], json!([{"name": "URL", "value": "old"}]));
    let release = space.release("app", json!({"image": V1, "resources": old}));
    release.runs(V1);
    let variables = json!([{"name": "HOST", "value": "new"}, {"name": "URL", "value": "$(HOST)"}]);
    release.edit(json!({"image": V2, "resources": resources(&["first", "second"], variables)})).runs(V2);
    for (_, name) in kinds {
        let log = || std::fs::read_to_string(space.world(name)).unwrap();
        until_true("the new Pod's line", || log().ends_with("new\n"));
        assert_eq!(log().lines().collect::<Vec<_>>(), ["second", "old", "first", "second", "new"], "{name}");
    }
    assert_eq!(space.kubectl(&["get", "replicasets", "-o", "name"]).lines().count(), 2);
}

#[test]
#[ignore = "needs the test cluster"]
fn renamed_objects_get_the_ports_and_the_claim_of_the_old_ones() {
    let space = Space::with_world("renamed");
    let data = with(claim(&space, "data"), json!({"spec": {"accessModes": ["ReadWriteOncePod"]}}));
    let modes = json!({"spec": {"accessModes": ["ReadWriteOncePod"]}}).to_string();
    space.kubectl(&["patch", "persistentvolume", "renamed-data", "--type=merge", "-p", &modes]);
    let resources = |suffix: &str| {
        let name = |stem: &str| format!("{stem}{suffix}");
        let agent = pod(json!({"ports": [{"containerPort": 9100, "hostPort": 19101}]}));
        let volumes = json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]});
        let others = json!({"matchExpressions": [{"key": "app", "operator": "In", "values": ["loner", "loner2"]}]});
        let term = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": others});
        let alone =
            json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}});
        let fixed = json!({"spec": {"type": "NodePort", "clusterIP": "10.96.0.77", "ports": [{"port": 80, "nodePort": 30077}]}});
        json!([
            data,
            workload("DaemonSet", &name("agent"), agent),
            deployment(&name("store"), with(idle(), volumes)),
            deployment(&name("loner"), with(idle(), alone)),
            with(service(&name("store")), fixed),
        ])
    };
    let release = space.release("app", json!({"image": V1, "resources": resources("")}));
    release.runs(V1);
    release.edit(json!({"image": V2, "resources": resources("2")})).runs(V2);
    let names = ["daemonsets", "deployments", "services"].map(|resource| space.names(resource)).concat();
    assert_eq!(names, ["agent2", "loner2", "store2", "store2"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_claim_that_cannot_grow_stops_the_change_before_its_jobs() {
    let space = Space::with_world("fixed-size");
    let (data, web) = (claim(&space, "data"), deployment("web", idle()));
    let hooks = json!({"preUpgrade": [logging_hook(&space, "migrate")]});
    let release = space.release("app", json!({"image": V1, "hooks": hooks, "resources": [data, web]}));
    release.runs(V1);
    until_true("the claim to be bound", || {
        space.get("persistentvolumeclaims", "data").unwrap()["status"]["phase"] == "Bound"
    });
    let larger = with(data, json!({"spec": {"resources": {"requests": {"storage": "2Gi"}}}}));
    release.edit(json!({"image": V2, "timeout": "5s", "resources": [larger, web]}));
    release.says("Failed", "spec.resources.requests.storage has not grown");
    assert_eq!(space.log(), [""; 0]);
}
