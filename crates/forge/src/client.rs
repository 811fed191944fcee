//! Implements `Forge`. What the forges do alike is done here, and the rest in each one's own module.

use reqwest::Method;
use serde_json::json;
use terrace_core::{
    api::repository::{CheckState, ForgeKind, PullState, Review},
    watcher::forge::{Comment, CommitStatus, Forge, ForgeError, ForgeResult, PullRequest},
};
use url::Url;

use crate::{
    access::{Access, error},
    api::Api,
    gitea, github, gitlab,
    http::Call,
    pages,
    records::{Note, Pull, Status},
};

/// It remembers who the bot is, an App's token and GitHub's listing, so keep it for as long as its [`Access`] holds.
pub struct Client {
    kind: ForgeKind,
    api: Api,
    listing: github::Listing,
}

impl Client {
    /// It checks the addresses and the Secret's keys, and sends nothing.
    pub fn new(access: &Access) -> Result<Self, ForgeError> {
        Ok(Self { kind: access.kind, api: Api::new(access)?, listing: github::Listing::default() })
    }

    fn comments_url(&self, number: u64) -> Url {
        let number = number.to_string();
        self.api.http.in_repository(&match self.kind {
            ForgeKind::GitHub | ForgeKind::Gitea => ["issues", &number, "comments"],
            ForgeKind::GitLab => ["merge_requests", &number, "notes"],
        })
    }

    fn comment_url(&self, number: u64, id: u64) -> Url {
        let (http, id) = (&self.api.http, id.to_string());
        match self.kind {
            ForgeKind::GitHub | ForgeKind::Gitea => http.in_repository(&["issues", "comments", &id]),
            ForgeKind::GitLab => http.in_repository(&["merge_requests", &number.to_string(), "notes", &id]),
        }
    }
}

impl Forge for Client {
    async fn open_pull_requests(&self) -> ForgeResult<Vec<PullRequest>> {
        let mut pulls = match self.kind {
            ForgeKind::GitHub => self.listing.refresh(&self.api).await?,
            ForgeKind::GitLab => gitlab::merge_requests::open(&self.api).await?,
            ForgeKind::Gitea => gitea::open_pull_requests(&self.api).await?,
        };
        // One that has no commit yet must not hold up the others.
        pulls.retain(|pull| !pull.head.is_empty());
        // Where pages have shifted, one can come twice.
        pulls.sort_by_key(|pull| pull.number);
        pulls.dedup_by_key(|pull| pull.number);
        Ok(pulls)
    }

    async fn pull_request(&self, number: u64) -> ForgeResult<Option<PullRequest>> {
        let (api, number) = (&self.api, &number.to_string());
        let found = match self.kind {
            ForgeKind::GitHub => {
                api.find::<Pull>(&api.get("read a pull request", &["pulls", number])).await?.map(PullRequest::from)
            }
            ForgeKind::GitLab => gitlab::merge_requests::one(api, number).await?,
            ForgeKind::Gitea => gitea::pull_request(api, number).await?,
        };
        match found {
            Some(pull) if pull.head.is_empty() && pull.state != PullState::Closed => {
                Err(error(format!("{} names no commit for pull request {number}. Push to it, or close it.", self.kind)))
            }
            found => Ok(found),
        }
    }

    async fn reviews(&self, number: u64) -> ForgeResult<Vec<Review>> {
        let number = &number.to_string();
        match self.kind {
            ForgeKind::GitHub => github::reviews(&self.api, number).await,
            ForgeKind::GitLab => gitlab::reviews::standing(&self.api, number).await,
            ForgeKind::Gitea => gitea::reviews(&self.api, number).await,
        }
    }

    async fn find_comment(&self, number: u64, marker: &str) -> ForgeResult<Option<Comment>> {
        let bot = self.api.bot().await?;
        let mut call = Call::get("list the comments", self.comments_url(number));
        if self.kind == ForgeKind::GitLab {
            call = call.with("sort", "asc");
        }
        let keep = |note: Note| {
            let is_ours = !note.system && bot.is(note.user.as_ref()?) && note.body.starts_with(marker);
            is_ours.then(|| Comment::from(note))
        };
        Ok(pages::list(&self.api, &call, keep).await?.into_iter().min_by_key(|comment| comment.id))
    }

    async fn comment(&self, number: u64, id: u64) -> ForgeResult<Option<Comment>> {
        let call = Call::get("read a comment", self.comment_url(number, id));
        Ok(self.api.find::<Note>(&call).await?.map(Comment::from))
    }

    async fn create_comment(&self, number: u64, body: &str) -> ForgeResult<Comment> {
        let url = self.comments_url(number);
        let call = Call::write("comment on a pull request", Method::POST, url, &json!({"body": body}));
        self.api.http.read::<Note>(&call, &self.api.send_once(&call).await?).map(Comment::from)
    }

    async fn edit_comment(&self, number: u64, id: u64, body: &str) -> ForgeResult<Comment> {
        let method = if self.kind == ForgeKind::GitLab { Method::PUT } else { Method::PATCH };
        let call = Call::write("edit a comment", method, self.comment_url(number, id), &json!({"body": body}));
        self.api.ask::<Note>(&call).await.map(Comment::from)
    }

    async fn status(&self, commit: &str, context: &str) -> ForgeResult<Option<CommitStatus>> {
        let (api, purpose) = (&self.api, "list the commit statuses");
        let call = match self.kind {
            ForgeKind::GitHub => api.get(purpose, &["commits", commit, "statuses"]),
            ForgeKind::GitLab => api.get(purpose, &["repository", "commits", commit, "statuses"]).with("name", context),
            // Its usual order is by the second, which would let equals change places between pages.
            ForgeKind::Gitea => api.get(purpose, &["commits", commit, "statuses"]).with("sort", "leastindex"),
        };
        let named = pages::list(api, &call, |status: Status| (status.context == context).then_some(status)).await?;
        Ok(named.into_iter().max_by_key(|status| status.id).map(CommitStatus::from))
    }

    async fn set_status(&self, commit: &str, branch: &str, context: &str, status: &CommitStatus) -> ForgeResult<()> {
        if self.kind == ForgeKind::GitLab {
            return gitlab::statuses::set(&self.api, commit, branch, context, status).await;
        }
        let state = match status.state {
            CheckState::Pending => "pending",
            CheckState::Success => "success",
            CheckState::Failure => "failure",
        };
        let body = json!({"state": state, "context": context, "description": status.description});
        let url = self.api.http.in_repository(&["statuses", commit]);
        self.api.ask::<Status>(&Call::write("set a commit status", Method::POST, url, &body)).await.map(drop)
    }
}
