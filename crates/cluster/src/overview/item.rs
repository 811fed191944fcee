//! Defines one object in the overview.

use std::{collections::BTreeMap, fmt, str::FromStr};

use jiff::Timestamp;
use serde::{Deserialize, Serialize, Serializer};
use terrace_core::api::names;

use crate::{
    cluster::Cluster,
    target::{Kind, Target},
};

/// Names an object anywhere in the cluster, as `stack/NAMESPACE/NAME` or `environment/NAME`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Key {
    /// It is empty for an Environment.
    namespace: String,
    kind: Kind,
    name: String,
}

impl Key {
    pub(super) fn new(kind: Kind, namespace: &str, name: &str) -> Self {
        let namespace = if kind == Kind::Environment { "" } else { namespace };
        Self { namespace: namespace.into(), kind, name: name.into() }
    }

    /// A connection to the object's namespace, and its name there.
    pub fn locate(&self, cluster: &Cluster) -> (Cluster, Target) {
        let mut own = cluster.clone();
        if self.kind != Kind::Environment {
            own.namespace.clone_from(&self.namespace);
        }
        (own, Target { kind: self.kind, name: self.name.clone() })
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, Self { namespace, name, .. }) = (self.kind.to_string().to_lowercase(), self);
        if namespace.is_empty() { write!(f, "{kind}/{name}") } else { write!(f, "{kind}/{namespace}/{name}") }
    }
}

impl FromStr for Key {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (kind, namespace, name) = match text.split('/').collect::<Vec<_>>()[..] {
            [kind, name] => (Kind::parse(kind).filter(|kind| *kind == Kind::Environment), "", name),
            [kind, namespace, name] if names::is_dns_label(namespace) => (Kind::parse(kind), namespace, name),
            _ => (None, "", ""),
        };
        let kind = kind.filter(|_| names::is_object_name(name));
        Ok(Self::new(kind.ok_or("expected KIND/NAMESPACE/NAME, or environment/NAME")?, namespace, name))
    }
}

impl TryFrom<String> for Key {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl Serialize for Key {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Item {
    pub key: Key,
    pub kind: Kind,
    /// For an Environment, the one that it holds.
    pub namespace: String,
    pub name: String,
    /// Differs whenever the object does.
    pub version: String,
    pub labels: BTreeMap<String, String>,
    pub state: String,
    pub tone: Tone,
    pub message: String,
    /// When it became Ready, stalled or busy.
    pub since: Timestamp,
    /// What it has, in a few words, such as `12 resources` or its version.
    pub summary: String,
    /// The id of its latest plan, if that has one.
    pub plan: Option<String>,
    /// What a Proposal plans.
    pub subject: Option<Key>,
    /// What it depends on, whether or not that exists. An Environment depends on its members.
    pub needs: Vec<Key>,
    /// What waits for it, directly or not. Only one that needs a person, or is suspended, has any.
    pub holds_up: Vec<Key>,
    pub attention: Option<Attention>,
}

/// The states, in so few groups that each can have a colour and a shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Ready,
    /// It is Ready, and the real world differs.
    Drifted,
    Working,
    /// It waits for something other than a person.
    Waiting,
    /// It waits for a person, and nothing has gone wrong.
    Held,
    Failed,
    Paused,
}

/// Why an object needs a person, and what they can do.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Attention {
    pub concern: Concern,
    pub cause: String,
    /// The next step, in a sentence.
    pub next: &'static str,
    pub look: Look,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Concern {
    Approval,
    Confirmation,
    Failure,
    Stuck,
    Drift,
}

/// What to look at for the next step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Look {
    Plan,
    Log,
    Object,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_comes_back_from_its_text_and_leads_to_no_other_path() {
        for text in ["stack/shop/a.b", "environment/pr-1"] {
            assert_eq!(text.parse::<Key>().unwrap().to_string(), text);
        }
        for text in
            ["stack/a", "stack/../a", "stack/shop/..", "stack/shop/a/status", "secret/shop/a", "stack/shop/a?b", ""]
        {
            assert!(text.parse::<Key>().is_err(), "{text}");
        }
    }
}
