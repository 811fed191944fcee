//! Answers the watcher's questions to Git.

use std::{cell::RefMut, collections::BTreeMap};

use terrace_core::watcher::world::{File, Git, MergedTree, Outcome};

use super::process::Inside;
use crate::{
    model::{Weather, World},
    repository::git::{self, Tree},
};

fn tree<'a>(world: &'a World, hash: &str) -> &'a Tree {
    world.repository.git.tree(git::number_of(hash).unwrap())
}

impl Inside {
    /// Begins a call that the clone cannot answer by itself.
    async fn ask_git(&self) -> Outcome<RefMut<'_, World>> {
        let mut world = self.call().await;
        if world.api.now < world.repository.git.away_until || world.strikes(Weather::Unreliable, 40) {
            world.reach("Git is away", "");
            return Err("The Git server is away.".into());
        }
        Ok(world)
    }
}

/// A blob's hash is its content.
impl Git for Inside {
    async fn default_branch(&self) -> Outcome<Option<String>> {
        self.ask_git().await.map(|_| Some("main".into()))
    }

    async fn refs(&self) -> Outcome<BTreeMap<String, String>> {
        let world = self.ask_git().await?;
        Ok([("refs/heads/main".into(), git::hash(world.repository.git.listed_head(world.api.now)))].into())
    }

    async fn fetch(&self, _: &str, _: &str) -> Outcome<()> {
        self.ask_git().await.map(drop)
    }

    async fn changed_paths(&self, from_tree: &str, to_tree: &str) -> Outcome<Vec<String>> {
        let world = self.call().await;
        Ok(git::changed_paths(tree(&world, from_tree), tree(&world, to_tree)).into_iter().collect())
    }

    async fn merge(&self, base: &str, head: &str) -> Outcome<MergedTree> {
        let git = &mut self.ask_git().await?.repository.git;
        let (tree, has_conflict) = git.merge(git::number_of(base).unwrap(), git::number_of(head).unwrap());
        Ok(MergedTree { tree: git::hash(git.commit(&[], tree)), has_conflict })
    }

    async fn files(&self, hash: &str, is_wanted: &dyn Fn(&str) -> bool) -> Outcome<BTreeMap<String, File>> {
        let world = self.call().await;
        let wanted = tree(&world, hash).iter().filter(|(path, _)| is_wanted(path));
        Ok(wanted.map(|(path, content)| (path.clone(), File { blob: content.clone(), is_link: false })).collect())
    }

    async fn read(&self, blobs: &[&str], _: usize) -> Outcome<BTreeMap<String, Vec<u8>>> {
        self.ask_git().await?;
        Ok(blobs.iter().map(|blob| ((*blob).into(), blob.as_bytes().into())).collect())
    }
}
