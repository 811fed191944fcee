//! Defines the records that all forges spell nearly alike, with only the fields that are needed.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use terrace_core::{
    api::repository::{CheckState, PullState, Review},
    watcher::forge::{Comment, CommitStatus, PullRequest},
};

#[derive(Clone, Deserialize)]
pub(crate) struct User {
    /// Gitea's stand-ins for deleted users and for Actions have negative ones.
    pub(crate) id: i64,
    /// GitHub has the first and GitLab the second. Gitea has both.
    login: Option<String>,
    username: Option<String>,
}

impl User {
    pub(crate) fn name(&self) -> &str {
        self.login.as_deref().or(self.username.as_deref()).unwrap_or_default()
    }
}

/// An account is known by its id, since its name can pass to someone else. An App is told only its name.
pub(crate) enum Bot {
    Id(i64),
    Login(String),
}

impl Bot {
    pub(crate) fn is(&self, user: &User) -> bool {
        match self {
            Self::Id(id) => user.id == *id,
            Self::Login(login) => user.name() == login,
        }
    }
}

/// A pull request on GitHub or Gitea.
#[derive(Deserialize)]
pub(crate) struct Pull {
    number: u64,
    html_url: String,
    state: OpenOrClosed,
    user: Option<User>,
    base: Side,
    head: Side,
    updated_at: Timestamp,
    merged_at: Option<Timestamp>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum OpenOrClosed {
    Open,
    Closed,
}

#[derive(Deserialize)]
struct Side {
    #[serde(rename = "ref")]
    branch: String,
    sha: String,
    repo: Option<Repository>,
}

#[derive(PartialEq, Deserialize)]
struct Repository {
    id: i64,
}

impl From<Pull> for PullRequest {
    fn from(pull: Pull) -> Self {
        Self {
            number: pull.number,
            url: pull.html_url,
            state: match pull.state {
                OpenOrClosed::Open => PullState::Open,
                OpenOrClosed::Closed if pull.merged_at.is_some() => PullState::Merged,
                OpenOrClosed::Closed => PullState::Closed,
            },
            author: pull.user.as_ref().map(User::name).unwrap_or_default().into(),
            is_fork: pull.head.repo.is_none() || pull.head.repo != pull.base.repo,
            base: pull.base.branch,
            branch: pull.head.branch,
            head: pull.head.sha,
            updated_at: pull.updated_at,
            merged_at: pull.merged_at,
        }
    }
}

/// A comment, under GitLab's name for it.
#[derive(Deserialize)]
pub(crate) struct Note {
    id: u64,
    pub(crate) body: String,
    #[serde(alias = "author")]
    pub(crate) user: Option<User>,
    /// Whether GitLab wrote it, to tell what the user did.
    #[serde(default)]
    pub(crate) system: bool,
    pub(crate) created_at: Timestamp,
    updated_at: Timestamp,
}

impl From<Note> for Comment {
    fn from(note: Note) -> Self {
        Self { id: note.id, body: note.body, updated_at: note.updated_at }
    }
}

#[derive(Clone, Deserialize)]
pub(crate) struct Status {
    /// A later one has a higher id, where times may be equal.
    pub(crate) id: u64,
    #[serde(alias = "name")]
    pub(crate) context: String,
    #[serde(alias = "status")]
    state: String,
    description: Option<String>,
}

impl From<Status> for CommitStatus {
    fn from(status: Status) -> Self {
        let state = match status.state.as_str() {
            "success" => CheckState::Success,
            "pending" | "running" | "created" => CheckState::Pending,
            _ => CheckState::Failure,
        };
        Self { state, description: status.description.unwrap_or_default() }
    }
}

/// A review that approves or rejects, or did so until it was dismissed.
#[derive(Clone)]
pub(crate) struct Verdict {
    pub(crate) id: u64,
    pub(crate) user: i64,
    pub(crate) is_dismissed: bool,
    pub(crate) review: Review,
}

/// Each person's last one. Dismissing that does not bring an earlier one back.
pub(crate) fn standing(mut verdicts: Vec<Verdict>) -> Vec<Review> {
    verdicts.sort_by_key(|verdict| (verdict.review.at, verdict.id));
    let last: BTreeMap<i64, Verdict> = verdicts.into_iter().map(|verdict| (verdict.user, verdict)).collect();
    last.into_values().filter(|verdict| !verdict.is_dismissed).map(|verdict| verdict.review).collect()
}
