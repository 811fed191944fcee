//! A Git server: commits by their numbers, merges file by file, and one branch, which it may be slow to tell of.

use std::collections::{BTreeMap, BTreeSet};

/// Contents by path.
pub type Tree = BTreeMap<String, String>;

struct Commit {
    parents: Vec<u64>,
    tree: Tree,
}

#[derive(Default)]
pub struct Git {
    commits: BTreeMap<u64, Commit>,
    /// Each commit of `main`, with the time from which the server lists it. A later one has a higher number.
    main: BTreeMap<u64, i64>,
    pub away_until: i64,
}

/// The seven digits that a comment shows are the commit's number.
pub fn hash(commit: u64) -> String {
    format!("{commit:07}{}", "c".repeat(33))
}

pub fn number_of(hash: &str) -> Option<u64> {
    hash.trim_end_matches('c').parse().ok()
}

pub fn changed_paths(from: &Tree, to: &Tree) -> BTreeSet<String> {
    from.keys().chain(to.keys()).filter(|path| from.get(*path) != to.get(*path)).cloned().collect()
}

impl Git {
    pub fn commit(&mut self, parents: &[u64], tree: Tree) -> u64 {
        let number = self.commits.len() as u64 + 1;
        self.commits.insert(number, Commit { parents: parents.into(), tree });
        number
    }

    pub fn tree(&self, commit: u64) -> &Tree {
        &self.commits[&commit].tree
    }

    pub fn parent(&self, commit: u64) -> u64 {
        self.commits[&commit].parents[0]
    }

    pub fn head(&self) -> u64 {
        *self.main.keys().next_back().unwrap()
    }

    pub fn listed_head(&self, now: i64) -> u64 {
        *self.main.iter().take_while(|(_, from)| **from <= now).last().unwrap().0
    }

    /// The trees of `main`, from `commit` on.
    pub fn since(&self, commit: u64) -> impl Iterator<Item = &Tree> {
        self.main.range(commit..).map(|(commit, _)| self.tree(*commit))
    }

    pub fn advance(&mut self, commit: u64, listed_from: i64) {
        self.main.insert(commit, listed_from);
    }

    /// Returns whether there is a conflict, too. A file that has one is as `head` has it.
    pub fn merge(&self, base: u64, head: u64) -> (Tree, bool) {
        let common = *self.ancestors(base).intersection(&self.ancestors(head)).max().unwrap();
        let (before, theirs) = (self.tree(common), self.tree(head));
        let (mut tree, mut has_conflict) = (self.tree(base).clone(), false);
        for path in changed_paths(before, theirs) {
            has_conflict |= ![before.get(&path), theirs.get(&path)].contains(&tree.get(&path));
            match theirs.get(&path) {
                Some(content) => tree.insert(path, content.clone()),
                None => tree.remove(&path),
            };
        }
        (tree, has_conflict)
    }

    fn ancestors(&self, commit: u64) -> BTreeSet<u64> {
        let (mut all, mut open) = (BTreeSet::new(), vec![commit]);
        while let Some(next) = open.pop() {
            if all.insert(next) {
                open.extend(&self.commits[&next].parents);
            }
        }
        all
    }
}
