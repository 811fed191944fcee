//! Defines a Repository's index, which is all that its Stacks and Releases know of it. Only the watcher writes it.
//!
//! This is a stored format: a field may be added with a default, but never renamed or given a new meaning.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    api::{names, stack::record::Versioned},
    text::{json, yaml},
};

/// The version of the index, and of the list of pull requests.
pub const VERSION: u32 = 1;

const EXPANDED_BYTES: usize = 128 << 10;

/// Stands for the default branch, until its name is known.
pub const DEFAULT_BRANCH: &str = "HEAD";

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Index {
    pub version: u32,
    /// These two are the Repository's, so that a runner needs nothing else.
    pub url: String,
    pub secret_name: String,
    pub default_branch: String,
    /// By the name of the branch or tag.
    pub refs: BTreeMap<String, Followed>,
    /// The reviews of the pull requests that were merged lately. There are none without `reviewsApprove`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub merges: Vec<Merge>,
}

/// A branch or a tag.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Followed {
    /// Each commit at which the watcher has found it, oldest first.
    pub pushes: Vec<Push>,
    /// A digest of the patterns by which `folders` were found.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub patterns: String,
    /// The folders of the last commit that are to have a Stack, by path. The top is `.`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub folders: Folders,
}

pub type Folders = BTreeMap<String, Folder>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub struct Push {
    pub commit: String,
    /// What differs from the push before, and has not changed again since. A folder stands for all that is in it, and
    /// an empty path for everything.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
}

/// What a folder says about its Stack.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Folder {
    /// The text of its `terrace.yaml`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub settings: String,
    /// Why that file cannot be read.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub unreadable: String,
    /// The folders that its Terragrunt unit depends on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dependencies: Vec<String>,
    /// Why those are not known.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub unknown_dependencies: String,
}

/// The evidence of what the reviewers of a merged pull request had before them. Its times are the forge's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Merge {
    pub number: u64,
    pub url: String,
    pub author: String,
    /// The commit that was merged.
    pub head: String,
    pub merged_at: Timestamp,
    /// What the comment has shown for that commit.
    pub showings: Vec<Showing>,
    pub reviews: Vec<Review>,
}

/// A stretch of time in which a comment showed a plan that could be approved.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub struct Showing {
    pub stack: String,
    pub plan: String,
    pub from: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Review {
    /// The reviewer's login.
    pub by: String,
    /// Otherwise it asks for changes.
    pub approves: bool,
    pub at: Timestamp,
    /// The commit that the forge says it was given for. GitLab names none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// Whether the reviewer may write to the repository.
    pub is_writer: bool,
}

/// Reads the index or the list of pull requests.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    match serde_json::from_str::<Versioned>(text).map(|versioned| versioned.version) {
        Ok(other) if other != VERSION => {
            Err(format!("it has format version {other}, and this Terrace reads version {VERSION}"))
        }
        _ => json::from_str(text).map_err(|error| error.to_string()),
    }
}

impl Index {
    /// The key in its ConfigMap.
    pub const KEY: &str = "index.json";

    /// The one name that all the spellings of a `ref` have here.
    pub fn name_of<'a>(&'a self, reference: &'a str) -> &'a str {
        match reference.strip_prefix("refs/heads/").unwrap_or(reference) {
            "" | DEFAULT_BRANCH if self.default_branch.is_empty() => DEFAULT_BRANCH,
            "" | DEFAULT_BRANCH => &self.default_branch,
            name => name,
        }
    }

    pub fn followed(&self, reference: &str) -> Option<&Followed> {
        self.refs.get(self.name_of(reference))
    }

    /// The commit that `reference` stands for.
    pub fn head<'a>(&'a self, reference: &'a str) -> Option<&'a str> {
        if is_commit(reference) { Some(reference) } else { self.followed(reference)?.head() }
    }
}

/// Whether it is a whole hash, which never moves.
pub fn is_commit(reference: &str) -> bool {
    [40, 64].contains(&reference.len()) && reference.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Followed {
    pub fn head(&self) -> Option<&str> {
        Some(&self.pushes.last()?.commit)
    }
}

impl Folder {
    /// Its `terrace.yaml`, which is an empty map if there is none. The error is a clause.
    pub(crate) fn read_settings(&self) -> Result<Value, String> {
        if !self.unreadable.is_empty() {
            return Err(self.unreadable.clone());
        }
        let mut documents: Vec<Value> = yaml::from_small_yaml(&self.settings)?;
        documents.retain(|document| !document.is_null());
        let own = documents.pop().unwrap_or_else(|| Value::Object(serde_json::Map::new()));
        if !documents.is_empty() {
            return Err("it has several documents, and a folder has one Stack".into());
        }
        if self.settings.contains('*') && own.to_string().len() > EXPANDED_BYTES {
            return Err("it has aliases that expand to more than 128 KiB".into());
        }
        Ok(own)
    }

    /// Whether its `terrace.yaml` says that its Stack has this very name.
    pub(crate) fn pins(&self, stack: &str) -> bool {
        self.settings.contains(stack) && self.read_settings().is_ok_and(|own| own["metadata"]["name"] == stack)
    }

    /// Stands for all in it that shapes a Stack's spec.
    pub fn digest(&self) -> String {
        let own = [&self.settings, &self.unreadable, &self.unknown_dependencies];
        names::digest(own.into_iter().chain(&self.dependencies), 16)
    }
}
