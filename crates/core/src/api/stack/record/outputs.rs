//! Defines what the record, and the Secret of outputs, say about a Stack's outputs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Versioned;
use crate::api::stack::OutputStatus;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Outputs {
    pub values: BTreeMap<String, OutputStatus>,
    /// The Secrets that a run would put back if they were missing.
    pub secrets: Vec<String>,
    /// A keyed digest of all the values.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub digest: String,
    /// New with every change of `digest`: values that come back do not get their old version back.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
}

/// The annotation on `<name>-outputs` that describes its keys to dependants.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct OutputIndex {
    pub version: u32,
    pub outputs: BTreeMap<String, IndexedOutput>,
}

impl OutputIndex {
    pub const VERSION: u32 = 1;

    /// The error has the version, if a newer Terrace wrote it.
    pub fn parse(text: &str) -> Result<Self, Option<u32>> {
        let index = serde_json::from_str::<Self>(text).ok().filter(|index| index.version == Self::VERSION);
        let version = || serde_json::from_str::<Versioned>(text).ok().map(|versioned| versioned.version);
        index.ok_or_else(|| version().filter(|version| *version > Self::VERSION))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct IndexedOutput {
    /// Keyed, and new with every change: a value that comes back does not get its old digest back.
    pub digest: String,
    pub encoding: Encoding,
    /// Whether it is sensitive or holds a value that came from a Secret.
    pub secret: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    #[default]
    Text,
    Json,
    /// The module declares it, but it is null, and so has no key.
    Null,
}
