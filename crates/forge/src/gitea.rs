//! Does what only Gitea and Forgejo do their own way.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Deserialize;
use terrace_core::{
    api::repository::{PullState, Review},
    watcher::forge::{ForgeResult, PullRequest},
};

use crate::{
    api::Api,
    pages,
    records::{Pull, User, Verdict, standing},
};

pub(crate) async fn open_pull_requests(api: &Api) -> ForgeResult<Vec<PullRequest>> {
    let call = api.pull_requests().with("state", "open").with("sort", "oldest");
    pages::list(api, &call, |pull: Pull| Some(pull.into())).await
}

pub(crate) async fn pull_request(api: &Api, number: &str) -> ForgeResult<Option<PullRequest>> {
    let found: Option<Pull> = api.find(&api.get("read a pull request", &["pulls", number])).await?;
    let mut found = found.map(PullRequest::from);
    if let Some(merged) = found.as_mut().filter(|pull| pull.state == PullState::Merged) {
        merged.head = merged_head(api, number).await?;
    }
    Ok(found)
}

/// The head that Gitea names goes on following the branch after the merge. The pull request's own ref stays.
async fn merged_head(api: &Api, number: &str) -> ForgeResult<String> {
    #[derive(Deserialize)]
    struct Reference {
        object: Object,
    }
    #[derive(Deserialize)]
    struct Object {
        sha: String,
    }
    let call = api.get("find a merged commit", &["git", "refs", "pull", number, "head"]);
    let [reference]: [Reference; 1] = api.ask(&call).await?;
    Ok(reference.object.sha)
}

/// A review, or a request for one.
#[derive(Clone, Deserialize)]
struct Record {
    id: u64,
    user: Option<User>,
    state: String,
    /// For a review that was first pending, this is when it was begun.
    submitted_at: Timestamp,
    commit_id: String,
    official: bool,
    dismissed: bool,
}

impl Record {
    fn verdict(self) -> Option<Verdict> {
        if !matches!(self.state.as_str(), "APPROVED" | "REQUEST_CHANGES") {
            return None;
        }
        let user = self.user?;
        let review = Review {
            by: user.name().into(),
            approves: self.state == "APPROVED",
            at: self.submitted_at,
            commit: Some(self.commit_id),
            is_writer: self.official,
        };
        Some(Verdict { id: self.id, user: user.id, is_dismissed: self.dismissed, review })
    }
}

pub(crate) async fn reviews(api: &Api, number: &str) -> ForgeResult<Vec<Review>> {
    let bot = api.bot().await?;
    let call = api.get("list the reviews", &["pulls", number, "reviews"]);
    let records = pages::list(api, &call, |it: Record| (!bot.is(it.user.as_ref()?)).then_some(it)).await?;
    // When a new review is asked for, `official` moves from the last one to the request. That rightly voids an
    // approval, but an author must not be able to void an objection so.
    let official: BTreeSet<i64> =
        records.iter().filter(|it| it.official).filter_map(|it| Some(it.user.as_ref()?.id)).collect();
    let mut verdicts: Vec<Verdict> = records.into_iter().filter_map(Record::verdict).collect();
    for verdict in verdicts.iter_mut().filter(|it| !it.review.approves) {
        verdict.review.is_writer = official.contains(&verdict.user);
    }
    Ok(standing(verdicts))
}
