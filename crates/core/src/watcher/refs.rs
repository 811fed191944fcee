//! Follows the branches and tags in use, and notes in the index what each push has changed.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::{
    folders,
    world::{Cluster, Git, Outcome, Site},
};
use crate::{
    api::{
        duration::Duration,
        repository::{Followed, Index, Push, RepositoryStatus},
    },
    repository::selection::Selection,
    text::paths,
};

/// A Stack whose last run is older than these runs once more, since nobody can say what has changed for it.
const REMEMBERED_PUSHES: usize = 300;
const REMEMBERED_PATHS: usize = 2000;
const PATHS_OF_A_PUSH: usize = 500;
/// Asking for the default branch makes a server list the ref of every pull request that it has ever had.
const DEFAULT_BRANCH_LASTS: Duration = Duration::seconds(3600);

#[derive(Default)]
pub(super) struct Memory {
    asked_for_default_at: Option<Timestamp>,
    /// When Git last listed its refs, and what it said.
    listed: Option<(Timestamp, BTreeMap<String, String>)>,
}

impl Memory {
    /// When Git last said that `name` is at `commit`, unless it has said something else since.
    pub(super) fn confirmed_at(&self, name: &str, commit: &str) -> Option<Timestamp> {
        self.listed.as_ref().filter(|(_, remote)| commit_of(remote, name) == Some(commit)).map(|(at, _)| *at)
    }

    /// Returns what is wrong with single refs, each of which stays as it was. The error is that Git did not answer.
    pub(super) async fn follow<G: Git, F, C: Cluster>(
        &mut self,
        site: &Site<'_, G, F, C>,
        status: &RepositoryStatus,
        index: &mut Index,
    ) -> Outcome<Vec<String>> {
        let (git, now) = (site.git.clone()?, site.cluster.now());
        let remote = git.refs().await?;
        let is_known = remote.contains_key(&format!("refs/heads/{}", index.default_branch));
        if !is_known || self.asked_for_default_at.is_none_or(|at| now >= DEFAULT_BRANCH_LASTS.after(at)) {
            // A server's HEAD may name a branch that nobody has pushed.
            index.default_branch = git.default_branch().await?.unwrap_or_else(|| index.default_branch.clone());
            self.asked_for_default_at = Some(now);
        }

        let of_sets = site.spec.stacks.iter().map(|set| set.reference.as_str());
        let named = status.refs.iter().map(|it| it.name.as_str()).chain(of_sets);
        let mut wanted: BTreeSet<String> = named.map(|name| index.name_of(name).into()).collect();
        wanted.extend(Some(index.default_branch.clone()).filter(|name| !name.is_empty()));
        // A status that the server has not written yet asks for nothing.
        if status.observed_generation == site.generation {
            index.refs.retain(|name, _| wanted.contains(name));
        }

        let mut troubles = Vec::new();
        for name in wanted {
            if name != index.default_branch && is_ambiguous(&remote, &name) {
                troubles.push(format!(
                    "{name} is both a branch and a tag, so what follows it stays as it is. Delete one, or follow refs/tags/{name}."
                ));
                continue;
            }
            let Some(commit) = commit_of(&remote, &name) else {
                troubles.push(match name.as_str() {
                    "HEAD" => "The repository has no default branch yet. Push to it, or name a ref.".into(),
                    _ => format!("The repository has no branch or tag {name}. What follows it stays as it is."),
                });
                continue;
            };
            let selection = Selection::of(&site.spec.stacks, index, &name);
            let known = index.refs.get(&name);
            if known.is_some_and(|known| known.head() == Some(commit) && known.patterns == selection.digest()) {
                continue;
            }
            match advance(git, &name, known, commit, &selection).await {
                Ok(followed) => {
                    site.cluster.log(&format!("{name} is at {commit}."));
                    index.refs.insert(name, followed);
                }
                Err(cause) => troubles.push(format!("{name} cannot be read: {cause}")),
            }
        }
        self.listed = Some((now, remote));
        Ok(troubles)
    }
}

/// Any writer could otherwise take the place of a protected tag with a branch, or of a protected branch with a tag.
fn is_ambiguous(remote: &BTreeMap<String, String>, name: &str) -> bool {
    ["heads", "tags"].iter().all(|kind| remote.contains_key(&format!("refs/{kind}/{name}")))
}

fn commit_of<'a>(remote: &'a BTreeMap<String, String>, name: &str) -> Option<&'a str> {
    let prefixes: &[&str] = if name.starts_with("refs/") { &[""] } else { &["refs/heads/", "refs/tags/"] };
    prefixes.iter().find_map(|prefix| remote.get(&format!("{prefix}{name}"))).map(String::as_str)
}

/// The commit and its folders change together or not at all.
async fn advance(
    git: &impl Git,
    name: &str,
    known: Option<&Followed>,
    commit: &str,
    selection: &Selection<'_>,
) -> Outcome<Followed> {
    git.fetch(name, commit).await?;
    let mut pushes = known.map(|known| known.pushes.clone()).unwrap_or_default();
    let before = known.and_then(Followed::head);
    if before != Some(commit) {
        let paths = match before {
            // After a restart, a commit that a forced push has dropped may be gone.
            Some(before) if git.fetch("earlier commit", before).await.is_ok() => {
                git.changed_paths(before, commit).await?
            }
            Some(_) => vec![String::new()],
            None => Vec::new(),
        };
        add(&mut pushes, Push { commit: commit.into(), paths: paths::covering(paths, PATHS_OF_A_PUSH) });
    }
    Ok(Followed { pushes, patterns: selection.digest(), folders: folders::list(git, commit, selection, None).await? })
}

/// Every question is about what has changed since some push, so a path is kept only in the last that has changed it.
fn add(pushes: &mut Vec<Push>, push: Push) {
    let changed: BTreeSet<&String> = push.paths.iter().collect();
    pushes.iter_mut().for_each(|earlier| earlier.paths.retain(|path| !changed.contains(path)));
    pushes.push(push);
    while pushes.len() > REMEMBERED_PUSHES
        || pushes.iter().map(|push| push.paths.len()).sum::<usize>() > REMEMBERED_PATHS
    {
        pushes.remove(0);
    }
}
