//! Installs what a test needs, or skips the test loudly.

use std::{
    io::{Write, stderr},
    path::{Path, PathBuf},
    process::Command,
};

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

pub fn skip(what: &str, cause: &str) {
    // Unlike `eprintln!`, this is shown for a test that passes.
    stderr().write_all(format!("\n******** SKIPPED {what}: {} ********\n", cause.trim()).as_bytes()).unwrap();
}

/// What the script prints. If it fails, `what` is skipped, or fails if `NO_SKIPS` is set.
pub fn install(what: &str, script: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(project(script)).args(arguments).current_dir(project("")).output().unwrap();
    if output.status.success() {
        return Some(String::from_utf8(output.stdout).unwrap().trim().into());
    }
    let cause = String::from_utf8_lossy(&output.stderr);
    let may_skip = std::env::var_os("NO_SKIPS").is_none_or(|value| value.is_empty());
    assert!(may_skip, "NO_SKIPS is set, and {what} cannot run: {cause}");
    skip(what, &cause);
    None
}
