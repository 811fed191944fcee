//! Replays `fixtures/<kind>/<case>/request.json` against its `response.json`. `UPDATE=1 cargo test` renews them.

#![allow(clippy::unwrap_used, clippy::panic)]

use std::{
    fs,
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use serde_json::{Map, Value, json};
use similar::TextDiff;
use terrace::{
    hook::{self, Route},
    settings::Settings,
};

const DEFAULT_NOW: &str = "2026-01-01T00:00:00Z";

struct Case {
    folder: PathBuf,
    request: Value,
    now: String,
}

fn folders(parent: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(parent).unwrap().map(|entry| entry.unwrap().path());
    let mut all: Vec<PathBuf> = entries.filter(|path| path.is_dir()).collect();
    all.sort();
    all
}

fn cases() -> Vec<Case> {
    let kinds = folders(&Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures"));
    let read = |folder: PathBuf| Case {
        request: serde_json::from_slice(&fs::read(folder.join("request.json")).unwrap()).unwrap(),
        now: fs::read_to_string(folder.join("now")).map_or(DEFAULT_NOW.into(), |now| now.trim().into()),
        folder,
    };
    let cases: Vec<Case> = kinds.iter().flat_map(|kind| folders(kind)).map(read).collect();
    assert!(!cases.is_empty());
    cases
}

impl Case {
    fn route(&self) -> (Route, &'static str) {
        if self.request.get("children").is_none() {
            (Route::Customize, "customize")
        } else if self.request["finalizing"] == true {
            (Route::Finalize, "finalize")
        } else {
            (Route::Sync, "sync")
        }
    }

    fn answer(&self, request: &Value) -> String {
        let (body, now) = (request.to_string(), self.now.parse().unwrap());
        let answer = hook::answer(self.route().0, body.as_bytes(), &Settings::default(), now);
        answer.unwrap_or_else(|refusal| panic!("{}: {refusal}", self.folder.display())).body
    }

    /// Fails unless `found` is the case's own answer, byte for byte.
    fn assert_answered(&self, found: &str) {
        let expected = self.answer(&self.request);
        assert!(found == expected, "{}", self.diff(&pretty(&expected), &pretty(found)));
    }

    fn diff(&self, expected: &str, found: &str) -> String {
        format!("{}\n{}", self.folder.display(), TextDiff::from_lines(expected, found).unified_diff())
    }
}

fn pretty(body: &str) -> String {
    format!("{:#}\n", serde_json::from_str::<Value>(body).unwrap_or_else(|_| panic!("not JSON: {body}")))
}

#[test]
fn every_request_gets_its_response() {
    let mut differences = Vec::new();
    for case in cases() {
        let (file, found) = (case.folder.join("response.json"), pretty(&case.answer(&case.request)));
        let expected = fs::read_to_string(&file).unwrap_or_default();
        if expected == found {
            continue;
        }
        if std::env::var("UPDATE").is_ok_and(|update| update == "1") {
            fs::write(file, found).unwrap();
        } else {
            differences.push(case.diff(&expected, &found));
        }
    }
    assert!(differences.is_empty(), "{}\nIf these are right, run UPDATE=1 cargo test", differences.join("\n"));
}

/// The binary with its default settings, whatever the caller has exported.
fn terrace() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_terrace"));
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"TERRACE_")) {
        command.env_remove(name);
    }
    command
}

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn the_server_gives_the_same_bytes() {
    let mut server =
        Server(terrace().args(["serve", "--listen", "127.0.0.1:0"]).stderr(Stdio::piped()).spawn().unwrap());
    let mut log = BufReader::new(server.0.stderr.take().unwrap());
    let address = (&mut log)
        .lines()
        .find_map(|line| serde_json::from_str::<Value>(&line.unwrap()).ok()?["address"].as_str().map(String::from));
    let address = address.expect("the server logs its address");
    // A full pipe would stop the server.
    std::thread::spawn(move || io::copy(&mut log, &mut io::sink()));
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    for case in cases() {
        let request = agent.post(format!("http://{address}/{}", case.route().1)).query("now", &case.now);
        let body = fs::read(case.folder.join("request.json")).unwrap();
        let mut response = request.content_type("application/json").send(&body[..]).unwrap();
        case.assert_answered(response.body_mut().read_to_string().unwrap().trim_end());
    }
}

#[test]
fn the_sync_command_gives_the_same_bytes() {
    for case in cases() {
        let mut command = terrace();
        command.arg("sync").arg(case.folder.join("request.json")).args(["--now", &case.now]);
        if case.route().0 == Route::Customize {
            command.args(["--route", "customize"]);
        }
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        case.assert_answered(String::from_utf8(output.stdout).unwrap().trim_end());
    }
}

#[test]
fn a_status_that_comes_back_changes_nothing() {
    for case in cases() {
        let mut request = case.request.clone();
        let response: Value = serde_json::from_str(&case.answer(&request)).unwrap();
        if let Some(status) = response.get("status") {
            let released = request["parent"]["status"].get("released").cloned();
            request["parent"]["status"] = status.clone();
            // This one field is meant to: an Environment deletes a child once it has come back.
            if let Some(status) = request["parent"]["status"].as_object_mut() {
                status.remove("released");
                status.extend(released.map(|released| ("released".into(), released)));
            }
            case.assert_answered(&case.answer(&request));
        }
    }
}

/// Each kind's objects in a request, by key.
fn groups(request: &mut Value) -> impl Iterator<Item = &mut Map<String, Value>> {
    let sections =
        request.as_object_mut().unwrap().iter_mut().filter(|(key, _)| *key == "children" || *key == "related");
    sections.flat_map(|(_, kinds)| kinds.as_object_mut().unwrap().values_mut()).filter_map(Value::as_object_mut)
}

#[test]
fn the_keys_of_hook_version_1_change_nothing() {
    for case in cases() {
        let mut request = case.request.clone();
        for group in groups(&mut request) {
            let by_name = |(key, object): (String, Value)| (key.rsplit('/').next().unwrap().into(), object);
            *group = std::mem::take(group).into_iter().map(by_name).collect();
        }
        case.assert_answered(&case.answer(&request));
    }
}

#[test]
fn unknown_fields_change_nothing() {
    let extend = |object: &mut Value| {
        for pointer in ["", "/metadata", "/spec", "/status", "/status/conditions/0"] {
            if let Some(Value::Object(fields)) = object.pointer_mut(pointer) {
                fields.insert("fromALaterRelease".into(), json!({"nested": [1, null]}));
            }
        }
    };
    for case in cases() {
        let mut request = case.request.clone();
        groups(&mut request).flat_map(Map::values_mut).for_each(extend);
        extend(&mut request["parent"]);
        extend(&mut request);
        case.assert_answered(&case.answer(&request));
    }
}
