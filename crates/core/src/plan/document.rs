//! Parses the parts of the engine's `show -json` that Terrace reads, and refuses any format but 1.x.
//!
//! Values stay raw, since they may be huge and numbers must keep every digit.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::wire::observed::or_default;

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
    /// Terraform's `action` blocks that the apply will invoke.
    #[serde(borrow, default, deserialize_with = "or_default")]
    pub action_invocations: Vec<Invocation<'a>>,
    /// Only Terraform says whether a plan covers the whole module.
    pub complete: Option<bool>,
    #[serde(borrow)]
    pub configuration: Option<&'a RawValue>,
    /// The names of the module's `dynamic` blocks. The engines leave them out, so whoever has the files adds them.
    #[serde(skip)]
    pub dynamic_blocks: BTreeSet<String>,
}

#[derive(Debug, Deserialize)]
pub struct Invocation<'a> {
    pub address: String,
    #[serde(default, rename = "type")]
    pub kind: String,
    #[serde(borrow)]
    pub config_values: Option<&'a RawValue>,
    #[serde(borrow)]
    pub config_unknown: Option<&'a RawValue>,
    #[serde(borrow)]
    pub config_sensitive: Option<&'a RawValue>,
    /// The change that sets it off. One that was asked for with `-invoke` has none.
    #[serde(borrow)]
    pub lifecycle_action_trigger: Option<&'a RawValue>,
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
    #[serde(default, deserialize_with = "or_default")]
    pub name: String,
    #[serde(default)]
    pub mode: String,
    #[serde(default)]
    pub provider_name: String,
    #[serde(default, deserialize_with = "or_default")]
    pub action_reason: String,
    #[serde(borrow)]
    pub change: Delta<'a>,
}

impl ResourceChange<'_> {
    /// Whether it is the current object of a `resource` block, and not a data source or a deposed object.
    pub(crate) fn is_managed(&self) -> bool {
        !["data", "ephemeral"].contains(&self.mode.as_str()) && self.deposed.is_none()
    }

    /// The address under which the state had it before this plan.
    pub(crate) fn address_in_state(&self) -> &str {
        self.previous_address.as_deref().unwrap_or(&self.address)
    }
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
    /// The attributes whose change forces a replacement, each as a list of steps.
    #[serde(borrow)]
    pub replace_paths: Option<&'a RawValue>,
}

impl<'a> Plan<'a> {
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let plan: Self = crate::text::json::from_str(text).map_err(|error| error.to_string())?;
        // A new major version could move the changes elsewhere, and the plan would look harmless.
        if plan.format_version.starts_with("1.") {
            Ok(plan)
        } else {
            Err("format_version: only plans of format 1.x can be read".into())
        }
    }

    /// The texts and numbers that the refresh found and the state did not have, each as JSON. An output that shows one of
    /// them has moved with the world, and not with the module.
    pub(crate) fn refreshed_values(&self) -> BTreeSet<String> {
        let mut refreshed = BTreeSet::new();
        for drift in &self.resource_drift {
            let (mut recorded, mut real) = (BTreeSet::new(), BTreeSet::new());
            collect_leaves(&parsed(drift.change.before), &mut recorded);
            collect_leaves(&parsed(drift.change.after), &mut real);
            refreshed.extend(real.difference(&recorded).cloned());
        }
        refreshed
    }
}

fn collect_leaves(value: &Value, leaves: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| collect_leaves(item, leaves)),
        Value::Object(fields) => fields.values().for_each(|field| collect_leaves(field, leaves)),
        Value::String(_) | Value::Number(_) => drop(leaves.insert(value.to_string())),
        Value::Bool(_) | Value::Null => {}
    }
}

impl Delta<'_> {
    pub(crate) fn is_no_op(&self) -> bool {
        self.actions == ["no-op"]
    }
}

/// The fields of a JSON object; none for any other value.
pub fn attributes(value: Option<&RawValue>) -> BTreeMap<String, &RawValue> {
    value.and_then(|value| serde_json::from_str(value.get()).ok()).unwrap_or_default()
}

/// A raw value as a tree. One that is absent, or nested too deeply to be parsed, is null.
pub fn parsed(value: Option<&RawValue>) -> Value {
    value.and_then(|value| serde_json::from_str(value.get()).ok()).unwrap_or_default()
}

/// A raw value's JSON, which is empty if the value is absent.
pub fn text(value: Option<&RawValue>) -> &str {
    value.map_or("", RawValue::get)
}
