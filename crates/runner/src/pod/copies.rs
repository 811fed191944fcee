//! Holds copies of a few objects, which stand in for the cluster in a container that has no token.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

/// By kind and name.
#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Copies(BTreeMap<String, Value>);

impl Copies {
    pub(crate) fn put(&mut self, kind: &str, name: &str, object: &impl Serialize) {
        let mut copy = json!(object);
        // `kubectl apply` keeps the whole object in an annotation, with any keys that were left out of the copy.
        if let Some(annotations) = copy["metadata"]["annotations"].as_object_mut() {
            annotations.retain(|key, _| key.starts_with("terrace.dev/"));
        }
        self.0.insert(format!("{kind}/{name}"), copy);
    }

    pub(super) fn get<K: DeserializeOwned>(&self, kind: &str, name: &str) -> serde_json::Result<Option<K>> {
        self.0.get(&format!("{kind}/{name}")).map(K::deserialize).transpose()
    }
}
