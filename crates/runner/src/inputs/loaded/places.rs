//! Collects places among the sources, with every link on the way to them and every link in them.

use std::{
    collections::BTreeSet,
    fs,
    path::{Component, Path, PathBuf},
};

use walkdir::WalkDir;

/// What the engine, Terragrunt and Git keep in these is in no commit.
const NOT_SOURCES: [&str; 3] = [".terraform", ".terragrunt-cache", ".git"];
/// Linux follows no more for one path.
const MOST_LINKS: usize = 40;

pub(super) struct Places<'a> {
    top: &'a Path,
    /// A folder in Terragrunt's cache, and the one among the sources of which it is a copy.
    copy: Option<(PathBuf, PathBuf)>,
    found: BTreeSet<PathBuf>,
    /// The folders that are yet to be searched for links.
    unsearched: Vec<PathBuf>,
}

impl<'a> Places<'a> {
    pub(super) fn new(top: &'a Path, copy: Option<(PathBuf, PathBuf)>) -> Self {
        Self { top, copy, found: BTreeSet::new(), unsearched: Vec::new() }
    }

    /// Adds an absolute `path`, which need not exist.
    pub(super) fn add(&mut self, path: &Path) {
        let mut real = self.follow(PathBuf::new(), path, &mut 0);
        if let Some((copy, original)) = &self.copy
            && let Ok(rest) = real.strip_prefix(copy)
        {
            real = self.follow(PathBuf::new(), &original.join(rest), &mut 0);
        }
        if self.keep(&real) && real.is_dir() {
            self.unsearched.push(real);
        }
    }

    /// Where `path` leads from the folder `real`. Unlike `canonicalize`, it notes links, and nothing need exist.
    fn follow(&mut self, mut real: PathBuf, path: &Path, links: &mut usize) -> PathBuf {
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => _ = real.pop(),
                _ => real.push(part),
            }
            if *links < MOST_LINKS
                && let Ok(target) = fs::read_link(&real)
            {
                *links += 1;
                self.keep(&real);
                real.pop();
                real = self.follow(real, &target, links);
            }
        }
        real
    }

    /// Whether it is among the sources, and new.
    fn keep(&mut self, path: &Path) -> bool {
        let Ok(inner) = path.strip_prefix(self.top) else { return false };
        !inner.iter().any(|name| NOT_SOURCES.iter().any(|other| name == *other)) && self.found.insert(inner.into())
    }

    /// All of them, from the top of the sources.
    pub(super) fn finish(mut self) -> anyhow::Result<Vec<String>> {
        while let Some(folder) = self.unsearched.pop().filter(|_| !self.found.contains(Path::new(""))) {
            let entries = WalkDir::new(folder).into_iter();
            for entry in entries.filter_entry(|entry| !NOT_SOURCES.iter().any(|name| entry.file_name() == *name)) {
                let entry = entry?;
                if entry.file_type().is_symlink() {
                    self.add(entry.path());
                }
            }
        }
        Ok(self.found.iter().map(|path| path.to_string_lossy().into()).collect())
    }
}
