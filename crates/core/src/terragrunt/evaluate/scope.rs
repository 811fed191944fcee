//! Keeps track of the files that bear on one unit, and of the work that is left.

use std::{collections::BTreeMap, sync::Arc};

use relative_path::RelativePath;

use super::{
    file::{File, Shelf, Tree},
    value::{Fault, Outcome, Value},
};
use crate::terragrunt::choice::UNIT_FILES;

/// The most work for one unit, in values that are made or copied.
const BUDGET: usize = 100_000;

/// A file, as it is seen from the file that includes or reads it. Its paths are absolute.
pub(crate) struct Scope {
    pub file: Arc<File>,
    pub path: String,
    /// What `get_terragrunt_dir()` gives, which for an included file is the folder of the one that includes it.
    pub folder: String,
    pub(super) is_included: bool,
    /// Those that have been evaluated.
    pub(super) locals: BTreeMap<String, Outcome>,
    pub(super) includes: Option<Arc<[Include]>>,
}

pub(crate) struct Include {
    pub label: String,
    pub scope: usize,
    pub merge: Merge,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Merge {
    None,
    Shallow,
    Deep,
}

pub(crate) struct Evaluation<'a> {
    pub(super) tree: &'a dyn Tree,
    shelf: &'a mut Shelf,
    /// The absolute path of the tree's top.
    pub(super) top: &'a str,
    /// What `get_repo_root()` gives.
    pub repository: String,
    /// The first is that of the unit's own file.
    pub scopes: Vec<Scope>,
    /// The number of each scope, by its path and folder, and by whether it is included.
    numbers: BTreeMap<(String, String, bool), usize>,
    /// Every absolute path that was looked for, whether or not it was there.
    pub sought: Vec<String>,
    /// The variables of the `for` expressions around the current one, each with its scope.
    pub(super) bound: Vec<(usize, String, Value)>,
    pub(super) depth: usize,
    spent: usize,
}

impl<'a> Evaluation<'a> {
    /// Begins with the unit in `folder`, if it has one. `top` is the absolute path at which `tree` is taken to lie.
    pub(crate) fn of(folder: &str, tree: &'a dyn Tree, shelf: &'a mut Shelf, top: &'a str) -> Outcome<Option<Self>> {
        // Terragrunt prefers the JSON file.
        let mut files = UNIT_FILES.map(|name| RelativePath::new(folder).join_normalized(name));
        files.sort_by_key(|file| file.extension() != Some("json"));
        let Some(file) = files.iter().find(|file| tree.has(file.as_str())) else { return Ok(None) };
        let mut evaluation = Self {
            tree,
            shelf,
            top,
            repository: top.into(),
            scopes: Vec::new(),
            numbers: BTreeMap::new(),
            sought: Vec::new(),
            bound: Vec::new(),
            depth: 0,
            spent: 0,
        };
        evaluation.open(&format!("{top}/{file}"), None)?;
        Ok(Some(evaluation))
    }

    /// An absolute `path` from the top of the tree, if it is in the tree.
    pub(crate) fn inside<'p>(&self, path: &'p str) -> Option<&'p str> {
        let rest = path.strip_prefix(self.top)?;
        if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }

    /// What a message calls the file of a scope.
    pub(crate) fn name(&self, scope: usize) -> &str {
        self.inside(&self.scopes[scope].path).unwrap_or_default()
    }

    pub(super) fn exists(&mut self, path: &str) -> Outcome<bool> {
        self.spend(1 + path.len() / 8)?;
        self.sought.push(path.into());
        match self.inside(path) {
            Some(inner) => Ok(inner.is_empty() || self.tree.has(inner)),
            None => Err(Fault::unknown("names a file outside the repository")),
        }
    }

    /// `path` from the top of the tree, if there is such a file.
    pub(super) fn existing<'p>(&mut self, path: &'p str) -> Outcome<&'p str> {
        let inner = self.inside(path).unwrap_or_default();
        if self.exists(path)? { Ok(inner) } else { Err(Fault::certain(format!("names {inner}, which does not exist"))) }
    }

    pub(super) fn spend(&mut self, work: usize) -> Outcome<()> {
        self.spent = self.spent.saturating_add(work);
        if self.is_spent() { Err(Fault::unknown("takes too much work to evaluate")) } else { Ok(()) }
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.spent > BUDGET
    }

    /// The number of the scope for the file at `path`, which `includer` includes or else is read on its own.
    pub(super) fn open(&mut self, path: &str, includer: Option<usize>) -> Outcome<usize> {
        let own_folder = path.rsplit_once('/').unwrap_or_default().0;
        let folder = includer.map_or(own_folder, |scope| &self.scopes[scope].folder).to_owned();
        let inner = self.existing(path)?;
        let (file, is_included) = (self.shelf.get(self.tree, inner)?, includer.is_some());
        let number = *self.numbers.entry((path.into(), folder.clone(), is_included)).or_insert(self.scopes.len());
        if number == self.scopes.len() {
            let (path, locals) = (path.into(), BTreeMap::new());
            self.scopes.push(Scope { file, path, folder, is_included, locals, includes: None });
        }
        Ok(number)
    }
}
