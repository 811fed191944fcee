//! `terrace diff` says what an edit would do, and does none of it.

use super::*;

#[test]
#[ignore = "needs the test cluster"]
fn a_diff_shows_fields_and_jobs_and_secrets_only_as_changed() {
    let space = space("chart-diff");
    let manifest =
        |values: Value| manifests::parent("Release", "shop", shop(&space, with(json!({"makesUp": true}), values)));
    let (succeeded, said) = terrace_with(&space, "diff -", &manifest(json!({})).to_string());
    assert!(succeeded && said.contains("+ Deployment web") && said.contains("pre-install/migrate"), "{said}");
    assert!(space.names("secrets").is_empty());

    space.apply(manifest(json!({"extra": [config_map("old")]})));
    deployed_as(&Release::existing(&space, "shop"), 1);
    let same = terrace_with(&space, "diff - --exit-code", &manifest(json!({"extra": [config_map("old")]})).to_string());
    assert_eq!(same, (true, "No object would change at shop-1.0.0.\nNo Job would run.".into()));

    let mut next = manifest(json!({"tag": "2.0.0"}));
    next["spec"]["chart"]["valuesFrom"] = json!([{"secret": {"name": "values"}}]);
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "values"}, "stringData": {"values.yaml": "{token: hunter2-a, settings: {password: hunter2-b}}"}});
    let (succeeded, said) = terrace_with(&space, "diff - --exit-code", &format!("{secret}\n{next}"));
    assert!(!succeeded && !said.contains("hunter2"), "{said}");
    for line in [
        "~ Secret database\n    data.madeUp: changes\n    data.token: changes\n",
        r#"spec.template.spec.containers[web].image: "localhost/busybox:1.0.0" becomes "localhost/busybox:2.0.0""#,
        "- ConfigMap old",
        "pre-upgrade/save      localhost/busybox:2.0.0\npre-upgrade/migrate   localhost/busybox:2.0.0",
        "These would get new Pods: Deployment web, Deployment worker.",
        "These secret values would change: database/madeUp, database/token.",
    ] {
        assert!(said.contains(line), "{line} is not in\n{said}");
    }
    let (succeeded, said) = terrace_with(&space, "diff -", &manifest(json!({"replicas": -1})).to_string());
    assert!(!succeeded && said.contains("Refused: Deployment web: "), "{said}");
    assert_eq!(space.log().len(), 2);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_diff_shows_hooks_objects_and_hides_the_live_password_after_a_failed_change() {
    let space = space("chart-diff-failed");
    let manifest = |size: &str| {
        let map =
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: url}, data: {url: 'pg://{{ .Values.password }}@db'}}";
        let of_hook = as_hook(with(config_map("of-hook"), json!({"data": {"size": size}})), "pre-install,pre-upgrade");
        let files = json!({
            "templates/url.yaml": map,
            "templates/of-hook.yaml": of_hook.to_string(),
            "templates/fails.yaml": as_hook(job(&space, "fails", "false"), "pre-upgrade").to_string(),
        });
        let from =
            json!({"chart": {"valuesFrom": [{"secret": {"name": "login", "key": "password", "path": "password"}}]}});
        manifests::parent("Release", "shop", with(chart_of(files), from))
    };
    space.secret("login", json!({"password": "hunter2-live"}));
    space.apply(manifest("small"));
    let release = Release::existing(&space, "shop");
    deployed_as(&release, 1);
    space.secret("login", json!({"password": "hunter2-next"}));
    release.says("Failed", "pre-upgrade/fails");
    let (_, said) = terrace_with(&space, "diff -", &manifest("large").to_string());
    assert!(said.contains("data.url: changes") && !said.contains("hunter2"), "{said}");
    assert!(said.contains("~ ConfigMap of-hook\n    data.size: \"small\" becomes \"large\"\n"), "{said}");
}
