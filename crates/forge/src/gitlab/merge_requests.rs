//! Reads merge requests as pull requests.

use jiff::Timestamp;
use serde::Deserialize;
use terrace_core::{
    api::repository::PullState,
    watcher::forge::{ForgeResult, PullRequest},
};

use crate::{api::Api, pages, records::User};

#[derive(Deserialize)]
struct MergeRequest {
    iid: u64,
    web_url: String,
    state: State,
    author: Option<User>,
    target_branch: String,
    source_branch: String,
    sha: Option<String>,
    source_project_id: Option<u64>,
    target_project_id: u64,
    updated_at: Timestamp,
    merged_at: Option<Timestamp>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Opened,
    /// It is being merged, which may still fail.
    Locked,
    Merged,
    Closed,
}

impl From<MergeRequest> for PullRequest {
    fn from(request: MergeRequest) -> Self {
        Self {
            number: request.iid,
            url: request.web_url,
            state: match request.state {
                State::Opened | State::Locked => PullState::Open,
                State::Merged => PullState::Merged,
                State::Closed => PullState::Closed,
            },
            author: request.author.as_ref().map(User::name).unwrap_or_default().into(),
            base: request.target_branch,
            branch: request.source_branch,
            head: request.sha.unwrap_or_default(),
            is_fork: request.source_project_id != Some(request.target_project_id),
            updated_at: request.updated_at,
            merged_at: request.merged_at,
        }
    }
}

pub(crate) async fn open(api: &Api) -> ForgeResult<Vec<PullRequest>> {
    let call = api.pull_requests().with("state", "opened").with("order_by", "created_at").with("sort", "asc");
    pages::list(api, &call, |request: MergeRequest| Some(request.into())).await
}

pub(crate) async fn one(api: &Api, number: &str) -> ForgeResult<Option<PullRequest>> {
    let found: Option<MergeRequest> = api.find(&api.get("read a pull request", &["merge_requests", number])).await?;
    Ok(found.map(PullRequest::from))
}
