//! A settled Release costs nothing, and its hand edits are found.

use super::*;

fn runner_pods(space: &Space) -> String {
    space.kubectl(&[
        "get",
        "pods",
        "--selector",
        "terrace.dev/release",
        "--field-selector",
        "status.phase!=Succeeded",
        "--output",
        "name",
    ])
}

#[test]
#[ignore = "needs the test cluster"]
fn a_settled_release_runs_no_pod_and_puts_hand_edits_back_or_reports_them() {
    let space = space("chart-drift");
    let release = space.release("shop", shop(&space, json!({"hooks": false, "makesUp": true})));
    deployed_as(&release, 1);
    let passwords = space.secret_values("database");
    until_true("the runner to end", || runner_pods(&space).is_empty());
    linger();
    let (before, jobs) = (release.object(), space.names("jobs"));
    linger();
    assert_eq!((release.object(), space.names("jobs"), jobs.len()), (before, jobs, 1));

    // The server sees a workload, so this needs no interval.
    space.kubectl(&["set", "image", "deployment/web", "web=localhost/busybox:2.0.0"]);
    space.kubectl(&["delete", "secret", "database"]);
    let status =
        release.until("the correction", |it| it.reason() == "Deployed" && it.condition("Drifted")["message"] != "");
    let put_back = "The last check has put back Secret database (deleted), Deployment web (spec.template.spec.containers[web].image).";
    assert_eq!(
        (status.condition("Drifted")["message"].as_str().unwrap(), space.secret_values("database")),
        (put_back, passwords)
    );

    release.edit(json!({"drift": "Report", "interval": "3s"}));
    space.kubectl(&[
        "patch",
        "configmap",
        "settings",
        "--patch",
        r#"{"data": {"revision": "edited", "added": "stays"}}"#,
    ]);
    let status = release.until("the report", |status| status.drift() == "DriftFound").saying("edited by hand");
    assert!(status.condition("Drifted")["message"].as_str().unwrap().contains("ConfigMap settings (data.revision)."));
    assert_eq!(space.get("configmaps", "settings").unwrap()["data"]["revision"], "edited");
    release.edit(json!({"drift": "Correct"})).until("no drift", |status| status.drift() == "NoDrift");
    let data = &space.get("configmaps", "settings").unwrap()["data"];
    assert_eq!([&data["revision"], &data["added"]], ["1", "stays"]);
    deployed_as(&release, 1);
}

#[test]
#[ignore = "needs the test cluster"]
fn what_a_hook_has_changed_and_what_an_autoscaler_has_set_are_no_edits() {
    let space = space("chart-settled");
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    let metadata = json!({"name": "web", "annotations": {"terrace.dev/ready-when": "Exists"}});
    let autoscaler = json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": metadata, "spec": {"scaleTargetRef": target, "minReplicas": 2, "maxReplicas": 3}});
    space.touch("hold-seed");
    let release = space.release("shop", shop(&space, json!({"extra": [config_map("patched"), autoscaler]})));
    until_true("the post hook", || space.log().len() == 2);
    space.kubectl(&["patch", "configmap", "patched", "--patch", r#"{"data": {"key": "by the hook"}}"#]);
    space.remove("hold-seed");
    until_true("the autoscaler", || space.pods_of("web").len() == 2);
    deployed_as(&release, 1);

    space.kubectl(&["delete", "service", "web"]);
    release.trigger();
    until_true("the check", || space.get("services", "web").is_some());
    assert_eq!(space.get("configmaps", "patched").unwrap()["data"]["key"], "by the hook");
    let pods = space.processes_of("web");
    deployed_as(release.edit(values(json!({"settings": {"colour": "blue"}}))), 2);
    assert_eq!(space.processes_of("web"), pods);
}
