//! Operators' accidents: memory that is lost, left behind, put back, or restored from a backup.

mod lost;
mod replaced;
mod rescue;
mod restore;

use std::process::Command;

use crate::support::{manifests::*, *};

/// A Release whose hooks log. Its migration then runs `script`.
fn application(space: &Space, script: &str) -> Value {
    let hooks =
        json!({"preInstall": [logging_hook(space, "create")], "preUpgrade": [hook_that(space, "migrate", script)]});
    json!({"image": V1, "hooks": hooks, "resources": [deployment("web", idle())]})
}

const INSTALL: &str = "create Install >1.0.0";
const UPGRADE: &str = "migrate Upgrade 1.0.0>2.0.0";

/// Runs the first command in a status's message that has `verb`, as a person who agrees would. Returns what it printed.
#[track_caller]
fn do_as_told(status: &Status, verb: &str) -> String {
    let mut commands = status.message().split('`').skip(1).step_by(2);
    let command = commands.find(|it| it.contains(verb)).unwrap_or_else(|| panic!("no {verb} in {}", status.message()));
    try_run(Command::new("sh").args(["-c", &format!("{command} --yes")]), "").unwrap()
}

/// What `terrace` says when it refuses.
#[track_caller]
fn refusal(space: &Space, arguments: &[&str]) -> String {
    try_run(Command::new("terrace").args(["--namespace", &space.name]).args(arguments), "").unwrap_err()
}
