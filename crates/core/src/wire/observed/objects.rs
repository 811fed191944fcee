//! Holds the objects of a request, and finds them by their own metadata.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, MapAccess, Visitor},
};

use super::{Object, Text};

/// The `children` or `related` of a request. The objects' keys differ between Metacontroller's versions of a request,
/// so they are ignored.
#[derive(Debug, Default)]
pub struct Objects<'a> {
    /// By kind, then by name.
    sorted: Vec<Object<'a>>,
    /// As `Kind.apiVersion`.
    kinds: Vec<Text<'a>>,
}

impl<'a> Objects<'a> {
    pub fn iter(&self) -> impl Iterator<Item = &Object<'a>> {
        self.sorted.iter()
    }

    pub fn of_kind<'s>(&'s self, api_version: &'s str, kind: &'s str) -> impl Iterator<Item = &'s Object<'a>> {
        let rest = &self.sorted[self.sorted.partition_point(|object| *object.kind < *kind)..];
        rest.iter()
            .take_while(move |object| object.kind == kind)
            .filter(move |object| object.api_version == api_version)
    }

    pub fn find(&self, api_version: &str, kind: &str, name: &str) -> Option<&Object<'a>> {
        let rest = &self.sorted[self.sorted.partition_point(|object| (&*object.kind, object.name()) < (kind, name))..];
        let mut namesakes = rest.iter().take_while(|object| object.kind == kind && object.name() == name);
        namesakes.find(|object| object.api_version == api_version)
    }

    /// Whether the kind has a key, as each one that the controller declares has among the children.
    pub fn lists(&self, api_version: &str, kind: &str) -> bool {
        let is_as_long = |key: &&Text| key.len() == kind.len() + 1 + api_version.len();
        self.kinds.iter().filter(is_as_long).any(|key| key.split_once('.') == Some((kind, api_version)))
    }

    pub(crate) fn lists_any(&self) -> bool {
        !self.kinds.is_empty()
    }

    /// Takes out the kinds that `is_taken` by their API version and name, with their keys.
    pub(crate) fn take_kinds(&mut self, is_taken: impl Fn(&str, &str) -> bool) -> Vec<Object<'a>> {
        self.kinds.retain(|key| !key.split_once('.').is_some_and(|(kind, api_version)| is_taken(api_version, kind)));
        self.take(|object| is_taken(&object.api_version, &object.kind))
    }

    /// Takes out what lies in another namespace: the namespace is the trust boundary.
    pub(crate) fn confine_to(&mut self, namespace: &str) -> Vec<Object<'a>> {
        self.take(|object| !object.metadata.namespace.is_empty() && object.metadata.namespace != *namespace)
    }

    pub fn take(&mut self, is_taken: impl Fn(&Object) -> bool) -> Vec<Object<'a>> {
        self.sorted.extract_if(.., |object| is_taken(object)).collect()
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Objects<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut objects = Self::default();
        Level { objects: &mut objects, holds_kinds: true }.deserialize(deserializer)?;
        objects.sorted.sort_by(|a, b| (&a.kind, &a.metadata.name).cmp(&(&b.kind, &b.metadata.name)));
        Ok(objects)
    }
}

/// A tiny object takes many times its size once decoded, so the limit on a request's bytes does not bound memory.
const MOST_OBJECTS: usize = 50_000;
const MOST_KINDS: usize = 1000;

/// Collects from one of the two levels of maps: by kind, then by name.
struct Level<'list, 'a> {
    objects: &'list mut Objects<'a>,
    holds_kinds: bool,
}

impl<'de: 'a, 'a> DeserializeSeed<'de> for Level<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de: 'a, 'a> Visitor<'de> for Level<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<Text>()? {
            if self.holds_kinds {
                if self.objects.kinds.len() < MOST_KINDS {
                    self.objects.kinds.push(key);
                }
                map.next_value_seed(Level { objects: self.objects, holds_kinds: false })?;
            } else if self.objects.sorted.len() < MOST_OBJECTS {
                self.objects.sorted.push(map.next_value()?);
            } else {
                return Err(serde::de::Error::custom(format!("more than {MOST_OBJECTS} objects")));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::json;

    #[test]
    fn objects_are_counted_across_kinds_up_to_a_limit() {
        let entry = r#""a": {"apiVersion": "v1", "kind": "A", "metadata": {"name": "a"}}"#;
        let count = |more: usize| {
            let [first, second] = [MOST_OBJECTS - 1, more].map(|count| vec![entry; count].join(","));
            let text = format!(r#"{{"A.v1": {{{first}}}, "None.v1": null, "B.v1": {{{second}}}}}"#);
            json::from_str::<Objects>(&text).map(|objects| objects.iter().count()).map_err(|error| error.cause)
        };
        assert_eq!((count(1), count(2)), (Ok(MOST_OBJECTS), Err("more than 50000 objects".into())));
    }
}
