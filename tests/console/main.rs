//! The console without a cluster: who may reach it, and its replay in a real browser. `tests/e2e/console` has the rest.

#![allow(clippy::unwrap_used, clippy::panic)]

#[allow(dead_code, reason = "the end-to-end tests use the rest")]
mod browser;
mod graph;
mod guard;
#[path = "../packaging/programs.rs"]
#[allow(dead_code, reason = "the tests of packaging use the rest")]
mod programs;
mod replay;
mod troubles;
mod ui;

use std::{fs, net::TcpListener};

use serde_json::json;
use tempfile::TempDir;

use self::{browser::Browser, programs::Program, ui::Ui};

const TERRACE: &str = env!("CARGO_BIN_EXE_terrace");
const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures");

/// There is none, and the test is skipped, if Chromium cannot be installed.
fn browser_at(ui: &Ui) -> Option<Browser> {
    Some(Browser::open(Program::browser()?.0.to_str().unwrap(), ui))
}

/// A console whose cluster takes connections, and never answers.
fn ui_of_a_silent_cluster() -> (Ui, TcpListener) {
    let (silent, folder) = (TcpListener::bind("127.0.0.1:0").unwrap(), TempDir::new().unwrap());
    let config = json!({
        "clusters": [{"name": "silent", "cluster": {"server": format!("http://{}", silent.local_addr().unwrap())}}],
        "contexts": [{"name": "silent", "context": {"cluster": "silent"}}],
        "current-context": "silent",
    });
    let file = folder.path().join("config");
    fs::write(&file, config.to_string()).unwrap();
    (Ui::start(TERRACE, &["--kubeconfig", file.to_str().unwrap()]), silent)
}
