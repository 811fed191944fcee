//! Reads what the module's `resource` blocks set, from the plan's `configuration`.
//!
//! A value that is known only after the apply is either computed by the provider or set by the module. Only the
//! configuration tells which.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json, value::RawValue};

use super::{
    document::{Plan, ResourceChange, parsed},
    pattern::without_indexes,
};

/// The `resource` blocks of every module, by address.
pub(crate) struct Declarations<'a> {
    blocks: BTreeMap<String, Block<'a>>,
    dynamic_blocks: BTreeSet<String>,
}

#[derive(Deserialize)]
struct Configuration<'a> {
    #[serde(borrow)]
    root_module: Module<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Module<'a> {
    #[serde(borrow)]
    resources: Vec<Block<'a>>,
    #[serde(borrow)]
    module_calls: BTreeMap<String, Call<'a>>,
}

#[derive(Deserialize)]
struct Call<'a> {
    #[serde(borrow, default)]
    module: Module<'a>,
}

#[derive(Deserialize)]
struct Block<'a> {
    address: String,
    #[serde(borrow)]
    expressions: Option<&'a RawValue>,
    #[serde(default)]
    provisioners: Vec<IgnoredAny>,
}

impl<'a> Declarations<'a> {
    pub(crate) fn of(plan: &Plan<'a>) -> Self {
        let configuration = plan.configuration.and_then(|raw| serde_json::from_str::<Configuration>(raw.get()).ok());
        let mut modules: Vec<(String, Module)> =
            configuration.into_iter().map(|found| (String::new(), found.root_module)).collect();
        let mut blocks = BTreeMap::new();
        while let Some((prefix, module)) = modules.pop() {
            blocks.extend(module.resources.into_iter().map(|block| (format!("{prefix}{}", block.address), block)));
            let calls = module.module_calls.into_iter();
            modules.extend(calls.map(|(name, call)| (format!("{prefix}module.{name}."), call.module)));
        }
        Self { blocks, dynamic_blocks: plan.dynamic_blocks.clone() }
    }

    /// The expressions of the block that declares `resource`, for [`Setting::of_resource`].
    pub(super) fn settings(&self, resource: &ResourceChange) -> Value {
        let block = self.blocks.get(&without_indexes(&resource.address));
        let mut settings = parsed(block.and_then(|block| block.expressions));
        // In a replacement, every computed attribute of a nested block is unknown, and would seem to be set.
        if resource.change.actions == ["update"] {
            self.add_dynamic_blocks(&mut settings);
        }
        settings
    }

    /// Takes every block that may be dynamic as given by an expression.
    fn add_dynamic_blocks(&self, settings: &mut Value) {
        if settings.is_null() {
            *settings = json!({});
        }
        let Value::Object(fields) = settings else { return };
        for nested in fields.values_mut().filter_map(Value::as_array_mut).flatten() {
            self.add_dynamic_blocks(nested);
        }
        for name in &self.dynamic_blocks {
            fields.entry(name).or_insert_with(|| json!({}));
        }
    }

    pub(crate) fn has_provisioners(&self, address: &str) -> bool {
        self.blocks.get(&without_indexes(address)).is_some_and(|block| !block.provisioners.is_empty())
    }
}

/// How the module sets one attribute, or one part of it.
#[derive(Clone, Debug)]
pub(super) enum Setting<'a> {
    /// It is left out, or is a constant.
    Absent,
    /// An expression gives all of it.
    Expression,
    /// Nested blocks, each of which sets some attributes.
    Blocks(Vec<&'a Value>),
}

impl<'a> Setting<'a> {
    pub(super) fn of_resource(settings: &'a Value) -> Self {
        Self::Blocks(vec![settings])
    }

    /// The setting of the attribute or key `name` inside this one.
    pub(super) fn within(&self, name: &str) -> Self {
        let Self::Blocks(blocks) = self else { return self.clone() };
        let mut nested = Vec::new();
        for found in blocks.iter().filter_map(|block| block.get(name)) {
            match found {
                Value::Array(repeated) => nested.extend(repeated),
                Value::Object(fields) if fields.contains_key("constant_value") => {}
                // An expression that calls only functions, such as `timestamp()`, is an empty object.
                Value::Object(fields) if fields.keys().all(|key| key == "references") => return Self::Expression,
                single => nested.push(single),
            }
        }
        if nested.is_empty() { Self::Absent } else { Self::Blocks(nested) }
    }
}
