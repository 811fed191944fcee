//! What the tests share.

mod client;
mod server;

use std::{env, fs, path::Path, process::Command, time::Duration};

use serde_json::{Value, json};

pub use self::{
    client::{Client, Reply},
    server::Server,
};

pub const NOW: &str = "2026-01-01T00:00:00Z";

/// Stands for a secret. It must never come back in a refusal, a log or a metric.
pub const PLANTED: &str = "hunter2";

/// Only keeps a broken test from hanging.
const PATIENCE: Duration = Duration::from_mins(1);

/// The binary, unaffected by the caller's settings.
pub fn terrace() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_terrace"));
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("TERRACE_")) {
        command.env_remove(name);
    }
    command
}

/// The message of a command that must fail and print no result.
pub fn failure(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(!output.status.success() && output.stdout.is_empty(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

/// The first request for a new Stack.
pub fn request() -> Value {
    json!({
        "parent": {
            "apiVersion": "terrace.dev/v1alpha1",
            "kind": "Stack",
            "metadata": {"name": "database", "namespace": "shop", "uid": "1", "generation": 1},
            "spec": {"sources": [{"files": {"main.tf": "# café ☕"}}]},
        },
        "children": {},
        "related": {
            "ServiceAccount.v1": {"shop/terrace-runner": {
                "apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "terrace-runner", "namespace": "shop"},
            }},
            "Secret.v1": {"shop/passwords": {
                "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "passwords", "namespace": "shop"},
                "data": {"password": PLANTED},
            }},
        },
        "finalizing": false,
    })
}

pub fn request_with(pointer: &str, value: Value) -> String {
    let mut request = request();
    *request.pointer_mut(pointer).unwrap() = value;
    request.to_string()
}

/// The request, padded to exactly `bytes`.
pub fn request_of_size(bytes: usize) -> String {
    let text = request().to_string();
    let padding = " ".repeat(bytes - text.len());
    text + &padding
}

/// The request with `levels` of nesting in all, in a field that the hook skips.
pub fn request_of_depth(levels: usize) -> String {
    let nest = "[".repeat(levels - 1) + &"]".repeat(levels - 1);
    format!(r#"{{"controller": {nest}, {}"#, &request().to_string()[1..])
}

/// Replaces the files in `folder` as the kubelet does for a mounted Secret: all at once, by swapping one link.
pub fn mount(folder: &Path, files: &[(&str, &str)]) {
    use std::os::unix::fs::symlink;

    let version = tempfile::tempdir_in(folder).unwrap().keep();
    for (name, content) in files {
        fs::write(version.join(name), content).unwrap();
        if !folder.join(name).is_symlink() {
            symlink(Path::new("..data").join(name), folder.join(name)).unwrap();
        }
    }
    symlink(version, folder.join("..new")).unwrap();
    fs::rename(folder.join("..new"), folder.join("..data")).unwrap();
}
