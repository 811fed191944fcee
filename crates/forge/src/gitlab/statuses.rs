//! Sets a commit's status, which on GitLab is a job in a pipeline.

use std::time::Duration;

use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde_json::json;
use terrace_core::{
    api::repository::CheckState,
    watcher::forge::{CommitStatus, ForgeResult},
};

use crate::{api::Api, http::Call, records::Status};

/// GitLab answers 409 while another status of the commit is being written.
const PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];

#[derive(Deserialize)]
struct Commit {
    last_pipeline: Option<Pipeline>,
}

#[derive(Deserialize)]
struct Pipeline {
    id: u64,
    #[serde(rename = "ref")]
    reference: String,
}

pub(crate) async fn set(api: &Api, commit: &str, branch: &str, name: &str, status: &CommitStatus) -> ForgeResult<()> {
    let state = match status.state {
        CheckState::Pending => "pending",
        CheckState::Success => "success",
        CheckState::Failure => "failed",
    };
    let mut body = json!({"state": state, "name": name, "description": status.description});
    let found: Commit = api.ask(&api.get("read a commit", &["repository", "commits", commit])).await?;
    match found.last_pipeline {
        // A pipeline of our own would be the newest, and its success would hide a failure of the real one.
        Some(Pipeline { id, reference }) if reference == branch || reference.starts_with("refs/merge-requests/") => {
            body["pipeline_id"] = id.into();
            body["ref"] = reference.into();
        }
        // GitLab wants a name for the new pipeline, and a fork's commit is on none of this project's branches.
        _ => body["ref"] = if branch.is_empty() { commit } else { branch }.into(),
    }

    let call = Call::write("set a commit status", Method::POST, api.http.in_repository(&["statuses", commit]), &body);
    let mut answer = api.send(&call).await?;
    for pause in PAUSES {
        if answer.status == StatusCode::CONFLICT {
            tokio::time::sleep(pause).await;
            answer = api.send(&call).await?;
        }
    }
    // A job cannot become pending twice. It then has the right state, and keeps its earlier description.
    let is_pending_already = answer.status == StatusCode::BAD_REQUEST
        && status.state == CheckState::Pending
        && answer.complaint().is_some_and(|text| text.starts_with("Cannot transition status"));
    if is_pending_already { Ok(()) } else { api.http.read::<Status>(&call, &answer).map(drop) }
}
