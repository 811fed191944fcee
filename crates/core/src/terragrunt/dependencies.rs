//! Finds the units that a Terragrunt unit depends on, from its files alone.

use std::collections::{BTreeMap, BTreeSet};

/// One commit of a repository. Paths begin at its top.
pub struct Files<'a> {
    /// Every file.
    pub paths: &'a BTreeSet<String>,
    /// The text of each file for which [`may_read`] holds.
    pub texts: &'a BTreeMap<String, String>,
}

pub fn may_read(path: &str) -> bool {
    let _ = path;
    false
}

/// The folders that the unit in `folder` depends on, sorted. The top is `.`, and a folder that is no unit has none.
pub fn of(folder: &str, files: &Files) -> Result<Vec<String>, String> {
    let _ = (folder, files.paths, files.texts);
    Ok(Vec::new())
}
