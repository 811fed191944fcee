//! A Release's upgrade in the console: its steps, a failed migration, its differences, and the way back.

use super::open;
use crate::{charts, support::*};

#[test]
#[ignore = "needs the test cluster"]
fn an_upgrade_is_followed_retried_compared_and_rolled_back() {
    let space = charts::space("console-release");
    space.secret("login", json!({"token": "hunter2-old"}));
    let from = json!({"chart": {"valuesFrom": [{"secret": {"name": "login", "key": "token", "path": "token"}}]}});
    let release = space.release("shop", with(charts::shop(&space, json!({})), from));
    release.is("Deployed");
    let (ui, page) = open(&["-n", &space.name]);
    page.visit("/release/console-release/shop").shows(&[
        "Install to shop-1.0.0",
        "web Deployment Healthy 1 of 1 ready",
        "Suspend",
    ]);
    assert!(!page.text().contains("Roll back"));
    space.kubectl(&["delete", "service", "web"]);
    page.shows(&["as the runner last saw them"]).press("Look now").shows(&["puts back hand edits"]).press("Look now");
    page.shows(&["The last check has put back Service web"]);

    space.touch("hold-migrate");
    space.touch("fail-migrate");
    space.secret("login", json!({"token": "hunter2-new"}));
    page.shows_in("[aria-current=step]", &["Pre Jobs", "pre-upgrade/migrate"])
        .shows(&["Rollout To come", "Following."])
        .judge("release");
    space.remove("hold-migrate");
    page.shows_in(".stairs", &["Pre Jobs Failed"]).shows_in(".headline", &["Failed"]);
    page.press("Roll back…").shows_in("dialog", &["from the failed revision 2 (shop-1.0.0) back to 1"]).press("Cancel");
    page.visit("/").press("Read the log: shop").shows_in("tbody tr", &["migrate", "Failed"]).judge("jobs");

    // Consent to run a migration again counts only for the failure that was shown.
    let key = "release/console-release/shop";
    let offers: Value = serde_json::from_str(&ui.call(&format!("/api/part?key={key}&part=offers"), None).1).unwrap();
    let migrations = || space.log().iter().filter(|line| line.starts_with("migrate")).count();
    page.press("Retry").shows(&["runs again from its start"]).press("Retry");
    until_true("the second try", || migrations() == 3);
    release.until("the second failure", |it| it.reason() == "Failed" && it["history"][1]["result"] == "Failed");
    let (code, said) =
        ui.call("/api/act", Some(&json!({"id": "1", "key": key, "action": "retry", "basis": offers["basis"]})));
    assert!(code == 409 && said.contains("has changed since it was shown"), "{said}");

    space.remove("fail-migrate");
    let upgraded = release.edit(json!({"chart": {"values": {"tag": "2.0.0"}}})).is("Deployed");
    assert_eq!(migrations(), 4);
    let image = r#"containers[web].image "localhost/busybox:1.0.0" "localhost/busybox:2.0.0""#;
    page.press("Revisions")
        .press("Compare with 1")
        .shows(&["Deployment web", image, r#"values.tag "2.0.0""#, r#"data.token "***" "***""#])
        .judge("revisions");
    let (_, diff) =
        ui.call(&format!("/api/part?key={key}&part=diff&from=1&to={}", upgraded["current"]["revision"]), None);
    assert!(diff.contains("env[TOKEN]") && !diff.contains("hunter2"), "{diff}");

    page.press("Roll back…")
        .shows_in("dialog", &["back to 1 (shop-1.0.0)", "No migration is undone", "Deployment web"])
        .judge("rollback");
    page.press("Roll back to revision 1").shows(&["Rollback to shop-1.0.0", "Prune Done", "It does not run its spec."]);
    page.until("the way back to close", || !page.text().contains("Roll back…"));
    assert_eq!((manifests::image_of(&space, "web"), migrations()), (json!(manifests::V1), 4));
}

#[test]
#[ignore = "needs the test cluster"]
fn an_environment_leads_to_a_plain_release_that_can_be_compared_while_it_changes() {
    let space = Space::without_namespace("console-environment");
    let spec = |image: &str| {
        let hooks = json!({"preUpgrade": [manifests::hook_that(&space, "migrate", "echo at $((40 + 2)); until [ -e /world/go ]; do sleep 0.2; done")]});
        let release =
            json!({"image": image, "hooks": hooks, "resources": [manifests::deployment("web", manifests::idle())]});
        let namespace = json!({"name": space.name, "labels": {"pod-security.kubernetes.io/enforce": "privileged"}});
        json!({"namespace": namespace, "resources": [manifests::parent("Release", "web", release), manifests::config_map("cloud", json!({}))]})
    };
    let environment = space.environment(spec(manifests::V1));
    environment.is("Available");
    let (_ui, page) = open(&["-n", &space.name]);
    page.visit("/environment/console-environment")
        .shows(&["1 of 1 ready", "cloud ConfigMap Healthy"])
        .judge("environment");
    page.press("web").press("Revisions").shows(&["Fewer than two revisions are kept."]);

    environment.apply(spec(manifests::V2));
    page.shows(&[
        "Hook preUpgrade/migrate",
        r#"containers[main].image "localhost/busybox:1.0.0" "localhost/busybox:2.0.0""#,
    ]);
    page.press("Overview").shows_in(".log", &["at 42"]).shows_in("[aria-current=step]", &["Pre Jobs"]);
    space.touch("go");
    page.shows(&["Post Jobs Done", "Ran preUpgrade/migrate."]).shows_in(".headline", &["Deployed"]);
    environment.delete("background").is_gone();
}
