//! Says which entry of `spec.stacks` a folder belongs to. The server and the watcher both use it.

use globset::{Glob, GlobBuilder, GlobSet};

use crate::{
    api::{
        names,
        repository::{Index, StackSet},
    },
    inputs::indexes::folder_name,
};

/// The entries that follow one ref.
pub struct Selection<'a> {
    entries: Vec<(&'a StackSet, Patterns, Patterns)>,
}

struct Patterns {
    below_top: GlobSet,
    /// A wildcard would match `.` too, where a repository seldom has a root module.
    has_top: bool,
}

pub(super) fn glob(pattern: &str) -> Result<Glob, globset::Error> {
    GlobBuilder::new(&folder_name(pattern)).literal_separator(true).build()
}

impl Patterns {
    fn new(patterns: &[String]) -> Self {
        Self {
            below_top: GlobSet::new(patterns.iter().filter_map(|pattern| glob(pattern).ok())).unwrap_or_default(),
            has_top: patterns.iter().any(|pattern| folder_name(pattern) == "."),
        }
    }

    fn has(&self, folder: &str) -> bool {
        if folder == "." { self.has_top } else { self.below_top.is_match(folder) }
    }
}

impl<'a> Selection<'a> {
    /// `name` is the ref's, as `index` has it.
    pub fn of(sets: &'a [StackSet], index: &Index, name: &str) -> Self {
        let own = sets.iter().filter(|set| index.name_of(&set.reference) == name);
        Self { entries: own.map(|set| (set, Patterns::new(&set.folders), Patterns::new(&set.exclude))).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn set_of(&self, folder: &str) -> Option<&'a StackSet> {
        let matching = self.entries.iter().find(|(_, wanted, left_out)| wanted.has(folder) && !left_out.has(folder));
        matching.map(|(set, ..)| *set)
    }

    /// Tells a listing that was made by these patterns from one that was not.
    pub fn digest(&self) -> String {
        if self.is_empty() {
            return String::new();
        }
        names::digest(
            self.entries.iter().map(|(set, ..)| serde_json::json!([set.folders, set.exclude]).to_string()),
            16,
        )
    }
}
