//! What Helm would find after the migration stops the change before it, and what runs stays as it is.

use super::*;

#[test]
#[ignore = "needs the test cluster"]
fn whatever_would_be_refused_stops_the_change_before_its_hooks() {
    let space = space("chart-refusals");
    space.config_map("theirs", json!({"key": "theirs"}));
    space.secret("token", json!({"token": "fine"}));
    let from_secret =
        json!({"chart": {"valuesFrom": [{"secret": {"name": "token", "key": "token", "path": "token"}}]}});
    let fixed = |value: &str| with(config_map("fixed"), json!({"immutable": true, "data": {"key": value}}));
    let release = space.release("shop", with(shop(&space, json!({"extra": [fixed("one")]})), from_secret));
    deployed_as(&release, 1);
    let (log, pods) = (space.log(), space.processes_of("web"));

    let webhook = json!({
        "name": "away.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None", "clientConfig": {"url": "https://127.0.0.1:1/"},
        "objectSelector": {"matchLabels": {"checked-by": space.name}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}],
    });
    space.apply(json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration", "metadata": {"name": space.name}, "webhooks": [webhook]}));
    let role =
        json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": space.name}});
    let late_hook = json!({"metadata": {"annotations": {"helm.sh/hook": "post-upgrade"}}, "data": {"no spaces": ""}});
    for (extra, object, cause) in [
        (role.clone(), "ClusterRole chart-refusals: ", "forbidden"),
        (with(config_map("odd"), json!({"dta": {}})), "ConfigMap odd: ", ".dta"),
        (with(config_map("late"), late_hook), "ConfigMap late: ", "no spaces"),
        (fixed("two"), "ConfigMap fixed: ", "immutable"),
        (
            with(config_map("checked"), json!({"metadata": {"labels": {"checked-by": space.name}}})),
            "ConfigMap checked: ",
            "away.example.com",
        ),
        (config_map("theirs"), "ConfigMap theirs was made by someone else", "terrace.dev/owner=chart-refusals/shop"),
        (
            json!({"apiVersion": "example.com/v1", "kind": "Unknown", "metadata": {"name": "a"}}),
            "Unknown a: ",
            "Install its CRD first",
        ),
    ] {
        release.edit(values(json!({"tag": "2.0.0", "extra": [extra]})));
        release.says("Failed", object).saying(cause).saying("Nothing that runs has been changed");
    }
    release.edit(values(json!({"replicas": "many", "extra": []})));
    release.says("Failed", "values don't meet the specifications of the schema").saying("/replicas");
    release.edit(values(json!({"replicas": 1, "tag": "2.0.0", "extra": [role]})));
    space.secret("token", json!({"token": "hunter2-is-refused!"}));
    release.says("Failed", "/token").saying("***");
    assert_hidden(&space, "hunter2");
    assert_eq!((space.log(), space.processes_of("web")), (log, pods));
    assert_eq!(space.get("configmaps", "theirs").unwrap()["data"]["key"], "theirs");

    // Nobody has to ask for another try once the right is there.
    space.secret("token", json!({"token": "fine"}));
    release.says("Failed", "forbidden");
    make_cluster_admin(&space);
    deployed_as(&release, 2);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_missing_account_a_bad_chart_and_a_repository_that_is_away_are_named() {
    let space = Space::with_world("chart-away");
    let release = space.release("shop", json!({"chart": {"repository": "https://10.96.0.1:1/charts", "name": "shop"}}));
    release.says("Waiting", "ServiceAccount terrace-deployer does not exist. Apply manifests/deployer");
    let (_, said) = terrace_with(&space, "doctor", "");
    assert!(said.contains("kubectl apply -k manifests/deployer -n chart-away"), "{said}");
    space.kubectl(&["apply", "--kustomize", &format!("{PROJECT}/manifests/deployer")]);
    release.says("Failed", "Helm: ").saying("https://10.96.0.1:1/charts").saying("connection refused");
    let (_, said) = terrace_with(&space, "doctor", "");
    assert!(said.contains("have the rights that they need, as terrace-deployer."), "{said}");
    let broken = json!({"files": {"templates/app.yaml": "{{ .Values.no.such }}"}});
    release.edit(json!({"chart": {"repository": null, "name": null, "sources": [{"files": files()}, broken]}}));
    release.says("Failed", "shop/templates/app.yaml:1").saying("nil pointer");
    release.delete("background").is_gone();
}
