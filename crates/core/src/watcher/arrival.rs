//! Ends a pull request that the forge calls merged, once the index has that merge, and says what the merge has changed.
//!
//! A forge can tell of a merge before its Git server does, and other pushes may come in between. What was worked out
//! while the pull request was open will not do either, since that may be of an earlier commit, or may have failed.

use super::{
    effects::effect,
    pages::Pages,
    refs,
    world::{Cluster, Git, Outcome, Site},
};
use crate::{
    api::{
        duration::Duration,
        repository::{Effect, Followed, Pull, PullState},
    },
    repository::selection::Selection,
};

/// A later commit can hide a merge that was squashed. Git is taken to have any merge that is this old.
const GIT_CATCHES_UP: Duration = Duration::seconds(45);
/// How far back the last push without the merge is looked for.
const SEARCHED_PUSHES: usize = 10;

pub(super) async fn note_merges<G: Git, F, C: Cluster>(
    site: &Site<'_, G, F, C>,
    refs: &refs::Memory,
    pages: &mut Pages,
) {
    let Ok(git) = site.git else { return };
    for (number, pull) in pages.pulls.pulls.iter_mut().filter(|(_, pull)| pull.state == PullState::Open) {
        let (Some(merged_at), Some(base)) = (pull.merged_at, pages.index.refs.get(&pull.base)) else { continue };
        let Some(head) = base.head() else { continue };
        let selection = Selection::of(&site.spec.stacks, &pages.index, &pull.base);
        // Against no folders, an effect lists each that the pull request touches.
        let no_folders = Followed::default();
        let merge_into = async |commit: &str| effect(git, *number, pull, (&no_folders, commit), &selection).await;

        let is_old = refs.confirmed_at(&pull.base, head).is_some_and(|at| at >= GIT_CATCHES_UP.after(merged_at));
        if !is_old && !merge_into(head).await.is_ok_and(|left| left.paths.is_empty() && !left.has_conflict) {
            continue;
        }
        pull.effect = match last_effect(base, merge_into).await {
            Ok(Some(found)) => found,
            Err(_) if !is_old => continue,
            _ => presumed_effect(pull),
        };
        pull.state = PullState::Merged;
        site.cluster.log(&format!("Pull request {number} is merged."));
    }
}

/// The effect on the last push that lacks the merge.
async fn last_effect(base: &Followed, merge_into: impl AsyncFn(&str) -> Outcome<Effect>) -> Outcome<Option<Effect>> {
    for push in base.pushes.iter().rev().skip(1).take(SEARCHED_PUSHES) {
        let effect = merge_into(&push.commit).await?;
        if !effect.paths.is_empty() && !effect.has_conflict {
            return Ok(Some(effect));
        }
    }
    Ok(None)
}

/// It names no base. Where nothing is known of the commit that was merged, that may have changed anything.
fn presumed_effect(pull: &Pull) -> Effect {
    if pull.effect.head == pull.head && !pull.effect.paths.is_empty() {
        return Effect { base: String::new(), ..pull.effect.clone() };
    }
    Effect { head: pull.head.clone(), paths: vec![String::new()], ..Effect::default() }
}
