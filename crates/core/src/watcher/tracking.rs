//! Keeps the list of pull requests in step with the forge, and moves the evidence of a merged one into the index.
//!
//! A pull request leaves the open ones only when the forge says of that very one that it has ended.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{
    comment, evidence,
    forge::{Forge, ForgeError, ForgeResult, PullRequest},
    pages::Pages,
    world::{Cluster, Site},
};
use crate::api::repository::{Merge, Pull, PullState, is_commit};

const MOST_OPEN: usize = 500;

#[derive(Default)]
pub(super) struct Memory {
    /// When the forge had last seen activity on each pull request, at the time that its comment was checked.
    checked: BTreeMap<u64, Timestamp>,
    /// The pull request whose comment was last checked without a cause.
    turn: u64,
}

#[derive(Default)]
pub(super) struct Tracked {
    /// Whether one has been found merged.
    pub has_merges: bool,
    pub errors: Vec<ForgeError>,
}

impl Tracked {
    /// Returns whether the forge may be asked more.
    fn goes_on<T>(&mut self, result: ForgeResult<T>) -> bool {
        self.errors.extend(result.err());
        self.errors.iter().all(|error| error.retry_at.is_none())
    }
}

impl Memory {
    pub(super) async fn track<G, F: Forge, C: Cluster>(
        &mut self,
        site: &Site<'_, G, F, C>,
        forge: &F,
        pages: &mut Pages,
    ) -> Tracked {
        let mut tracked = Tracked::default();
        let mut open: BTreeMap<u64, PullRequest> = match forge.open_pull_requests().await {
            Ok(all) => all.into_iter().map(|request| (request.number, request)).collect(),
            Err(error) => return Tracked { errors: vec![error], ..tracked },
        };
        open.retain(|_, request| pages.index.refs.contains_key(&request.base) && is_commit(&request.head));
        for request in open.values().rev() {
            let pulls = &mut pages.pulls.pulls;
            if pulls.contains_key(&request.number) || pulls.len() < MOST_OPEN {
                take_in(pulls.entry(request.number).or_default(), request);
            } else if tracked.errors.is_empty() {
                let message = format!("More than {MOST_OPEN} pull requests are open, and the others are not planned.");
                tracked.errors.push(ForgeError { message, retry_at: None });
            }
        }

        let is_missing = |(number, pull): &(&u64, &Pull)| pull.state == PullState::Open && !open.contains_key(number);
        let missing: Vec<u64> = pages.pulls.pulls.iter().filter(is_missing).map(|(number, _)| *number).collect();
        for number in missing {
            let ended = ask_about(site, forge, number, pages).await;
            tracked.has_merges |= ended == Ok(PullState::Merged);
            if !tracked.goes_on(ended) {
                return tracked;
            }
        }

        for number in self.due_for_check(&open, pages) {
            let Some(pull) = pages.pulls.pulls.get_mut(&number) else { continue };
            let checked = evidence::check_comment(forge, &comment::marker(&site.title()), number, pull).await;
            if checked.is_ok() {
                self.checked.insert(number, open[&number].updated_at);
            }
            if !tracked.goes_on(checked) {
                break;
            }
        }
        tracked
    }

    /// The comments to look at for someone's edit: those with activity, and one more in turn, as an edit may show none.
    ///
    /// This only mends a comment early. Whether a review counts is checked at the merge.
    fn due_for_check(&mut self, open: &BTreeMap<u64, PullRequest>, pages: &Pages) -> Vec<u64> {
        self.checked.retain(|number, _| open.contains_key(number));
        let has_comment =
            |number: &u64| pages.pulls.pulls.get(number).is_some_and(|pull| pull.posted.comment.is_some());
        let commented: Vec<u64> = open.keys().copied().filter(has_comment).collect();
        self.turn = commented.iter().find(|number| **number > self.turn).or(commented.first()).copied().unwrap_or(0);
        let is_due = |number: &u64| *number == self.turn || self.checked.get(number) != Some(&open[number].updated_at);
        commented.into_iter().filter(is_due).collect()
    }
}

fn take_in(pull: &mut Pull, request: &PullRequest) {
    if pull.head != request.head || pull.base != request.base {
        evidence::note_push(&mut pull.posted);
        pull.effect.head.clear();
    }
    (pull.state, pull.is_fork, pull.merged_at) = (request.state, request.is_fork, request.merged_at);
    (pull.base, pull.branch, pull.head) = (request.base.clone(), request.branch.clone(), request.head.clone());
}

/// Finds out what has become of a pull request that is no longer listed. After a failure, it is as it was.
async fn ask_about<G, F: Forge, C: Cluster>(
    site: &Site<'_, G, F, C>,
    forge: &F,
    number: u64,
    pages: &mut Pages,
) -> ForgeResult<PullState> {
    let found = forge.pull_request(number).await?;
    let Some(request) = found.filter(|it| pages.index.refs.contains_key(&it.base) && is_commit(&it.head)) else {
        pages.pulls.pulls.remove(&number);
        return Ok(PullState::Closed);
    };
    let mut pull = pages.pulls.pulls.get(&number).cloned().unwrap_or_default();
    take_in(&mut pull, &request);
    if request.state == PullState::Merged {
        let merged_at = *pull.merged_at.get_or_insert(request.updated_at);
        if site.spec.pull_requests.as_ref().is_some_and(|own| own.reviews_approve) {
            let reviews = forge.reviews(number).await?;
            evidence::check_comment(forge, &comment::marker(&site.title()), number, &mut pull).await?;
            let PullRequest { url, author, head, .. } = request;
            let showings = pull.posted.showings.clone();
            pages.index.merges.retain(|merge| merge.number != number);
            pages.index.merges.push(Merge { number, url, author, head, merged_at, showings, reviews });
        }
    }
    let state = pull.state;
    // It counts as merged once the index has its merge, which `arrival` finds out.
    if state == PullState::Merged {
        pull.state = PullState::Open;
    }
    pages.pulls.pulls.insert(number, pull);
    Ok(state)
}
