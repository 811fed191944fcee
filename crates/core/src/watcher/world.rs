//! Defines what the watcher needs of Git and of the cluster. Each error is in sentences, and holds no credential.
#![expect(async_fn_in_trait, reason = "the watcher has one thread, so no future needs to be `Send`")]

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::api::{proposal::ProposalStatus, repository::RepositorySpec};

pub type Outcome<T> = Result<T, String>;

pub struct MergedTree {
    /// It has the conflicts' markers, if there are any.
    pub tree: String,
    pub has_conflict: bool,
}

pub struct File {
    pub blob: String,
    pub is_link: bool,
}

/// A `tree` is a tree's hash or a commit's.
pub trait Git {
    /// There is none in a repository without commits.
    async fn default_branch(&self) -> Outcome<Option<String>>;

    /// The commit of each branch and tag, by its whole name.
    async fn refs(&self) -> Outcome<BTreeMap<String, String>>;

    /// Fetches a commit with its history, unless it is there. It is kept until another is fetched under this `name`.
    async fn fetch(&self, name: &str, commit: &str) -> Outcome<()>;

    /// The files that differ. A file that was renamed is there under both names. An empty path stands for too many.
    async fn changed_paths(&self, from_tree: &str, to_tree: &str) -> Outcome<Vec<String>>;

    async fn merge(&self, base: &str, head: &str) -> Outcome<MergedTree>;

    async fn files(&self, tree: &str, is_wanted: &dyn Fn(&str) -> bool) -> Outcome<BTreeMap<String, File>>;

    /// The content of each blob, by its hash. One that has more than `most_bytes` is left out.
    async fn read(&self, blobs: &[&str], most_bytes: usize) -> Outcome<BTreeMap<String, Vec<u8>>>;
}

/// One of the watcher's two ConfigMaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Page {
    Index,
    Pulls,
}

pub trait Cluster {
    async fn read(&self, page: Page) -> Outcome<Option<String>>;

    /// It fails if the page is no longer as it was last read or written, so two watchers never both act.
    async fn write(&self, page: Page, text: &str) -> Outcome<()>;

    async fn proposal(&self, name: &str) -> Outcome<Option<ProposalStatus>>;

    /// The text in this Secret, if that is of the plan `id`.
    async fn plan_text(&self, secret: &str, id: &str) -> Outcome<Option<String>>;

    fn now(&self) -> Timestamp;

    fn log(&self, line: &str);
}

/// The Repository, and the world that it is in.
pub struct Site<'a, G, F, C> {
    pub namespace: &'a str,
    pub name: &'a str,
    pub generation: i64,
    pub spec: &'a RepositorySpec,
    /// An error says why it cannot be reached, as for want of a Secret.
    pub git: Result<&'a G, String>,
    pub forge: Result<&'a F, String>,
    pub cluster: &'a C,
}

impl<G, F, C> Site<'_, G, F, C> {
    /// Names the comment and the commit status.
    pub(super) fn title(&self) -> String {
        let own = self.spec.pull_requests.as_ref().map(|own| own.title.clone()).filter(|title| !title.is_empty());
        own.unwrap_or_else(|| format!("{}/{}", self.namespace, self.name))
    }
}
