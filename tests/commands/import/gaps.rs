//! A Release that lacks a part of the application is written only when that is asked for.

use serde_json::{Value, json};

use super::{helm, import, job, names, object, running, workload};
use crate::Desk;

fn both_protocols(key: &str) -> Value {
    json!([{"name": "tcp", key: 7000, "protocol": "TCP"}, {"name": "udp", key: 7000, "protocol": "UDP"}])
}

fn too_large(name: &str) -> Value {
    let mut map = object("v1", "ConfigMap", name, &Value::Null);
    map["data"] = json!({"text": "a".repeat(300_000)});
    map
}

fn web() -> Value {
    let mut web = workload("web", "shop:1", &Value::Null);
    web["spec"]["template"]["spec"]["volumes"] = json!([{"name": "settings", "configMap": {"name": "settings"}}]);
    web
}

#[test]
fn nothing_is_written_if_a_workload_or_what_it_needs_is_left_out() {
    let mut peer = running(object("apps/v1", "StatefulSet", "peer", &Value::Null), "shop:1");
    peer["spec"]["template"]["spec"]["containers"][0]["ports"] = both_protocols("containerPort");
    let mut service = object("v1", "Service", "dns", &Value::Null);
    service["spec"] = json!({"ports": both_protocols("port")});
    let mut migration = job("migrate", &helm("pre-upgrade", "0"));
    migration["spec"]["template"]["spec"]["restartPolicy"] = "Always".into();
    let [mut elsewhere, mut owned] = ["there", "owned"].map(|name| workload(name, "shop:1", &Value::Null));
    elsewhere["metadata"]["namespace"] = "other".into();
    owned["metadata"]["ownerReferences"] = json!([{"apiVersion": "terrace.dev/v1alpha1", "kind": "Release", "name": "shop", "uid": "1", "controller": true}]);
    let undeclared = running(object("argoproj.io/v1alpha1", "Rollout", "canary", &Value::Null), "shop:1");

    for lacking in [peer, service, migration, elsewhere, owned, undeclared, too_large("settings")] {
        let id = format!("{} {}", lacking["kind"].as_str().unwrap(), lacking["metadata"]["name"].as_str().unwrap());
        let (desk, objects) = (Desk::new(), [web(), lacking]);
        let ran =
            desk.write("stream", json!(objects).to_string()).run("terrace import stream --name shop -n a --rest rest");
        assert_eq!(ran.says(1, &format!("Left out: {id}: ")).says(1, &format!("would lack {id}, ")).out, "");
        desk.run("test -e rest").says(1, "");

        let (spec, said) = import(&desk, &objects, "-n a --allow-incomplete");
        assert!(names(&spec["resources"]) == ["web"] && said.contains(&format!("Left out: {id}: ")), "{said}");
    }
}

#[test]
fn what_the_workloads_do_not_need_leaves_no_gap() {
    let owned_by = |mut object: Value, api_version: &str, kind: &str, name: &str| {
        object["metadata"]["ownerReferences"] =
            json!([{"apiVersion": api_version, "kind": kind, "name": name, "uid": "1", "controller": true}]);
        object
    };
    let objects = [
        web(),
        too_large("dashboard"),
        owned_by(
            running(object("apps/v1", "ReplicaSet", "web-1", &Value::Null), "shop:1"),
            "apps/v1",
            "Deployment",
            "web",
        ),
        owned_by(running(object("v1", "Pod", "web-1-a", &Value::Null), "shop:1"), "apps/v1", "ReplicaSet", "web-1"),
        object("batch/v1", "CronJob", "nightly", &Value::Null),
        owned_by(job("nightly-1", &Value::Null), "batch/v1", "CronJob", "nightly"),
    ];
    let (spec, said) = import(&Desk::new(), &objects, "");
    assert_eq!((names(&spec["resources"]), &spec["hooks"]), (vec!["web", "nightly"], &Value::Null));
    assert!(said.contains("Job nightly-1: CronJob nightly makes it") && said.contains("dashboard: 294 KiB"), "{said}");
}
