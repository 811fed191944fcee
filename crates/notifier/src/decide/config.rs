//! Defines the notifier's configuration, checks it, and routes a notice by it.

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::{Selector, SelectorExt};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::Display;
use terrace_core::{
    api::names,
    text::json::{self, FieldError},
};
use wildmatch::WildMatch;

use super::{
    notice::{Kind, Topic},
    notices::Sighting,
};

/// Each undelivered notice names its receivers in the ledger, whose room is limited.
const MOST_RECEIVERS: usize = 200;
const EMPTY: &str = "it is empty. To match everything, leave it out";

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default)]
pub struct Config {
    /// A name for this cluster, for receivers that hear from several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    /// Whether every notice also becomes a Kubernetes Event.
    pub events: bool,
    pub receivers: Vec<Receiver>,
    routes: Vec<Route>,
}

impl Default for Config {
    fn default() -> Self {
        Self { cluster: None, events: true, receivers: Vec::new(), routes: Vec::new() }
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Receiver {
    /// It is also the key of its URL in the Secret.
    pub name: String,
    pub format: Format,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, Display)]
pub enum Format {
    Slack,
    Teams,
    Discord,
    CloudEvents,
}

/// A notice must pass every filter that is given.
#[derive(Clone, Debug, Deserialize, Serialize)]
struct Route {
    to: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    namespaces: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    selector: Option<LabelSelector>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kinds: Option<Vec<Kind>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    notices: Option<Vec<Topic>>,
}

impl Config {
    /// An error names the field, and never a value, which may be a URL in the wrong place.
    pub fn read(document: &Value) -> Result<Self, FieldError> {
        if let Some(index) = json::items(&document["receivers"]).position(|receiver| receiver.get("url").is_some()) {
            let cause = "a URL is a credential, so put it in the Secret, with the receiver's name as its key";
            return Err(FieldError::new(format!("receivers[{index}].url"), cause));
        }
        let config: Self = json::strictly(document)?;
        // A filter whose entries were all commented out would otherwise let every tenant's notices through.
        for (index, route) in json::items(&document["routes"]).enumerate() {
            if let Some((field, _)) = route.as_object().into_iter().flatten().find(|(_, value)| value.is_null()) {
                return Err(FieldError::new(format!("routes[{index}].{field}"), EMPTY));
            }
        }
        let is_plain = |name: &str| name.len() <= 63 && names::is_object_name(name);
        let cause = "expected at most 63 lowercase letters, digits, dots and dashes";
        require(config.cluster.as_deref().is_none_or(is_plain), "cluster", cause)?;
        require(config.receivers.len() <= MOST_RECEIVERS, "receivers", &format!("at most {MOST_RECEIVERS} fit"))?;
        for (index, route) in config.routes.iter().enumerate() {
            route.check(&config.receivers).map_err(|error| error.within(&format!("routes[{index}]")))?;
        }
        for (index, Receiver { name, .. }) in config.receivers.iter().enumerate() {
            let path = format!("receivers[{index}].name");
            require(names::is_dns_label(name), &path, "expected at most 63 lowercase letters, digits and dashes")?;
            let is_first = config.receivers[..index].iter().all(|earlier| earlier.name != *name);
            require(is_first, &path, "an earlier receiver has this name")?;
            let is_used = config.routes.iter().any(|route| route.to.contains(name));
            require(is_used, &path, "no route names this receiver in `to`, so it would get nothing")?;
        }
        Ok(config)
    }

    /// The names of the receivers that get such a notice. Several routes to one receiver give it one message.
    pub fn route(&self, object: &Sighting, topic: Topic) -> BTreeSet<&str> {
        // A pull request has a Proposal for each Stack and each push, and is the place where they are discussed.
        let routes = self.routes.iter().filter(|_| object.about.kind != Kind::Proposal);
        routes.filter(|route| route.takes(object, topic)).flat_map(|route| &route.to).map(String::as_str).collect()
    }
}

impl Route {
    fn takes(&self, object: &Sighting, topic: Topic) -> bool {
        let is_in = |pattern: &String| WildMatch::new(pattern).matches(&object.namespace);
        let selects = |it: LabelSelector| Selector::try_from(it).is_ok_and(|it| it.matches(&object.labels));
        self.notices.as_ref().is_none_or(|topics| topics.contains(&topic))
            && self.kinds.as_ref().is_none_or(|kinds| kinds.contains(&object.about.kind))
            && self.namespaces.as_ref().is_none_or(|patterns| patterns.iter().any(is_in))
            && self.selector.clone().is_none_or(selects)
    }

    fn check(&self, receivers: &[Receiver]) -> Result<(), FieldError> {
        require(!self.to.is_empty(), "to", "name at least one receiver")?;
        for (index, name) in self.to.iter().enumerate() {
            let exists = receivers.iter().any(|receiver| receiver.name == *name);
            require(exists, &format!("to[{index}]"), "no receiver has this name")?;
        }
        for (field, length) in [
            ("namespaces", self.namespaces.as_ref().map(Vec::len)),
            ("kinds", self.kinds.as_ref().map(Vec::len)),
            ("notices", self.notices.as_ref().map(Vec::len)),
        ] {
            require(length != Some(0), field, EMPTY)?;
        }
        for (index, pattern) in self.namespaces.iter().flatten().enumerate() {
            let cause = "expected a namespace's name, in which * stands for any characters";
            require(names::is_dns_label(&pattern.replace('*', "x")), &format!("namespaces[{index}]"), cause)?;
        }
        let has_proposals = self.kinds.iter().flatten().any(|kind| *kind == Kind::Proposal);
        require(!has_proposals, "kinds", "a Proposal gets Events, but no messages")?;
        self.selector.as_ref().map_or(Ok(()), check_selector).map_err(|error| error.within("selector"))
    }
}

/// Refuses what the API server would, since such a selector would quietly match nothing or everything.
fn check_selector(selector: &LabelSelector) -> Result<(), FieldError> {
    let is_key = |key: &str| {
        let (prefix, name) = key.split_once('/').unwrap_or(("none", key));
        names::is_object_name(prefix) && !name.is_empty() && names::is_label_value(name)
    };
    let terms = selector.match_labels.iter().flatten().count() + selector.match_expressions.iter().flatten().count();
    require(terms > 0, "", EMPTY)?;
    for (key, value) in selector.match_labels.iter().flatten() {
        require(is_key(key) && names::is_label_value(value), "matchLabels", "not a legal label")?;
    }
    for (index, expression) in selector.match_expressions.iter().flatten().enumerate() {
        let path = |field: &str| format!("matchExpressions[{index}].{field}");
        let values = expression.values.as_deref().unwrap_or_default();
        require(is_key(&expression.key), &path("key"), "expected a label's key")?;
        require(values.iter().all(|value| names::is_label_value(value)), &path("values"), "not a label's value")?;
        match expression.operator.as_str() {
            "In" | "NotIn" => require(!values.is_empty(), &path("values"), "this operator needs a value")?,
            "Exists" | "DoesNotExist" => require(values.is_empty(), &path("values"), "this operator takes none")?,
            _ => return Err(FieldError::new(path("operator"), "expected In, NotIn, Exists or DoesNotExist")),
        }
    }
    Ok(())
}

fn require(holds: bool, path: &str, cause: &str) -> Result<(), FieldError> {
    if holds { Ok(()) } else { Err(FieldError::new(path, cause)) }
}
