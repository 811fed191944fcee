//! Defines a list of resource addresses that is cut short enough for a record, and still counts them all.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{HIDDEN, LISTED_ADDRESSES};

/// The first [`LISTED_ADDRESSES`] of a set of addresses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub struct Addresses {
    pub listed: Vec<String>,
    pub total: usize,
}

impl Addresses {
    pub fn is_empty(&self) -> bool {
        self.total == 0
    }

    /// Keeps only as many as a message names.
    #[must_use]
    pub(crate) fn only_first_few(mut self) -> Self {
        self.listed.truncate(crate::text::FEW);
        self
    }

    /// Errs towards yes, since the list may be cut short, and a key in it may be hidden.
    pub fn may_contain(&self, address: &str) -> bool {
        self.total > self.listed.len() || self.listed.iter().any(|listed| listed == address || listed.contains(HIDDEN))
    }
}

impl<'a> FromIterator<&'a str> for Addresses {
    fn from_iter<I: IntoIterator<Item = &'a str>>(addresses: I) -> Self {
        let mut all: Vec<&str> = addresses.into_iter().collect();
        all.dedup();
        Self { total: all.len(), listed: all.into_iter().take(LISTED_ADDRESSES).map(String::from).collect() }
    }
}

impl fmt::Display for Addresses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::text::first_few(&self.listed, self.total))
    }
}
