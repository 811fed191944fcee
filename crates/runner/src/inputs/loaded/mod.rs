//! Lists the folders and files among the sources that a run loads or may read.
//!
//! A push that touches none of them starts no run, so the list errs towards yes. No digest depends on it.

mod places;
mod spelt;
#[cfg(test)]
mod tests;

use std::{
    borrow::Cow,
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use terrace_core::{
    api::stack::StackSpec,
    terragrunt::{
        reads::{self, Tree},
        repository,
    },
    text::paths,
};

use self::{
    places::Places,
    spelt::{Origin, paths_in},
};
use super::reach;
use crate::{engine::module::Module, pod::tree};

const MOST_ENTRIES: usize = 100;

/// A working directory in which `init` has finished.
pub(super) struct Directory<'a> {
    /// The top of the sources.
    pub top: &'a Path,
    /// The Stack's folder, as the spec names it.
    pub path: &'a str,
    /// The engine's folder.
    pub folder: &'a Path,
    /// The files with variables or a backend's settings, as they are named.
    pub files: Vec<&'a str>,
    pub unit: Option<UnitSigns<'a>>,
}

/// What Terragrunt has shown of where a unit's files come from.
pub(super) struct UnitSigns<'a> {
    /// The unit's `terraform.source`, which may be empty. Nothing if the module may come from elsewhere.
    pub source: Option<&'a str>,
    /// The folder in Terragrunt's cache that holds the whole source.
    pub copy: PathBuf,
    /// The values of the inputs.
    pub values: &'a [String],
}

/// Sorted paths from the top of the sources. If they cannot be worked out, the list stands for everything.
pub(super) fn of(directory: &Directory, spec: &StackSpec) -> Vec<String> {
    paths::covering(search(directory, spec).unwrap_or_else(|| vec![String::new()]), MOST_ENTRIES)
}

fn search(directory: &Directory, spec: &StackSpec) -> Option<Vec<String>> {
    let Directory { top, path, folder, .. } = *directory;
    let own = tree::resolve(top, &top.join(path))?;
    let mut found = vec![top.join(path)];
    let mut commands: Vec<String> = spec.policy.checks.iter().flat_map(|check| check.command.clone()).collect();
    let mut values = reach::strings_of_variables(folder);
    let mut copy = None;
    if let Some(unit) = &directory.unit {
        let repository = repository::root(&spec.sources, path);
        let reads = reads::of(own.strip_prefix(top).ok()?.to_str()?, &Disk(top), top.to_str()?, repository.to_str()?)?;
        found.extend(reads.paths.into_iter().map(PathBuf::from));
        commands.extend(reads.words);
        values.extend(unit.values.iter().cloned());
        copy = local_source(&own, unit.source?).map(|source| (unit.copy.clone(), source));
    }
    for module in modules(top, folder, spec) {
        // A call's `source` begins at the module that makes it, and would name a neighbour if it began at the root.
        let calls = Module::read(&module, spec.engine.name).ok()?.calls;
        found.extend(calls.iter().filter(|source| is_local(source)).map(|source| module.join(source)));
        for text in reach::strings_of_module(&module, spec.engine.name).difference(&calls) {
            found.extend(paths_in(text, Origin::Module(&module), folder));
        }
        found.push(module);
    }
    found.extend(values.iter().flat_map(|text| paths_in(text, Origin::Value, folder)));
    found.extend(commands.iter().flat_map(|word| paths_in(word, Origin::Command, folder)));
    found.extend(commands.iter().chain(&spec.runner.prepare).flat_map(|word| paths_in(word, Origin::Command, &own)));
    for name in &directory.files {
        let candidates = [own.join(name), folder.join(name), top.join(name)];
        found.extend(candidates.into_iter().filter(|path| path.is_file()));
    }
    let mut places = Places::new(top, copy);
    found.into_iter().collect::<BTreeSet<_>>().iter().for_each(|path| places.add(path));
    places.finish().ok()
}

fn is_local(source: &str) -> bool {
    source.starts_with("./") || source.starts_with("../") || source.starts_with('/')
}

/// The root module in `folder`, and each one that it calls.
fn modules(top: &Path, folder: &Path, spec: &StackSpec) -> BTreeSet<PathBuf> {
    let mut waiting = reach::installed_modules(folder);
    waiting.push(folder.into());
    let mut modules = BTreeSet::new();
    while let Some(next) = waiting.pop() {
        if let Some(module) = tree::resolve(top, &next).filter(|module| modules.insert(module.clone())) {
            let calls = Module::read(&module, spec.engine.name).unwrap_or_default().calls;
            waiting.extend(calls.iter().filter(|source| is_local(source)).map(|source| module.join(source)));
        }
    }
    modules
}

/// The folder that Terragrunt copies for the unit in `own`, which is the part of a local `source` before `//`.
fn local_source(own: &Path, source: &str) -> Option<PathBuf> {
    let source = source.trim_start_matches("file::").trim_start_matches("file://");
    let source = source.split_once('?').map_or(source, |(path, _)| path);
    Some(own.join(source.split_once("//").map_or(source, |(whole, _)| whole))).filter(|folder| folder.is_dir())
}

/// The sources, by their top.
struct Disk<'a>(&'a Path);

impl Tree for Disk<'_> {
    fn has(&self, path: &str) -> bool {
        self.0.join(path).exists()
    }

    fn text(&self, path: &str) -> Option<Cow<'_, str>> {
        let bytes = fs::read(tree::resolve(self.0, &self.0.join(path))?).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned().into())
    }
}
