//! `explain` and `test`.

use serde_json::{Value, json};

use crate::Desk;

#[test]
fn an_explanation_has_the_decision_and_what_happens_to_each_child() {
    let desk = Desk::new();
    let explain = |case: &str, flags: &str| desk.run(&format!("terrace explain fixtures/{case}/request.json {flags}"));
    explain("stack/new", "").says(0, "starts a run").says(0, "create Job stack-");
    explain("release/switch", "").says(0, "rolls out its target").says(0, "spec.template.spec.containers[0].image");
    explain("release/job-let-go", "").says(0, "(spec.suspend)").says(0, "It is RunningHook: ");
    explain("release/customize", "").says(0, "secrets: db-outputs, tls");
    let removal = explain("environment/entry-removed", "-o json").json();
    assert_eq!(
        (&removal["decision"], &removal["deleted"]),
        (&json!("Keep"), &json!([{"kind": "Stack", "name": "db"}]))
    );
    let settled = explain("release/captured-settled", "-o json").json();
    assert_eq!(["created", "updated", "deleted"].map(|field| &settled[field]), [&json!([]); 3]);
    assert!(!settled["kept"].as_array().unwrap().is_empty());
    desk.write("file", "{}").run("terrace explain file").says(1, "file: missing field `parent`");
}

#[test]
fn a_repositorys_children_are_explained_by_their_folders_and_pull_requests() {
    let desk = Desk::new();
    let explain = |case: &str| desk.run(&format!("terrace explain fixtures/repository/{case}/request.json"));
    explain("watching").says(0, "keeps its watcher");
    explain("folder-found").says(0, "create Stack envs-my-db (for folder envs/My_DB)");
    explain("pull-opened").says(0, "create Proposal pr-1-envs-db-").says(0, "(for pull request 1)");
    explain("pull-planned").says(0, "keep   Proposal pr-1-envs-db-");
    explain("pull-closed").says(0, "delete Proposal pr-1-envs-db-");
}

#[test]
fn a_request_may_be_yaml() {
    let desk = Desk::new();
    let request: Value = serde_json::from_str(&desk.read("fixtures/release/switch/request.json")).unwrap();
    desk.write("file", serde_saphyr::to_string(&request).unwrap());
    let answer = desk.run("terrace sync file --now 2026-01-01T00:00:00Z").json();
    assert_eq!(answer, serde_json::from_str::<Value>(&desk.read("fixtures/release/switch/response.json")).unwrap());
}

#[test]
fn golden_files_are_run_compared_and_renewed() {
    let desk = Desk::new();
    desk.run("terrace test fixtures").says(0, " 0 failed");
    desk.run("terrace test examples").says(1, "there is no request.json");

    let (request, response) =
        (desk.read("fixtures/stack/new/request.json"), desk.read("fixtures/stack/new/response.json"));
    desk.write("mine/a/request.json", &request).run("terrace test mine").says(1, "cannot read mine/a/response.json");
    desk.write("mine/a/response.json", format!("\u{feff}{}", response.replace('\n', "\r\n")))
        .run("terrace test mine")
        .says(0, "1 passed");
    desk.write("mine/a/response.json", response.replacen("Running", "Walking", 1));
    desk.run("terrace test mine").says(1, "mine/a differs").says(1, "-        \"reason\": \"Walking\"");
    desk.write("mine/b/request.json", "{").run("terrace test mine --update").says(1, "0 passed, 1 updated, 1 failed");
    assert_eq!(desk.read("mine/a/response.json"), response);
    desk.write("mine/a/now", "2027-01-01T00:00:00Z\r\n").run("terrace test mine/a").says(1, "2027-01-01");
    desk.write("mine/a/now", "soon").run("terrace test mine/a").says(1, "mine/a/now: expected a time");
}

#[test]
fn sync_takes_a_request_without_children_for_customize() {
    let desk = Desk::new();
    let expected: Value = serde_json::from_str(&desk.read("fixtures/stack/customize/response.json")).unwrap();
    assert_eq!(desk.run("terrace sync fixtures/stack/customize/request.json").json(), expected);
    assert!(desk.run("terrace sync fixtures/stack/customize/request.json --route sync").json()["status"].is_object());
}
