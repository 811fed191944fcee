//! A desired child, and the answer that carries it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, Serializer, de::IgnoredAny};
use serde_json::{Value, value::RawValue};

use crate::{json::FieldError, observed::Object};

/// A child as it will be sent. Its header is read from that very JSON, so a check on the header cannot be fooled.
#[derive(Debug)]
pub struct Child {
    pub header: Header,
    json: Box<RawValue>,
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
    pub fn new(manifest: &Value) -> Result<Self, FieldError> {
        Self::from_text(manifest.to_string())
    }

    fn from_text(text: String) -> Result<Self, FieldError> {
        let header = crate::json::from_str(&text)?;
        let json = RawValue::from_string(text).map_err(|_| FieldError::new("", "not JSON"))?;
        Ok(Self { header, json })
    }

    /// Keeps a child of a kind that is updated in place, by returning what was last applied to it.
    pub fn unchanged(observed: &Object) -> Result<Self, FieldError> {
        let applied = observed.metadata.annotations.last_applied.and_then(crate::observed::Escaped::text);
        match applied.and_then(|text| Self::from_text(text).ok()) {
            // Whoever can edit the child can edit that annotation, and must not get another object made by it.
            Some(child) if child.stands_for(observed) => Ok(child),
            _ => Self::stub(observed),
        }
    }

    /// Keeps a child of a kind that is never updated.
    pub fn stub(observed: &Object) -> Result<Self, FieldError> {
        Self::new(&crate::manifest::stub(observed))
    }

    fn stands_for(&self, observed: &Object) -> bool {
        let Header { api_version, kind, metadata } = &self.header;
        observed.is(api_version, kind)
            && observed.name() == metadata.name
            && observed.metadata.namespace == *metadata.namespace
    }

    pub fn to_value(&self) -> Value {
        serde_json::from_str(self.json.get()).unwrap_or_default()
    }
}

impl Serialize for Child {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json.serialize(serializer)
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
    pub reason: &'static str,
    /// The decision in one word, for logs and metrics.
    pub decision: &'static str,
}
