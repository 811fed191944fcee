//! `terrace serve --capture`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{NOW, PLANTED, Server, failure, request, request_of_size, terrace};

fn captures(folder: &Path) -> Vec<PathBuf> {
    let files = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    files.filter(|file| file.file_name() == "captured").map(|file| file.path().parent().unwrap().into()).collect()
}

fn named(name: &str) -> String {
    let mut request = request();
    request["parent"]["metadata"]["name"] = name.into();
    request.to_string()
}

#[test]
fn every_golden_request_is_captured_without_secrets_and_replays_to_the_same_answer() {
    let folder = TempDir::new().unwrap();
    let server = Server::start(&["--capture", folder.path().to_str().unwrap()]);
    let fixtures =
        walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures")).into_iter().map(Result::unwrap);
    let mut planted = 0;
    for file in fixtures.filter(|file| file.file_name() == "request.json") {
        let mut request: Value = serde_json::from_slice(&fs::read(file.path()).unwrap()).unwrap();
        for secret in request
            .pointer_mut("/related/Secret.v1")
            .and_then(Value::as_object_mut)
            .into_iter()
            .flatten()
            .map(|it| it.1)
        {
            secret["data"]["planted"] = PLANTED.into();
            secret["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"] = PLANTED.into();
            secret["metadata"]["annotations"]["kapp.k14s.io/original"] = PLANTED.into();
            planted += 1;
        }
        let route = if request.get("children").is_some() { "sync" } else { "customize" };
        let now = fs::read_to_string(file.path().with_file_name("now")).unwrap_or(NOW.into());
        let (path, before) = (format!("/{route}?now={}", now.trim()), captures(folder.path()));
        let answer = server.post(&path, request.to_string()).json(200);
        for capture in captures(folder.path()).into_iter().filter(|capture| !before.contains(capture)) {
            let [saved, response] =
                ["request.json", "response.json"].map(|name| fs::read_to_string(capture.join(name)).unwrap());
            assert!(!saved.contains(PLANTED), "{}", file.path().display());
            assert_eq!(serde_json::from_str::<Value>(&response).unwrap(), answer);
        }
    }
    assert!(planted > 10 && captures(folder.path()).len() > 100);
    assert!(terrace().arg("test").arg(folder.path()).output().unwrap().status.success());
}

#[test]
fn repeats_are_dropped_and_the_oldest_make_room_across_a_restart() {
    let folder = TempDir::new().unwrap();
    let start = || Server::start(&["--capture", folder.path().to_str().unwrap(), "--capture-limit", "30kB"]);
    let mine = folder.path().join("stack/mine/request.json");
    fs::create_dir_all(mine.parent().unwrap()).unwrap();
    fs::write(&mine, "{}").unwrap();

    let mut again: Value = serde_json::from_str(&named("first")).unwrap();
    again["parent"]["status"] = start().post("/sync", named("first")).json(200)["status"].clone();
    again["parent"]["metadata"]["resourceVersion"] = json!("77");
    let server = start();
    server.post("/sync", again.to_string()).json(200);
    server.post("/sync", "{").json(400);
    let first = captures(folder.path());
    assert_eq!(first.len(), 1);

    for index in 0..10 {
        server.post("/finalize", named(&format!("later-{index}"))).json(200);
        server.post("/sync", named(&format!("later-{index}"))).json(200);
    }
    let files = captures(folder.path()).into_iter().flat_map(|capture| fs::read_dir(capture).unwrap());
    let bytes: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
    assert!((15_000..=30_000).contains(&bytes) && !first[0].exists() && mine.exists(), "{bytes}");
}

#[test]
fn a_folder_that_cannot_be_written_is_refused_at_the_start_and_harmless_later() {
    assert!(
        failure(Server::command().args(["--capture", "/dev/null/a"])).contains("cannot write captures to /dev/null/a")
    );
    let folder = TempDir::new().unwrap();
    let mut server = Server::start(&["--capture", folder.path().to_str().unwrap()]);
    fs::write(folder.path().join("stack"), "").unwrap();
    server.post("/sync", named("a")).json(200);
    server.await_log("not captured");
}

#[test]
fn a_request_above_8_mib_is_answered_and_not_captured() {
    let folder = TempDir::new().unwrap();
    let mut server = Server::start(&["--capture", folder.path().to_str().unwrap()]);
    server.post("/sync", request_of_size((8 << 20) + 1)).json(200);
    server.await_log("not captured");
    assert_eq!(captures(folder.path()).len(), 0);
    server.post("/sync", request_of_size(8 << 20)).json(200);
    assert_eq!(captures(folder.path()).len(), 1);
}

#[test]
fn a_secret_among_a_releases_resources_is_blanked_also_within_an_environment() {
    let folder = TempDir::new().unwrap();
    let server = Server::start(&["--capture", folder.path().to_str().unwrap()]);
    let parent = |kind: &str, spec: Value| {
        let copy = json!({"kubectl.kubernetes.io/last-applied-configuration": spec.to_string()});
        let mut metadata = json!({"name": "shop", "uid": kind, "annotations": copy});
        if kind == "Release" {
            metadata["namespace"] = "shop".into();
        }
        json!({"apiVersion": "terrace.dev/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec})
    };
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"password": PLANTED}});
    let release = parent("Release", json!({"image": "shop:1", "runner": {}, "resources": [secret]}));
    let environment = parent("Environment", json!({"resources": [{"spec": release["spec"]}]}));
    for (parent, children) in [(&release, json!({})), (&environment, json!({"Release": {"shop": release}}))] {
        server.post("/sync", json!({"parent": parent, "children": children}).to_string()).json(200);
    }
    let saved = captures(folder.path()).into_iter().map(|it| fs::read_to_string(it.join("request.json")).unwrap());
    let verdicts: Vec<_> = saved.map(|text| (text.contains(r#""password": """#), text.contains(PLANTED))).collect();
    assert_eq!(verdicts, [(true, false); 2]);
}
