//! Charts come from a real Helm repository, a real OCI registry and a Stack's kinds of source, with credentials.

use super::*;
use crate::support::gitea::{HOST, SERVER};

/// Makes an organisation whose packages only its members can read.
fn private_owner(space: &Space) -> Value {
    let body = json!({"username": space.name, "visibility": "private"}).to_string();
    gitea::call("/api/v1/orgs", &["--json", &body]);
    let authority = fs::read_to_string(SERVER.join("ca.crt")).unwrap();
    space.secret("gitea", json!({"username": "terrace", "password": "test-password", "ca.crt": authority}));
    json!({"host": HOST, "secretName": "gitea"})
}

fn publish(space: &Space, version: &str) {
    publish_from(space, CHART, "shop", version);
}

/// Publishes a chart in the organisation's Helm repository and in its OCI registry.
fn publish_from(space: &Space, chart: &str, name: &str, version: &str) {
    let folder = tempfile::tempdir().unwrap();
    run("helm", &["package", chart, "--version", version, "--destination", folder.path().to_str().unwrap()]);
    let archive = format!("{}/{name}-{version}.tgz", folder.path().display());
    gitea::call(
        &format!("/api/packages/{}/helm/api/charts", space.name),
        &["--request", "POST", "--upload-file", &archive],
    );
    let (registry, authority) =
        (format!("oci://{HOST}/{}/oci", space.name), format!("--ca-file={}/ca.crt", SERVER.display()));
    run("helm", &["push", &archive, &registry, &authority, "--username=terrace", "--password=test-password"]);
}

fn repository(space: &Space) -> String {
    format!("https://{HOST}/api/packages/{}/helm", space.name)
}

#[track_caller]
fn has_chart(release: &Release, chart: &str) -> Status {
    release.until(chart, |status| status.reason() == "Deployed" && status["current"]["chart"] == chart)
}

#[test]
#[ignore = "needs the test cluster"]
fn a_private_repository_and_registry_serve_versions_and_ranges() {
    let space = space("chart-registry");
    let credential = private_owner(&space);
    publish(&space, "1.0.0");
    publish(&space, "1.1.0+build.5");
    space.secret("gitea", json!({"username": "terrace", "password": "not-the-password", "ca.crt": fs::read_to_string(SERVER.join("ca.crt")).unwrap()}));
    let chart =
        json!({"repository": repository(&space), "name": "shop", "version": "1.0.0", "values": {"hooks": false}});
    let release = space.release("shop", json!({"chart": chart, "credentials": [credential], "downgrade": "Deny"}));
    release.says("Failed", "401").saying("Check the username and password in Secret gitea");
    space.kubectl(&["patch", "secret", "gitea", "--patch", r#"{"stringData": {"password": "test-password"}}"#]);
    has_chart(&release, "shop-1.0.0");
    let refused = release.edit(json!({"chart": {"version": "9.9.9"}})).says("Failed", "9.9.9");
    assert!(!refused["conditions"].to_string().contains("helm repo update"));

    release.edit(json!({"chart": {"repository": format!("oci://{HOST}/{}/oci", space.name), "version": "^1.0"}, "interval": "5s"}));
    has_chart(&release, "shop-1.1.0+build.5");
    publish(&space, "1.2.0");
    assert_eq!(has_chart(&release, "shop-1.2.0")["current"]["revision"], 3);
    release.edit(json!({"chart": {"version": "1.0.0"}})).says("Denied", "shop:1.0.0 is lower than shop:1.2.0");
    assert_hidden(&space, "test-password");
}

#[test]
#[ignore = "needs the test cluster"]
fn a_chart_in_git_gets_its_dependencies_and_follows_only_its_own_files() {
    let space = space("chart-git");
    let credential = private_owner(&space);
    publish(&space, "1.0.0");
    publish_from(&space, &format!("{PROJECT}/examples/chart"), "notes", "1.0.0");
    let dependencies = json!([
        {"name": "shop", "version": "1.0.0", "repository": repository(&space)},
        {"name": "notes", "version": "1.0.0", "repository": format!("oci://{HOST}/{}/oci", space.name), "condition": "second"},
        {"name": "common", "version": "1.0.0", "repository": "file://../common"},
    ]);
    let metadata =
        json!({"apiVersion": "v2", "name": "umbrella", "version": "1.0.0", "dependencies": dependencies}).to_string();
    let common = |name: &str| config_map(name).to_string();
    git::commit(
        "charts",
        &[
            ("umbrella/Chart.yaml", &metadata),
            ("umbrella/values.yaml", "{second: false, shop: {hooks: false}}"),
            ("common/Chart.yaml", "{apiVersion: v2, name: common, version: 1.0.0}"),
            ("common/templates/map.yaml", &common("first")),
            ("production.yaml", "\u{feff}shop:\r\n  settings: {colour: green}\r\n"),
        ],
    );
    let tracking = git::tracking(&space, "charts");
    let chart =
        json!({"sources": tracking["sources"], "path": "umbrella", "valuesFrom": [{"file": "production.yaml"}]});
    let release = space.release(
        "shop",
        json!({"chart": chart, "credentials": [credential, tracking["credentials"][0]], "interval": "3s"}),
    );
    deployed_as(&release, 1);
    assert_eq!(settings(&space)["colour"], "green");

    // A laptop's own authorities do not hide the credential's.
    let manifest = manifests::parent("Release", "shop", release.object().unwrap()["spec"].take()).to_string();
    let mut diff = Command::new("terrace");
    diff.args(["diff", "-", "--exit-code", "--namespace", &space.name]);
    try_run(diff.env("GIT_SSL_CAINFO", "/etc/ssl/certs/ca-certificates.crt"), &manifest).unwrap();

    let unrelated = git::commit("charts", &[("README.md", "No chart reads this.")]);
    until_true("a look at that commit", || {
        space
            .try_kubectl(&["logs", "--selector", "terrace.dev/release", "--tail", "-1"], "")
            .is_ok_and(|log| log.contains(&unrelated))
    });
    git::commit("charts", &[("common/templates/map.yaml", &common("second"))]);
    until_true("the new object", || space.get("configmaps", "second").is_some());
    assert_eq!(release.is("Deployed")["current"]["revision"], 2);
}

#[test]
#[ignore = "needs the test cluster"]
fn an_archive_is_fetched_as_a_module_and_a_config_map_is_laid_over_it() {
    let space = space("chart-module");
    run(
        "tar",
        &[
            "--directory",
            CHART,
            "--create",
            "--gzip",
            "--file",
            git::SERVED.join("files/shop.tar.gz").to_str().unwrap(),
            ".",
        ],
    );
    space.config_map("more", json!({"more.yaml": config_map("laid-over").to_string()}));
    let sources = json!([{"module": {"address": format!("https://{}/files/shop.tar.gz", git::HOST)}}, {"configMap": {"name": "more"}, "into": "templates"}]);
    let spec = json!({"chart": {"sources": sources, "values": {"hooks": false}}, "credentials": git::tracking(&space, "none")["credentials"]});
    let release = space.release("shop", spec);
    deployed_as(&release, 1);
    assert!(space.get("configmaps", "laid-over").is_some());
    space.config_map("more", json!({"more.yaml": config_map("edited").to_string()}));
    deployed_as(&release, 2);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_helm_release_from_a_private_repository_is_adopted_with_its_credentials() {
    let space = space("chart-adopt-private");
    private_owner(&space);
    publish(&space, "1.0.0");
    helm(&space, &["install", "shop", CHART, "--set", "hooks=false", "--wait"]);
    let pods = space.processes_of("web");
    let adopt = format!("adopt --helm shop --yes --repository {}", repository(&space));
    let (succeeded, said) = terrace_with(&space, &adopt, "");
    assert!(!succeeded && said.contains("In spec.credentials, give that host a Secret with ca.crt"), "{said}");
    let (succeeded, said) = terrace_with(&space, &format!("{adopt} --credentials gitea"), "");
    assert!(succeeded && said.contains("secretName: gitea"), "{said}");
    assert_eq!(space.processes_of("web"), pods);
}
