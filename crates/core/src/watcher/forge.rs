//! Defines what the watcher needs of a forge. Every time in it is by the forge's own clock.
#![expect(async_fn_in_trait, reason = "the watcher has one thread, so no future needs to be `Send`")]

use jiff::Timestamp;

use crate::api::repository::{CheckState, PullState, Review};

/// A call has failed, and nothing follows from that about the repository.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ForgeError {
    /// The cause and what a person can do, in sentences. It holds no credential, and nothing that differs from one try
    /// to the next, since it goes into a status.
    pub message: String,
    /// The forge has asked for no call before this time, which is by the watcher's clock.
    pub retry_at: Option<Timestamp>,
}

pub type ForgeResult<T> = Result<T, ForgeError>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PullRequest {
    pub number: u64,
    /// Its page.
    pub url: String,
    pub state: PullState,
    /// The author's login.
    pub author: String,
    /// The branch that it is to be merged into.
    pub base: String,
    /// The branch that it comes from.
    pub branch: String,
    /// The commit at its tip, in full. After a merge, it is the one that was merged.
    pub head: String,
    /// Whether it comes from another repository, or from one that is not known.
    pub is_fork: bool,
    pub updated_at: Timestamp,
    pub merged_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comment {
    pub id: u64,
    pub body: String,
    /// When it was written, or last edited.
    pub updated_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommitStatus {
    pub state: CheckState,
    /// At most 140 characters.
    pub description: String,
}

/// No method takes a failure, a page that is missing or an answer of the wrong shape for an empty answer.
pub trait Forge {
    /// All of them, whatever their base. One may be missing if pages shifted while they were read.
    async fn open_pull_requests(&self) -> ForgeResult<Vec<PullRequest>>;

    /// There is none only if the forge itself says that it does not exist, in a repository that does.
    async fn pull_request(&self, number: u64) -> ForgeResult<Option<PullRequest>>;

    /// Each person's last approving or rejecting review, unless that is dismissed. The bot's own are left out.
    async fn reviews(&self, number: u64) -> ForgeResult<Vec<Review>>;

    /// The bot's oldest comment whose body begins with `marker`.
    async fn find_comment(&self, number: u64, marker: &str) -> ForgeResult<Option<Comment>>;

    /// There is none only if the forge itself says that it does not exist, in a repository that does.
    async fn comment(&self, number: u64, id: u64) -> ForgeResult<Option<Comment>>;

    /// It is never repeated within one call, since a request whose answer is lost may have had its effect.
    async fn create_comment(&self, number: u64, body: &str) -> ForgeResult<Comment>;

    async fn edit_comment(&self, number: u64, id: u64, body: &str) -> ForgeResult<Comment>;

    /// The latest status of `commit` under the name `context`.
    async fn status(&self, commit: &str, context: &str) -> ForgeResult<Option<CommitStatus>>;

    /// `branch` is the pull request's. It is empty for one from a fork.
    async fn set_status(&self, commit: &str, branch: &str, context: &str, status: &CommitStatus) -> ForgeResult<()>;
}
