//! A chart that follows a Repository.

use super::{config_map, deployed_as, files, settings, space, terrace_with};
use crate::{
    repositories::{Repository, team},
    support::{manifests::parent, *},
};

/// Returns the commit, once the Repository has seen it.
pub(super) fn push(space: &Space, files: &[(&str, &str)]) -> String {
    let commit = git::commit(&space.name, files);
    Repository(space).has_seen(&commit);
    commit
}

/// Makes a link in the repository, for the next commit.
pub(super) fn link(space: &Space, path: &str, target: &str) {
    let path = git::SERVED.join(format!("work/{}/{path}", space.name));
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(target, path).unwrap();
}

pub(super) fn metadata(version: &str, common: &str) -> String {
    let dependency = json!({"name": "common", "version": "1.0.0", "repository": format!("file://{common}")});
    json!({"apiVersion": "v2", "name": "shop", "version": version, "dependencies": [dependency]}).to_string()
}

/// Pushes the chart to `charts/shop`, with a neighbour and a file of values. Returns the spec of a Release of it.
pub(super) fn followed(space: &Space) -> Value {
    let url = git::tracking(space, &space.name)["sources"][0]["git"]["url"].take();
    Repository::create(space, json!({"url": url, "secretName": "https"}));
    let mut all: Vec<_> = files().into_iter().map(|(name, text)| (format!("charts/shop/{name}"), text)).collect();
    all.extend([
        ("charts/shop/Chart.yaml".into(), metadata("1.0.0", "../common")),
        ("charts/common/Chart.yaml".into(), "{apiVersion: v2, name: common, version: 1.0.0}".into()),
        ("charts/common/templates/map.yaml".into(), config_map("common").to_string()),
        ("production.yaml".into(), "settings: {colour: green}".into()),
    ]);
    push(space, &all.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect::<Vec<_>>());
    json!({"chart": {
        "sources": [{"repository": {"name": "infra", "ref": "main"}}],
        "path": "charts/shop",
        "valuesFrom": [{"file": "production.yaml"}],
        "values": {"world": space.world("")},
    }})
}

#[test]
#[ignore = "needs the test cluster"]
fn a_chart_follows_the_pushes_that_change_what_it_is_made_of() {
    let space = space("chart-following");
    link(&space, "charts/shop/templates/linked.yaml", "../../../shared/map.yaml");
    git::commit(&space.name, &[("shared/map.yaml", &config_map("first").to_string())]);
    let spec = followed(&space);
    let release = space.release("shop", spec.clone());
    let first = deployed_as(&release, 1);
    assert_eq!(first["loaded"], json!(["charts/common", "charts/shop", "production.yaml", "shared/map.yaml"]));
    assert_eq!(settings(&space)["colour"], "green");

    let manifest = parent("Release", "shop", with(spec, json!({"chart": {"values": {"replicas": 2}}}))).to_string();
    let (is_done, said) = terrace_with(&space, "diff -", &manifest);
    assert!(is_done && said.contains("spec.replicas: 1 becomes 2"), "{said}");
    let (is_done, said) = terrace_with(&space, "render -", &manifest);
    assert!(!is_done && said.contains("only a cluster knows a Repository's URL"), "{said}");

    push(&space, &[("README.md", "Nothing of the chart's.")]);
    let commit = push(&space, &[("production.yaml", "settings: {colour: blue}")]);
    assert_eq!(deployed_as(&release, 2)["commits"], json!([commit]));
    assert_eq!(settings(&space)["colour"], "blue");
    push(&space, &[("shared/map.yaml", &config_map("second").to_string())]);
    deployed_as(&release, 3);
    assert!(space.get("configmaps", "second").is_some());

    let commit = push(&space, &[("charts/common/templates/map.yaml", "{{ fail \"not yet\" }}")]);
    assert_eq!(release.is("Failed").saying("not yet")["commits"], json!([commit]));
    let commit = push(&space, &[("charts/common/templates/map.yaml", &config_map("common").to_string())]);
    assert_eq!(deployed_as(&release, 3)["commits"], json!([commit]));
    assert_eq!(space.log().iter().filter(|line| line.starts_with("migrate")).count(), 3);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_pull_requests_comment_has_the_diff_and_the_migrations() {
    let (space, project, spec) = team(space("chart-pull"));
    let chart: Vec<_> = files().into_iter().map(|(name, text)| (format!("shop/{name}"), text)).collect();
    project.push("main", &chart.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect::<Vec<_>>());
    project.push("main", &[("production.yaml", "settings: {colour: green}")]);
    Repository::create(&space, spec);
    let chart = json!({
        "sources": [{"repository": {"name": "infra"}}],
        "path": "shop",
        "valuesFrom": [{"file": "production.yaml"}],
        "values": {"world": space.world("")},
    });
    deployed_as(&space.release("shop", json!({"chart": chart})), 1);

    let pull = project.open("blue", &[("production.yaml", "{tag: 1.1.0, settings: {colour: blue}}")]);
    println!("{}", pull.says(&["| Release `shop` | Allowed |", "1. `pre-upgrade/migrate", ":1.0.0\" becomes"]));
    assert_eq!(settings(&space)["colour"], "green");
    pull.merge("squash");
    pull.says(&["| Release `shop` | Deployed |"]);
    assert_eq!(settings(&space)["colour"], "blue");
}
