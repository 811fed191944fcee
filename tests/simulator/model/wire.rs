//! A CompositeController, its related rules, and the requests that it sends.

use std::{collections::BTreeMap, fmt::Write, rc::Rc};

use serde_json::{Value, json};

use terrace_core::api::names::SHARD_LABEL;

use super::{Kind, NAMESPACE, Object, items, text};
use crate::subject::Subject;

pub struct Controller {
    pub subject: &'static dyn Subject,
    /// There is none without a finalize hook.
    pub finalizer: Option<String>,
    /// The shard whose parents it selects.
    pub shard: Option<&'static str>,
    /// Each with whether it is updated in place.
    pub child_kinds: BTreeMap<Kind, bool>,
    text: String,
}

impl Controller {
    pub fn of(subject: &'static dyn Subject, shard: Option<&'static str>) -> Self {
        let json: Value = serde_saphyr::from_str(subject.manifest()).unwrap();
        let child_kinds = items(&json["spec"]["childResources"]).iter().map(|child| {
            let kind = Kind::of_resource(text(&child["resource"])).unwrap_or_else(|| panic!("no model has {child}"));
            (kind, child["updateStrategy"]["method"] == "InPlace")
        });
        // The rest would only slow each request down.
        let mut sent = json!({"spec": {"childResources": json["spec"]["childResources"]}});
        let mut name = text(&json["metadata"]["name"]).to_string();
        if let Some(shard) = shard {
            name = format!("{name}-{shard}");
            sent["metadata"]["name"] = name.as_str().into();
            sent["spec"]["parentResource"]["labelSelector"]["matchLabels"][SHARD_LABEL] = shard.into();
        }
        let finalizer = format!("metacontroller.io/compositecontroller-{name}");
        Self {
            subject,
            finalizer: json["spec"]["hooks"]["finalize"].is_object().then_some(finalizer),
            child_kinds: child_kinds.collect(),
            shard,
            text: sent.to_string(),
        }
    }

    pub fn customize_request(&self, parent: &Object) -> String {
        format!(r#"{{"controller":{},"parent":{}}}"#, self.text, parent.text)
    }

    pub fn sync_request(&self, parent: &Object, children: &Groups, related: &Groups, finalizing: bool) -> String {
        // With room to spare, the request is not copied as it grows.
        let mut request = String::with_capacity(64 * 1024);
        write!(request, r#"{{"controller":{},"parent":{},"children":"#, self.text, parent.text).unwrap();
        encode(children, &mut request);
        request += r#","related":"#;
        encode(related, &mut request);
        write!(request, r#","finalizing":{finalizing}}}"#).unwrap();
        request
    }
}

/// A kind that was asked for has a group, even an empty one.
pub type Groups = BTreeMap<Kind, Vec<Rc<Object>>>;

fn encode(groups: &Groups, request: &mut String) {
    let comma = |index: usize| if index == 0 { "" } else { "," };
    request.push('{');
    for (index, (kind, objects)) in groups.iter().enumerate() {
        let prefix = if kind.is_namespaced() { format!("{NAMESPACE}/") } else { String::new() };
        write!(request, r#"{}"{kind:?}.{}":{{"#, comma(index), kind.api_version()).unwrap();
        for (index, object) in objects.iter().enumerate() {
            write!(request, r#"{}"{prefix}{}":{}"#, comma(index), object.name, object.text).unwrap();
        }
        request.push('}');
    }
    request.push('}');
}

pub struct Rule {
    pub kind: Kind,
    names: Vec<String>,
    labels: BTreeMap<String, Value>,
}

impl Rule {
    /// There is none for a kind that the model lacks, since it would match nothing.
    pub fn read(rule: &Value) -> Option<Self> {
        Some(Self {
            kind: Kind::of_resource(text(&rule["resource"]))?,
            names: serde_json::from_value(rule["names"].clone()).unwrap_or_default(),
            labels: serde_json::from_value(rule["labelSelector"]["matchLabels"].clone()).unwrap_or_default(),
        })
    }

    pub fn matches(&self, object: &Object) -> bool {
        self.kind == object.kind
            && (self.names.is_empty() || self.names.contains(&object.name))
            && self.labels.iter().all(|(key, value)| object.json["metadata"]["labels"][key] == *value)
    }
}
