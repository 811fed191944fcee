//! Says which repository a client is for, and reads the Secret that opens it.

use std::collections::BTreeMap;

use terrace_core::{api::repository::ForgeKind, watcher::forge::ForgeError};

/// It has no `Debug`, so that no log can show the Secret.
#[derive(Clone, PartialEq, Eq)]
pub struct Access {
    pub kind: ForgeKind,
    pub git_url: String,
    /// If it is empty, it is derived from `git_url`.
    pub api_url: String,
    /// It is only used in messages.
    pub secret_name: String,
    /// `token`, or a GitHub App's `appId`, `privateKey` and perhaps `installationId`. Either may come with `ca.crt`.
    pub secret: BTreeMap<String, Vec<u8>>,
}

impl Access {
    /// An empty value counts as none, since templates often leave one behind.
    pub(crate) fn value(&self, key: &str) -> Option<&[u8]> {
        self.secret.get(key).map(|value| trimmed(value)).filter(|value| !value.is_empty())
    }

    pub(crate) fn wrong(&self, key: &str, demand: &str) -> ForgeError {
        error(format!("The key {key} of the Secret {} must {demand}.", self.secret_name))
    }
}

/// A value without what editors and shells put around it.
pub(crate) fn trimmed(value: &[u8]) -> &[u8] {
    value.strip_prefix("\u{feff}".as_bytes()).unwrap_or(value).trim_ascii()
}

pub(crate) fn error(message: String) -> ForgeError {
    ForgeError { message, retry_at: None }
}
