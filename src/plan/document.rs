//! The parts of `show -json` that Terrace reads. Values stay raw: they may be huge, and numbers keep every digit.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::observed::or_default;

#[derive(Debug, Deserialize)]
pub struct Plan<'a> {
    format_version: String,
    #[serde(default)]
    pub errored: bool,
    #[serde(borrow, default, deserialize_with = "or_default")]
    pub variables: BTreeMap<String, Variable<'a>>,
    #[serde(borrow, default, deserialize_with = "or_default")]
    pub resource_changes: Vec<ResourceChange<'a>>,
    #[serde(borrow, default, deserialize_with = "or_default")]
    pub resource_drift: Vec<ResourceChange<'a>>,
    #[serde(borrow, default, deserialize_with = "or_default")]
    pub output_changes: BTreeMap<String, Delta<'a>>,
}

#[derive(Debug, Deserialize)]
pub struct Variable<'a> {
    #[serde(borrow)]
    pub value: Option<&'a RawValue>,
}

#[derive(Debug, Deserialize)]
pub struct ResourceChange<'a> {
    pub address: String,
    pub previous_address: Option<String>,
    pub deposed: Option<String>,
    #[serde(default, rename = "type")]
    pub kind: String,
    #[serde(borrow)]
    pub change: Delta<'a>,
}

#[derive(Debug, Deserialize)]
pub struct Delta<'a> {
    pub actions: Vec<String>,
    #[serde(borrow)]
    pub before: Option<&'a RawValue>,
    #[serde(borrow)]
    pub after: Option<&'a RawValue>,
    #[serde(borrow)]
    pub after_unknown: Option<&'a RawValue>,
    #[serde(borrow)]
    pub before_sensitive: Option<&'a RawValue>,
    #[serde(borrow)]
    pub after_sensitive: Option<&'a RawValue>,
    #[serde(borrow)]
    pub importing: Option<&'a RawValue>,
}

impl<'a> Plan<'a> {
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let plan: Self = crate::json::from_str(text).map_err(|error| error.to_string())?;
        // A new major version could move the changes elsewhere, and the plan would look harmless.
        if plan.format_version.starts_with("1.") {
            Ok(plan)
        } else {
            Err("format_version: only plans of format 1.x can be read".into())
        }
    }
}

impl Delta<'_> {
    pub fn is_no_op(&self) -> bool {
        self.actions == ["no-op"]
    }
}

/// The fields of a JSON object; none for any other value.
pub fn attributes(value: Option<&RawValue>) -> BTreeMap<String, &RawValue> {
    value.and_then(|value| serde_json::from_str(value.get()).ok()).unwrap_or_default()
}
