//! What a person does when an upgrade has gone wrong: roll back, put the spec back, and make room for a change.

use super::*;
use crate::support::manifests::{deployment, idle};

#[test]
#[ignore = "needs the test cluster"]
fn a_spec_that_is_put_back_after_a_rollback_runs_no_job_and_renews_the_objects_of_hooks() {
    let space = space("chart-reverted");
    let spec = |version: &str| {
        let of_hook = with(config_map("of-hook"), json!({"data": {"key": version}}));
        let hooks = [of_hook, job(&space, "migrate", &format!("echo {version} >>/world/log"))];
        let secret =
            "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: '{{ randAlpha 20 }}'}}";
        let mut spec = chart_with(json!(hooks.map(|hook| as_hook(hook, "pre-install,pre-upgrade"))));
        spec["chart"]["sources"][0]["files"]["templates/login.yaml"] = secret.into();
        with(spec, json!({"chart": {"valuesFrom": [{"configMap": {"name": "values"}}]}}))
    };
    let diff = |version: &str| {
        terrace_with(&space, "diff -", &manifests::parent("Release", "shop", spec(version)).to_string()).1
    };
    let give_values = || space.config_map("values", json!({"values.yaml": "{}"}));
    give_values();
    let release = space.release("shop", spec("one"));
    deployed_as(&release, 1);
    let login = space.secret_values("login");
    deployed_as(release.edit(spec("two")), 2);

    // A rollback needs no values, and the command does not wait for them.
    space.kubectl(&["delete", "configmap", "values"]);
    release.says("Waiting", "ConfigMap values");
    let said = space.terrace(&["rollback", "release/shop", "--timeout", "0s"]);
    assert!(said.contains("Rolled back."), "{said}");
    give_values();
    release.is("RolledBack");
    let said = diff("two");
    assert!(said.contains("only `terrace retry` would do this"), "{said}");

    let said = diff("one");
    assert!(said.contains("~ ConfigMap of-hook") && said.contains("No Job would run."), "{said}");
    deployed_as(release.edit(spec("one")), 4);
    assert_eq!((space.log(), space.secret_values("login")), (vec!["one".into(), "two".into()], login));
    assert_eq!(space.get("configmaps", "of-hook").unwrap()["data"]["key"], "one");

    release.delete("background").is_gone();
    let said = diff("two");
    assert!(said.contains("pre-upgrade/migrate") && said.contains("follows `terrace confirm`"), "{said}");
}

#[test]
#[ignore = "needs the test cluster"]
fn a_spec_that_is_put_back_still_runs_the_post_hook_that_had_failed() {
    let space = space("chart-reverted-owing");
    let seed =
        as_hook(job(&space, "seed", "echo seed >>/world/log; [ -e /world/mended ]"), "post-install,post-upgrade");
    let spec = |name: &str| with(chart_with(json!([config_map(name), seed])), json!({"chart": {"wait": true}}));
    let release = space.release("shop", spec("one"));
    release.says("Failed", "post-install/seed");
    fs::write(space.world("mended"), "").unwrap();
    deployed_as(release.edit(spec("two")), 2);
    space.terrace(&["rollback", "release/shop", "1"]);
    deployed_as(release.edit(spec("one")), 4);
    assert_eq!(space.log(), ["seed"; 3]);
}

#[test]
#[ignore = "needs the test cluster"]
fn beside_a_refused_spec_an_edit_is_put_back_and_a_deletion_makes_room() {
    let space = space("chart-selector");
    let spec = |tier: &str| {
        let mut web = deployment("web", idle());
        web["spec"]["replicas"] = 1.into();
        web["spec"]["template"]["spec"]["containers"][0]["image"] = "localhost/busybox:1.0.0".into();
        web["spec"]["selector"]["matchLabels"]["tier"] = tier.into();
        web["spec"]["template"]["metadata"]["labels"]["tier"] = tier.into();
        chart_with(json!([web]))
    };
    let release = space.release("shop", spec("old"));
    deployed_as(&release, 1);
    let (_, said) = terrace_with(&space, "diff -", &manifests::parent("Release", "shop", spec("new")).to_string());
    assert!(said.contains("delete the object") && !said.contains("No object would change"), "{said}");
    release.edit(spec("new")).says("Failed", "immutable").saying("delete the object");

    space.kubectl(&["scale", "deployment/web", "--replicas=0"]);
    until_true("the replica to be back", || space.get("deployments", "web").unwrap()["spec"]["replicas"] == 1);
    space.kubectl(&["rollout", "status", "deployment/web"]);
    space.kubectl(&["delete", "deployment/web"]);
    deployed_as(&release, 2);
}
