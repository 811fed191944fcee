//! Defines a notice: one thing about one object that is worth telling once.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter};

/// The kinds that the notifier watches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, Display, EnumIter)]
pub enum Kind {
    Stack,
    Release,
    Environment,
    Proposal,
    Repository,
}

impl Kind {
    pub const API_VERSION: &str = "terrace.dev/v1alpha1";

    pub fn lowercase(self) -> String {
        self.to_string().to_lowercase()
    }

    pub fn plural(self) -> String {
        if self == Self::Repository { "repositories".into() } else { format!("{}s", self.lowercase()) }
    }
}

/// What sort of news a notice is. Routes choose by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, Display)]
pub enum Topic {
    Held,
    Failed,
    Drifted,
    Finished,
}

/// The object that a notice is about. Its names are legal in Kubernetes, so they hold no markup.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct About {
    pub kind: Kind,
    /// An Environment has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub name: String,
    pub uid: String,
}

impl fmt::Display for About {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.kind, self.name),
            None => write!(f, "{} {}", self.kind, self.name),
        }
    }
}

/// The ledger stores this until it is delivered, so a new field needs a default.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Notice {
    /// 32 hexadecimal digits, which are the same whenever the same news is read from the same object.
    pub id: String,
    pub topic: Topic,
    /// The news in one word, which is the Event's reason.
    pub reason: String,
    pub about: About,
    /// One line of our own words and the object's name.
    pub title: String,
    /// The details. They come from a status, so a format must treat them as a stranger's text.
    pub text: String,
    /// What to do next, in our own words.
    pub next: String,
    /// The command that `next` leads up to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// When it happened, if the status says so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Timestamp>,
    #[serde(default)]
    pub facts: Facts,
}

/// What a program would otherwise have to find in the text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Facts {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approved_by: Option<String>,
    /// The address of the pull request whose review was the approval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approved_in: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
}
