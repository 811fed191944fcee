//! Defines a Stack's policy, which says what may be applied without approval.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Objection;
use crate::text;

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Policy {
    /// Each change takes its first matching rule, and the plan takes the worst verdict. With no match, create,
    /// update, import and move are Allow, and the rest are Ask.
    pub rules: Vec<Rule>,
    /// A plan that destroys more resources than this is at least Ask.
    pub max_destroy: Option<u64>,
    /// Values that differ in every plan, and so are left out of the plan's id.
    pub volatile: Vec<Volatile>,
    /// Programs that judge each plan with changes, such as conftest.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 20))]
    pub checks: Vec<Check>,
}

/// A program that gets the plan's JSON on its standard input, and objects to the plan by failing.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Check {
    /// Names the check in messages. Unique within the list.
    pub name: String,
    /// The program and its arguments. It runs in the engine's container, in the root module's folder.
    pub command: Vec<String>,
    /// The verdict if it fails. The default is Deny, and Allow only reports what it has printed.
    #[serde(default = "deny")]
    pub then: Verdict,
}

impl Check {
    /// What it has against a plan, given what it has `printed` when it failed.
    pub fn objection(&self, printed: &str) -> Objection {
        const MESSAGE_BYTES: usize = 2000;
        let message = text::shorten(text::printable(printed).trim(), MESSAGE_BYTES);
        Objection { check: self.name.clone(), verdict: self.then, message }
    }
}

fn deny() -> Verdict {
    Verdict::Deny
}

/// A verdict for the changes that match all of its lists. An empty list matches every change.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Rule {
    /// The actions.
    #[serde(default)]
    pub actions: Vec<Action>,
    /// Resource types; `*` stands for any text.
    #[serde(default)]
    pub types: Vec<String>,
    /// Addresses; `*` stands for any text. An address covers its instances, and a module all that it holds.
    #[serde(default)]
    pub addresses: Vec<String>,
    /// Allow, Ask, or Deny, which cannot be approved.
    pub then: Verdict,
}

/// Values to leave out of the plan's id.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Volatile {
    /// Addresses as in a rule, `output.NAME` or `var.NAME`. Empty means all resources.
    pub addresses: Vec<String>,
    /// Attributes, with dots for nested ones. Empty means all.
    pub attributes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Import,
    Move,
    Delete,
    Replace,
    Forget,
    Invoke,
    Unknown,
}

impl Action {
    pub fn is_destructive(self) -> bool {
        !matches!(self, Self::Create | Self::Update | Self::Import | Self::Move)
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

// Declared from best to worst: a plan takes the greatest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
pub enum Verdict {
    #[default]
    Allow,
    Ask,
    Deny,
}
