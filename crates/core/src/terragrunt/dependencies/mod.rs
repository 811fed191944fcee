//! Finds the units that a Terragrunt unit depends on, from its files alone.
//!
//! Terragrunt could list them, but it would run the commands that the files name.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use relative_path::RelativePath;

use super::{
    choice::UNIT_FILES,
    evaluate::{Block, Evaluation, Fault, Merge, Outcome, Shelf, Tree, Value, folder_of, join},
};

/// Where the repository is taken to lie. No file can have this name, so a path that is made from it shows.
const TOP: &str = "/\0";

/// One commit of a repository. Paths begin at its top.
#[derive(Clone, Copy)]
pub struct Files<'a> {
    /// Every file.
    pub paths: &'a BTreeSet<String>,
    /// The text of each file for which [`may_read`] holds. One that is left out fails only the units that need it.
    pub texts: &'a BTreeMap<String, String>,
}

impl Files<'_> {
    fn below(&self, folder: &str) -> impl Iterator<Item = &str> {
        let start = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        self.paths.range(start.clone()..).map_while(move |path| path.strip_prefix(&start))
    }
}

impl Tree for Files<'_> {
    fn has(&self, path: &str) -> bool {
        self.paths.contains(path) || self.below(path).next().is_some()
    }

    fn text(&self, path: &str) -> Option<Cow<'_, str>> {
        self.texts.get(path).map(Cow::from)
    }
}

/// Whether a file is Terragrunt's, or has data that a unit may decode.
pub fn may_read(path: &str) -> bool {
    let is_ours = matches!(RelativePath::new(path).extension(), Some("hcl" | "json" | "yaml" | "yml"));
    is_ours && !path.ends_with(".terraform.lock.hcl") && !is_cached(path)
}

fn is_cached(path: &str) -> bool {
    path.split('/').any(|name| name == ".terragrunt-cache" || name == ".terraform")
}

/// The units of one commit. A file is parsed when it is first needed, and only once.
pub struct Units<'a> {
    files: Files<'a>,
    shelf: Shelf,
    /// The files that some unit includes.
    included: Option<BTreeSet<String>>,
}

impl<'a> Units<'a> {
    pub fn new(files: Files<'a>) -> Self {
        Self { files, shelf: Shelf::default(), included: None }
    }

    /// The folders that the unit in `folder` depends on, sorted. The top is `.`, and a folder that is no unit has none.
    ///
    /// An error is a clause that begins with the name of a file.
    pub fn dependencies(&mut self, folder: &str) -> Result<Vec<String>, String> {
        let unit = Evaluation::of(folder, &self.files, &mut self.shelf, TOP);
        let found = unit.and_then(|unit| unit.map_or(Ok(Vec::new()), |mut unit| folders(&mut unit, &self.files)));
        found.map_err(|fault| fault.clause())
    }

    /// Whether `folder` has a Terragrunt file that is meant to be run, and is not only there for others to include.
    ///
    /// One that cannot be read counts as a unit, so that its fault is reported.
    pub fn is_unit(&mut self, folder: &str) -> bool {
        let folder = RelativePath::new(folder).normalize().into_string();
        let (path, has_module) = match Evaluation::of(&folder, &self.files, &mut self.shelf, TOP) {
            Ok(Some(unit)) => {
                let file = &unit.scopes[0].file;
                let has_source = file.attribute("terraform", "source").is_some();
                (unit.name(0).to_owned(), has_source || !file.blocks("include").is_empty())
            }
            Ok(None) => return false,
            Err(fault) => (fault.file.unwrap_or_default(), true),
        };
        if is_cached(&path) || self.included().contains(&path) {
            return false;
        }
        // A root may also be read, or be included by a path that is not known. It has units below, and nothing to run.
        let is_configuration =
            |name: &str| [".tf", ".tofu", ".tf.json", ".tofu.json"].iter().any(|end| name.ends_with(end));
        has_module
            || self.files.below(&folder).any(|path| !path.contains('/') && is_configuration(path))
            || !self.files.below(&folder).any(|path| path.contains('/') && is_unit_file(path))
    }

    fn included(&mut self) -> &BTreeSet<String> {
        self.included.get_or_insert_with(|| {
            let mut included = BTreeSet::new();
            for path in self.files.paths.iter().filter(|path| is_unit_file(path)) {
                if let Ok(Some(mut unit)) = Evaluation::of(folder_of(path), &self.files, &mut self.shelf, TOP)
                    && let Ok(includes) = unit.includes(0)
                {
                    let names = includes.iter().map(|include| unit.name(include.scope));
                    included.extend(names.filter(|name| name != path).map(String::from));
                }
            }
            included
        })
    }
}

fn is_unit_file(path: &str) -> bool {
    RelativePath::new(path).file_name().is_some_and(|name| UNIT_FILES.contains(&name)) && !is_cached(path)
}

fn folders(unit: &mut Evaluation, files: &Files) -> Outcome<Vec<String>> {
    // The unit's own file wins over its includes, and a later include over an earlier one. That is what a run of the
    // unit uses, though `terragrunt find` also lists the dependencies that have lost.
    let mut layers = vec![(0, Merge::Shallow)];
    for include in unit.includes(0)?.iter().rev() {
        unit.includes(include.scope)?;
        if include.merge != Merge::None && !layers.contains(&(include.scope, include.merge)) {
            layers.push((include.scope, include.merge));
        }
    }
    let parsed: Vec<_> = layers.iter().map(|(scope, _)| unit.scopes[*scope].file.clone()).collect();
    let mut paths = Vec::new();
    let mut by_label: BTreeMap<&str, Vec<(usize, &Block)>> = BTreeMap::new();
    for ((scope, merge), file) in layers.into_iter().zip(&parsed) {
        for block in file.blocks("dependencies") {
            let texts = |list: &Value| list.list()?.iter().map(Value::text).collect::<Outcome<Vec<_>>>();
            paths.extend(unit.setting(scope, block, "paths", texts)?.into_iter().flatten().map(|path| (scope, path)));
        }
        for block in file.blocks("dependency") {
            let blocks = by_label.entry(&block.label).or_default();
            if blocks.is_empty() || merge == Merge::Deep {
                blocks.push((scope, block));
            }
        }
    }
    for blocks in by_label.values() {
        paths.extend(config_path(unit, blocks)?);
    }
    let mut folders = BTreeSet::new();
    for (scope, path) in paths {
        let path = join(&unit.scopes[0].folder, &path);
        let Some(path) = unit.inside(&path).filter(|path| !path.contains('\0')) else {
            return Err(Fault::unknown("has a dependency outside the repository").within(unit.name(scope)));
        };
        let folder = if files.paths.contains(path) { folder_of(path) } else { path };
        folders.insert(if folder.is_empty() { "." } else { folder }.to_owned());
    }
    Ok(folders.into_iter().collect())
}

/// The path of a dependency that is enabled, and the scope that gives it. Of its `blocks`, an earlier one wins.
fn config_path(unit: &mut Evaluation, blocks: &[(usize, &Block)]) -> Outcome<Option<(usize, String)>> {
    for (scope, block) in blocks {
        match unit.setting(*scope, block, "enabled", Value::flag)? {
            Some(false) => return Ok(None),
            Some(true) => break,
            None => {}
        }
    }
    for (scope, block) in blocks {
        if let Some(path) = unit.setting(*scope, block, "config_path", Value::text)?.filter(|path| !path.is_empty()) {
            return Ok(Some((*scope, path)));
        }
    }
    Err(Fault::unknown("has a dependency with no config_path").within(unit.name(blocks[0].0)))
}

#[cfg(test)]
mod tests;
