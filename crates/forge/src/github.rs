//! Does what only GitHub does its own way.

use jiff::Timestamp;
use serde::Deserialize;
use terrace_core::{
    api::repository::Review,
    watcher::forge::{ForgeResult, PullRequest},
};
use tokio::sync::Mutex;

use crate::{
    api::Api,
    pages::{self, Page},
    records::{Pull, User, Verdict, standing},
};

/// The last listing of the open pull requests, and nothing older. A page that is unchanged costs none of the quota.
#[derive(Default)]
pub(crate) struct Listing(Mutex<Vec<Page<PullRequest>>>);

impl Listing {
    pub(crate) async fn refresh(&self, api: &Api) -> ForgeResult<Vec<PullRequest>> {
        // With the oldest first, a new pull request changes only the last page.
        let call = api.pull_requests().with("state", "open").with("sort", "created").with("direction", "asc");
        let mut known = self.0.lock().await;
        *known = pages::refresh(api, &call, &known, |pull: Pull| Some(pull.into())).await?;
        Ok(known.iter().flat_map(|page| page.items.clone()).collect())
    }
}

#[derive(Deserialize)]
struct Record {
    id: u64,
    user: Option<User>,
    state: String,
    submitted_at: Option<Timestamp>,
    commit_id: Option<String>,
}

impl Record {
    fn verdict(self) -> Option<Verdict> {
        if !matches!(self.state.as_str(), "APPROVED" | "CHANGES_REQUESTED" | "DISMISSED") {
            return None;
        }
        let user = self.user?;
        let review = Review {
            by: user.name().into(),
            approves: self.state == "APPROVED",
            at: self.submitted_at?,
            commit: self.commit_id,
            is_writer: false,
        };
        Some(Verdict { id: self.id, user: user.id, is_dismissed: self.state == "DISMISSED", review })
    }
}

pub(crate) async fn reviews(api: &Api, number: &str) -> ForgeResult<Vec<Review>> {
    let bot = api.bot().await?;
    let call = api.get("list the reviews", &["pulls", number, "reviews"]);
    let keep = |it: Record| if bot.is(it.user.as_ref()?) { None } else { it.verdict() };
    let mut reviews = standing(pages::list(api, &call, keep).await?);
    for review in &mut reviews {
        review.is_writer = is_writer(api, &review.by).await?;
    }
    Ok(reviews)
}

async fn is_writer(api: &Api, login: &str) -> ForgeResult<bool> {
    #[derive(Deserialize)]
    struct Right {
        permission: String,
    }
    let call = api.get("check a reviewer", &["collaborators", login, "permission"]);
    let right: Option<Right> = api.find(&call).await?;
    Ok(right.is_some_and(|right| matches!(right.permission.as_str(), "write" | "maintain" | "admin")))
}
