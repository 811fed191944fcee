//! Defines a desired child, and the reconciler's answer that carries it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::Value;

use super::{
    id::Id,
    observed::{RESERVED_KEY, Raw, has_reserved_key},
};
use crate::{
    api::{decision::DecisionName, reason::Reason},
    text::json::FieldError,
};

/// A child as it will be sent. Its header is read from that very JSON, so a check on the header cannot be fooled.
#[derive(Debug)]
pub struct Child {
    pub header: Header,
    json: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    pub api_version: String,
    pub kind: String,
    pub metadata: HeaderMetadata,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HeaderMetadata {
    pub name: String,
    #[serde(default)]
    pub namespace: String,
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    pub owner_references: Option<Value>,
    pub generate_name: Option<IgnoredAny>,
    pub resource_version: Option<IgnoredAny>,
}

impl Child {
    pub fn new(manifest: &impl Serialize) -> Result<Self, FieldError> {
        let json = serde_json::to_string(manifest).map_err(|_| FieldError::new("", "not JSON"))?;
        let header = crate::text::json::from_str(&json)?;
        // Serde would also read the header from a list.
        if !json.trim_start().starts_with('{') {
            return Err(FieldError::new("", "expected an object"));
        }
        if has_reserved_key(&json) {
            return Err(FieldError::new("", RESERVED_KEY));
        }
        Ok(Self { header, json })
    }

    /// The child `head`, which has no spec, with a `spec` that is valid JSON already.
    pub(crate) fn with_spec(head: &Value, spec: Raw) -> Result<Self, FieldError> {
        let Self { header, mut json } = Self::new(head)?;
        if has_reserved_key(spec.get()) {
            return Err(FieldError::new("spec", RESERVED_KEY));
        }
        json.pop();
        json.extend([r#","spec":"#, spec.get(), "}"]);
        Ok(Self { header, json })
    }

    pub fn id(&self) -> Id<'_> {
        Id { api_version: &self.header.api_version, kind: &self.header.kind, name: &self.header.metadata.name }
    }

    pub fn json(&self) -> &str {
        &self.json
    }
}

/// What a reconciler decided.
#[derive(Debug)]
pub struct Desired<Status> {
    pub status: Status,
    pub children: Vec<Child>,
    /// When to look again even if nothing changes.
    pub wake_at: Option<jiff::Timestamp>,
    pub finalized: bool,
    /// `Ready`'s reason.
    pub reason: Reason,
    /// The decision in one word, for logs and metrics.
    pub decision: DecisionName,
}
