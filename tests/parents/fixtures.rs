//! Ties each folder of `fixtures/<kind>` to a moment of a story.
//!
//! A stored request is never renewed, since it stands for what users have stored. So it differs from its story's in
//! names, UIDs and times, and the two are compared by what the hook makes of them.

use std::{
    fs,
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use serde_json::{Value, json};
use terrace::{
    hook::{self, Route},
    settings::Settings,
};
use walkdir::WalkDir;

use crate::world::{World, text};

/// The time of a fixture that has no file `now`.
const DEFAULT_NOW: &str = "2026-01-01T00:00:00Z";

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The route that a request takes, what the hook decides, and the reason that it gives the condition `Ready`.
fn gist(request: &Value, now: Timestamp) -> (Route, &'static str, &'static str) {
    let route = if request.get("children").is_none() {
        Route::Customize
    } else if request["finalizing"] == true {
        Route::Finalize
    } else {
        Route::Sync
    };
    let answer = hook::answer(route, request.to_string().as_bytes(), &Settings::default(), now).unwrap();
    (route, answer.decision, answer.reason)
}

impl World {
    /// Says that the next request is the moment that the fixture `case` stands for, and fails if it is not.
    ///
    /// With `UPDATE=1`, it writes a fixture that is missing. One with `customize` in its name is for that route.
    #[track_caller]
    pub fn golden(&mut self, case: &str) -> &mut Self {
        let name = format!("fixtures/{}/{case}", text(&self.parent["kind"]).to_lowercase());
        let folder = in_repository(&name);
        let request = if case.contains("customize") { json!({"parent": self.parent}) } else { self.request() };
        if !folder.exists() {
            assert!(
                std::env::var("UPDATE").is_ok_and(|update| update == "1"),
                "{name} does not exist. To write its request, run `UPDATE=1 cargo test --test parents`. Then write its \
                 response with `UPDATE=1 cargo test --test golden`, and read both."
            );
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join("request.json"), format!("{request:#}\n")).unwrap();
            if self.now.to_string() != DEFAULT_NOW {
                fs::write(folder.join("now"), format!("{}\n", self.now)).unwrap();
            }
        }
        let stored = serde_json::from_slice(&fs::read(folder.join("request.json")).unwrap()).unwrap();
        let stored_at = fs::read_to_string(folder.join("now")).unwrap_or_else(|_| DEFAULT_NOW.into());
        let (here, there) = (gist(&request, self.now), gist(&stored, stored_at.trim().parse().unwrap()));
        assert!(
            here == there,
            "This is not the moment of {name}. The route, the decision and the Ready reason are {here:?} in the story, \
             and {there:?} for the stored request. Move the call, or give this moment a name of its own."
        );
        self
    }
}

/// The code of one kind's stories, without its comments.
fn stories_of(kind: &str) -> String {
    let entries = WalkDir::new(in_repository("tests/parents").join(kind)).into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| entry.path().extension().is_some_and(|extension| extension == "rs"));
    let code: String = files.map(|file| fs::read_to_string(file.path()).unwrap()).collect();
    code.lines().map(str::trim).filter(|line| !line.starts_with("//")).collect()
}

/// It reads the stories' code, since one test cannot see what others have run. So a name must be written out in its call.
#[test]
fn every_fixture_that_was_not_captured_is_a_moment_of_a_story() {
    let mut unnamed = Vec::new();
    for kind in ["stack", "proposal", "release", "environment", "repository"] {
        let stories = stories_of(kind);
        for entry in fs::read_dir(in_repository("fixtures").join(kind)).unwrap().map(Result::unwrap) {
            let case = entry.file_name().into_string().unwrap();
            let is_named = stories.contains(&format!(".golden(\"{case}\")"));
            if entry.path().is_dir() && !case.starts_with("captured-") && !is_named {
                unnamed.push(format!("fixtures/{kind}/{case}"));
            }
        }
    }
    assert!(
        unnamed.is_empty(),
        "No story names {unnamed:#?}. Call `.golden(\"<case>\")` at that moment of a story in tests/parents/<kind>."
    );
}
