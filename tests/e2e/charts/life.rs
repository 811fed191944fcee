//! A chart from its install to its removal, beside what Helm does with it.

use super::*;

#[test]
#[ignore = "needs the test cluster"]
fn a_chart_is_installed_upgraded_rolled_back_and_removed_around_its_hooks() {
    let space = space("chart-life");
    let release = space.release("shop", shop(&space, json!({"makesUp": true, "extra": [config_map("old")]})));
    deployed_as(&release, 1);
    assert_eq!(space.log(), ["migrate 1.0.0", "seed 1.0.0"]);
    let (first, key) = (space.secret_values("database"), space.secret_values("master-key"));
    assert!(space.get("serviceaccounts", "migrator").is_none() && space.get("jobs", "seed").is_none());

    let next_version = json!({"files": {"Chart.yaml": "{apiVersion: v2, name: shop, version: 1.1.0}"}});
    release.edit(
        json!({"chart": {"sources": [{"files": files()}, next_version], "values": {"tag": "2.0.0", "extra": []}}}),
    );
    let status = deployed_as(&release, 2).saying("changes secret values: database/madeUp");
    assert_eq!(status["changedSecrets"], json!(["database/madeUp"]));
    assert_eq!(space.log()[2..], ["save 2.0.0", "migrate 2.0.0"]);
    assert_eq!(space.secret_values("database")["kept"], first["kept"]);
    assert_eq!(space.get("configmaps", "settings").unwrap()["data"]["revision"], "2");
    assert!(space.get("configmaps", "old").is_none());
    until_true("the TTL to remove a Job", || space.get("jobs", "save").is_none());

    space.terrace(&["rollback", "release/shop"]);
    release
        .says("RolledBack", "A person has taken back revision 2 (shop-1.1.0). Rolled back as revision 3 (shop-1.0.0)");
    assert_eq!(
        (&space.log()[4..], space.secret_values("database")),
        (&["revert 1.0.0".to_string()][..], first.clone())
    );
    assert!(space.get("configmaps", "old").is_some());
    let history = space.terrace(&["history", "release/shop"]);
    let rows: Vec<Vec<&str>> = history.lines().map(|line| line.split_whitespace().take(3).collect()).collect();
    assert_eq!(
        rows[1..],
        [["3", "shop-1.0.0", "Rollback"], ["2", "shop-1.1.0", "Upgrade"], ["1", "shop-1.0.0", "Install"]]
    );
    assert!(history.contains("From 1.0.0 to 1.1.0. The chart and the values changed. Changed "), "{history}");
    assert!(history.contains("Removed ConfigMap old. Ran pre-upgrade/save, pre-upgrade/migrate."), "{history}");
    for password in [&first["kept"], &first["madeUp"], &key["key"]] {
        assert_hidden(&space, password.as_str().unwrap());
    }

    release.delete("background").is_gone();
    assert_eq!(space.log()[5..], ["drain 1.0.0", "purge 1.0.0"]);
    for resource in ["deployments", "services", "jobs", "pods"] {
        until(resource, || {
            Some(space.names(resource)).filter(|names| !names.is_empty()).map_or(Ok(()), |names| Err(names.join(" ")))
        });
    }
    space.terrace(&["forget", "release/shop", "--yes"]);
    assert_eq!(
        (space.names("secrets"), space.names("configmaps")),
        (vec!["master-key".into()], vec!["kube-root-ca.crt".into()])
    );
    assert_eq!(space.secret_values("master-key"), key);
}

/// The chart's live objects, without what differs between any two installs, and without Terrace's own marks.
fn live_objects(space: &Space) -> BTreeMap<String, Value> {
    let kinds = "configmaps,secrets,services,serviceaccounts,deployments,jobs,roles,rolebindings";
    let listed = space.kubectl(&[
        "get",
        kinds,
        "--selector",
        "!terrace.dev/role,!terrace.dev/runner,!owner",
        "--output",
        "json",
    ]);
    let mut list: Value = serde_json::from_str(&listed.replace(&space.name, "NAMESPACE")).unwrap();
    let mut objects = BTreeMap::new();
    for object in list["items"].as_array_mut().unwrap() {
        let is_own = |key: &str| {
            key.starts_with("terrace.dev/")
                || key.starts_with("velero.io/")
                || key.contains("-uid")
                || key.contains("job-name")
        };
        let map = |name: &str| -> Value {
            object["metadata"][name]
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(key, _)| !is_own(key) && !key.contains("last-applied"))
                .map(|(key, value)| (key.clone(), value.clone()))
                .collect()
        };
        let keys: Vec<&String> = object["data"].as_object().into_iter().flat_map(|data| data.keys()).collect();
        let spec = &object["spec"];
        let data = if object["kind"] == "Secret" { json!(keys) } else { object["data"].clone() };
        let gist = json!([
            map("labels"),
            map("annotations"),
            data,
            object["rules"],
            spec["template"]["spec"],
            spec["ports"],
            spec["suspend"]
        ]);
        objects.insert(format!("{} {}", object["kind"], object["metadata"]["name"]), gist);
    }
    objects
}

#[test]
#[ignore = "needs the test cluster"]
fn the_same_objects_are_live_as_after_helm_install() {
    let (ours, helms) = (space("chart-ours"), space("chart-helms"));
    let release = ours.release("shop", shop(&ours, json!({})));
    helm(&helms, &["install", "shop", CHART, "--set", &format!("world={}", helms.world("").display())]);
    deployed_as(&release, 1);
    let objects = live_objects(&ours);
    assert!(objects.len() > 10);
    assert_eq!((objects, ours.log()), (live_objects(&helms), helms.log()));
    helm(&helms, &["uninstall", "shop", "--no-hooks"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_runner_that_is_killed_in_mid_apply_or_during_a_hook_is_followed_by_one_that_finishes() {
    let space = space("chart-kills");
    let extra: Value = (0..400).map(|number| config_map(&format!("many-{number:03}"))).collect();
    let kill_runner =
        || space.kubectl(&["delete", "pods", "--selector", "terrace.dev/release", "--force", "--grace-period=0"]);
    space.touch("hold-migrate");
    let release = space.release("shop", shop(&space, json!({"extra": extra})));
    until_true("the migration", || !space.log().is_empty());
    kill_runner();
    space.remove("hold-migrate");

    until_true("the first object", || space.get("configmaps", "many-000").is_some());
    kill_runner();
    assert!(space.get("deployments", "web").is_none(), "the apply had already ended");
    deployed_as(&release, 1);
    assert_eq!(space.log(), ["migrate 1.0.0", "seed 1.0.0"]);
    assert_eq!(space.names("configmaps").iter().filter(|name| name.starts_with("many-")).count(), 400);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_rollout_that_fails_is_rolled_back_with_the_charts_own_hook() {
    let space = space("chart-fails");
    let release = space.release("shop", with(shop(&space, json!({})), json!({"onFailure": "Rollback"})));
    deployed_as(&release, 1);
    release.edit(values(json!({"tag": "2.0.0", "crashes": true})));
    release.is("RolledBack").saying("Deployment web: ").saying("Rolled back as revision 3");
    assert_eq!(space.log()[2..], ["save 2.0.0", "migrate 2.0.0", "revert 1.0.0"]);
    assert_eq!(space.pods_of("web")[0]["spec"]["containers"][0]["image"], "localhost/busybox:1.0.0");
}

#[test]
#[ignore = "needs the test cluster"]
fn an_environment_holds_a_chart_with_its_identity_and_takes_it_down() {
    let space = Space::without_namespace("chart-env");
    let spec = shop(&space, json!({"settings": {"size": null}}));
    let spec = json!({"resources": [manifests::parent("Release", "shop", spec)]});
    let environment = space.environment(spec.clone());
    environment.is("Available");
    // The file alone says which namespace the Release is in.
    let manifest = manifests::parent("Environment", &space.name, spec).to_string();
    try_run(Command::new("terrace").args(["diff", "-", "--exit-code"]), &manifest).unwrap();
    assert_eq!(settings(&space), json!({"colour": "red"}));
    environment.delete("foreground").leaves_nothing();
    assert_eq!(space.log(), ["migrate 1.0.0", "seed 1.0.0", "drain 1.0.0", "purge 1.0.0"]);
}
