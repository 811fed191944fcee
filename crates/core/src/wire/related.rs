//! Builds the rules with which a parent asks Metacontroller for related objects.
//!
//! Every event on a related kind costs Metacontroller a walk over all rules of all parents, so names share a rule.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rule {
    pub api_version: String,
    pub resource: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    names: BTreeSet<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    label_selector: Option<Selector>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Selector {
    match_labels: BTreeMap<String, String>,
}

#[derive(Debug, Default, Serialize)]
#[serde(transparent)]
pub struct Rules(Vec<Rule>);

impl Rules {
    pub fn iter(&self) -> impl Iterator<Item = &Rule> {
        self.0.iter()
    }

    /// Asks for one object. `namespace` is empty for a cluster-scoped kind.
    pub fn named(&mut self, api_version: &str, resource: &str, namespace: &str, name: &str) {
        let same = |rule: &&mut Rule| {
            rule.api_version == api_version && rule.resource == resource && rule.label_selector.is_none()
        };
        match self.0.iter_mut().find(same) {
            // A rule without names already has the whole namespace.
            Some(rule) if rule.names.is_empty() => {}
            Some(rule) => drop(rule.names.insert(name.into())),
            None => self.0.push(Rule { names: [name.into()].into(), ..Rule::all(api_version, resource, namespace) }),
        }
    }

    pub fn labelled(&mut self, api_version: &str, resource: &str, namespace: &str, (key, value): (&str, &str)) {
        let selector = Selector { match_labels: [(key.into(), value.into())].into() };
        self.0.push(Rule { label_selector: Some(selector), ..Rule::all(api_version, resource, namespace) });
    }

    pub fn all(&mut self, api_version: &str, resource: &str, namespace: &str) {
        self.0.retain(|rule| rule.api_version != api_version || rule.resource != resource);
        self.0.push(Rule::all(api_version, resource, namespace));
    }
}

impl Rule {
    fn all(api_version: &str, resource: &str, namespace: &str) -> Self {
        Self {
            api_version: api_version.into(),
            resource: resource.into(),
            namespace: namespace.into(),
            names: BTreeSet::new(),
            label_selector: None,
        }
    }
}
