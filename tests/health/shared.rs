//! Other projects' test data, which is kept beside the repository.

use std::{
    fs,
    io::{Write, stderr},
    path::{Path, PathBuf},
};

pub fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/cases").join(name)
}

/// The rows of a table, without its header.
///
/// No registry has this data, so a missing table skips the test even if `NO_SKIPS` is set.
pub fn table(name: &str) -> Option<Vec<Vec<String>>> {
    if !path(name).exists() {
        // Unlike `eprintln!`, this is shown for a test that passes.
        let notice = format!("\n******** A test was SKIPPED: ../shared/cases/{name} is missing ********\n");
        stderr().write_all(notice.as_bytes()).unwrap();
        return None;
    }
    let text = fs::read_to_string(path(name)).unwrap();
    let rows: Vec<_> = text.lines().skip(1).map(|line| line.split('\t').map(String::from).collect()).collect();
    assert!(!rows.is_empty(), "{name} has no rows");
    Some(rows)
}
