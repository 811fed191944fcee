//! Identifies an object within a namespace, by its API version, kind and name.

use serde_json::Value;

use super::observed::{Object, Objects};

/// What names a manifest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    pub name: &'a str,
}

impl<'a> Id<'a> {
    pub fn of(manifest: &'a Value) -> Self {
        let text = |value: &'a Value| value.as_str().unwrap_or_default();
        Self {
            api_version: text(&manifest["apiVersion"]),
            kind: text(&manifest["kind"]),
            name: text(&manifest["metadata"]["name"]),
        }
    }

    pub fn observed(object: &'a Object) -> Self {
        Self { api_version: &object.api_version, kind: &object.kind, name: object.name() }
    }

    pub fn among<'o, 'r>(self, objects: &'o Objects<'r>) -> Option<&'o Object<'r>> {
        objects.find(self.api_version, self.kind, self.name)
    }

    pub fn is_core(self, kind: &str) -> bool {
        self.api_version == "v1" && self.kind == kind
    }

    pub fn is_claim(self) -> bool {
        self.is_core("PersistentVolumeClaim")
    }
}

impl std::fmt::Display for Id<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}
