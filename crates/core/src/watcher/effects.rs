//! Works out what merging each open pull request would change.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::{
    folders,
    pages::Pages,
    world::{Cluster, Git, Outcome, Site},
};
use crate::{
    api::{
        duration::Duration,
        repository::{Effect, Followed, Pull, PullState},
    },
    repository::selection::Selection,
    terragrunt::dependencies,
    text::{self, paths},
};

const LISTED_PATHS: usize = 200;
const SLOW_FAILURE: Duration = Duration::seconds(60);
const REST: Duration = Duration::seconds(3600);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Which {
    /// Those that have no effect yet for their present head.
    Pushed,
    All,
}

#[derive(Default)]
pub(super) struct Memory {
    /// What each effect was worked out from.
    known: BTreeMap<u64, [String; 3]>,
    /// When to try again, after a failure that took long. It would otherwise hold up every look, and so every push.
    resting: BTreeMap<u64, Timestamp>,
}

impl Memory {
    pub(super) async fn update<G: Git, F, C: Cluster>(
        &mut self,
        site: &Site<'_, G, F, C>,
        pages: &mut Pages,
        which: Which,
    ) {
        let (index, pulls) = (&pages.index, &mut pages.pulls.pulls);
        self.known.retain(|number, _| pulls.contains_key(number));
        self.resting.retain(|_, until| site.cluster.now() < *until);
        for (number, pull) in pulls.iter_mut().filter(|(_, pull)| pull.state == PullState::Open) {
            let Some((base, commit)) = index.refs.get(&pull.base).and_then(|base| Some((base, base.head()?))) else {
                continue;
            };
            let (grounds, is_pushed) =
                ([commit, &pull.head, &base.patterns].map(String::from), pull.effect.head != pull.head);
            let is_settled = self.known.get(number) == Some(&grounds) || self.resting.contains_key(number);
            if !is_pushed && (which == Which::Pushed || is_settled) {
                continue;
            }
            let selection = Selection::of(&site.spec.stacks, index, &pull.base);
            let began_at = site.cluster.now();
            let found = async { effect(site.git.clone()?, *number, pull, (base, commit), &selection).await }.await;
            if found.is_ok() {
                self.known.insert(*number, grounds);
            } else {
                self.known.remove(number);
                let now = site.cluster.now();
                if now > SLOW_FAILURE.after(began_at) {
                    self.resting.insert(*number, REST.after(now));
                }
            }
            let has_effect = !is_pushed && pull.effect.failure.is_empty();
            match found {
                // The base has it already, and the forge is about to say that it is merged.
                Ok(effect) if effect.paths.is_empty() && has_effect => {}
                Ok(effect) => pull.effect = effect,
                // An outage must not take the plans that a reviewer is reading away.
                Err(_) if has_effect => {}
                Err(cause) => {
                    pull.effect =
                        Effect { head: pull.head.clone(), failure: text::shorten(&cause, 500), ..Effect::default() };
                }
            }
        }
    }
}

/// What merging `pull` into `commit` changes. Its folders are held against those of `base`.
pub(super) async fn effect(
    git: &impl Git,
    number: u64,
    pull: &Pull,
    (base, commit): (&Followed, &str),
    selection: &Selection<'_>,
) -> Outcome<Effect> {
    git.fetch(&pull.base, commit).await?;
    git.fetch(&format!("pull request {number}"), &pull.head).await?;
    let merged = git.merge(commit, &pull.head).await?;
    let changed = git.changed_paths(commit, &merged.tree).await?;
    let mut effect =
        Effect { head: pull.head.clone(), base: commit.into(), has_conflict: merged.has_conflict, ..Effect::default() };

    let touched: BTreeSet<&str> =
        changed.iter().filter(|path| folders::is_sign(path)).map(|it| folders::split(it).0).collect();
    // Any unit may include such a file.
    let only = Some(&touched).filter(|_| !changed.iter().any(|path| dependencies::may_read(path)));
    if !pull.is_fork && !merged.has_conflict && only.is_none_or(|touched| !touched.is_empty()) {
        let after = folders::list(git, &merged.tree, selection, only).await?;
        let is_removed =
            |path: &&String| only.is_none_or(|only| only.contains(path.as_str())) && !after.contains_key(*path);
        effect.folders.extend(base.folders.keys().filter(is_removed).map(|path| (path.clone(), None)));
        let differing = after.into_iter().filter(|(path, folder)| base.folders.get(path) != Some(folder));
        effect.folders.extend(differing.map(|(path, folder)| (path, Some(folder))));
    }
    Ok(Effect { paths: paths::covering(changed, LISTED_PATHS), ..effect })
}
