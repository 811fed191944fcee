//! Defines a person's request for a one-off run, as it is written into an annotation of the Stack.
//!
//! A request names the record, and the number that it would have there. The run that takes it counts it in the same
//! write that gives it the Stack. So a request that is written again, by a GitOps tool or from a backup, is void.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};

use crate::api::names;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Request {
    /// The UID of the record's ConfigMap. It is empty while the Stack has none.
    pub record: String,
    /// One more than the record's count of requests of this kind.
    pub number: u64,
    /// Random. It tells two requests with one number apart, and names the Secrets of a command.
    pub id: String,
    /// Only a replan has these. A command's arguments may be secret, so they travel in a Secret.
    #[serde(flatten)]
    pub options: PlanOptions,
    /// It asks for no plan of its own, and takes back the replan before it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub withdraw: bool,
}

impl Request {
    /// The request under `key`, if it [is open](Self::is_open).
    pub fn open_in(annotations: &BTreeMap<String, String>, key: &str, record_uid: &str, taken: u64) -> Option<Self> {
        serde_json::from_str::<Self>(annotations.get(key)?).ok().filter(|request| request.is_open(record_uid, taken))
    }

    /// What its signature is for. An edit of the request changes this, and so cannot keep another person's name.
    pub fn subject(&self) -> String {
        names::digest([serde_json::json!(self).to_string()], 20)
    }

    /// Whether no run has taken it. `taken` is the count in the record `record_uid`.
    pub fn is_open(&self, record_uid: &str, taken: u64) -> bool {
        let has_id = (1..=32).contains(&self.id.len()) && self.id.bytes().all(|byte| byte.is_ascii_hexdigit());
        has_id && self.record == record_uid && self.number.checked_sub(1) == Some(taken)
    }
}

/// What a replan hands to the engine.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PlanOptions {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replace: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub target: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub refresh_only: bool,
}

impl PlanOptions {
    /// Whether its plan leaves out changes that the module asks for.
    pub fn is_partial(&self) -> bool {
        self.refresh_only || !self.target.is_empty()
    }

    /// The engine's flags, one for each argument.
    pub fn flags(&self) -> Vec<String> {
        let replaced = self.replace.iter().map(|address| format!("-replace={address}"));
        let targeted = self.target.iter().map(|address| format!("-target={address}"));
        replaced.chain(targeted).chain(self.refresh_only.then(|| "-refresh-only".into())).collect()
    }
}

/// As it would be typed after `terrace`.
impl fmt::Display for PlanOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("replan")?;
        self.flags().iter().try_for_each(|flag| write!(f, " -{flag}"))
    }
}
