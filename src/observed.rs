//! Objects as Metacontroller sends them.
//!
//! Only the metadata that decisions use is decoded. `spec`, `status` and `data` stay slices of the request until a
//! reconciler asks for a part of them, and nothing ever asks for a Secret's values.

use std::{
    borrow::{Borrow, Cow},
    collections::BTreeMap,
    fmt,
    ops::Deref,
};

use jiff::Timestamp;
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, IgnoredAny, MapAccess, Visitor},
};
use serde_json::value::RawValue;

use crate::json::{self, FieldError};

/// A string that borrows from the request unless it has escapes.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(transparent)]
pub struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Text<'_> {
    fn borrow(&self) -> &str {
        self
    }
}

impl PartialEq<str> for Text<'_> {
    fn eq(&self, other: &str) -> bool {
        self.0 == other
    }
}

impl PartialEq<&str> for Text<'_> {
    fn eq(&self, other: &&str) -> bool {
        self.0 == *other
    }
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self)
    }
}

/// Reads `null` as the default: Go writes an empty map, list or time that way.
pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(deserializer: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// Reads a time without quoting a bad one in the error.
pub fn time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Timestamp>, D::Error> {
    let text = Option::<Text>::deserialize(deserializer)?;
    text.map(|text| text.parse().map_err(|_| serde::de::Error::custom("expected an RFC 3339 time"))).transpose()
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Object<'a> {
    #[serde(borrow)]
    pub api_version: Text<'a>,
    #[serde(borrow)]
    pub kind: Text<'a>,
    #[serde(borrow)]
    pub metadata: Metadata<'a>,
    #[serde(borrow)]
    spec: Option<&'a RawValue>,
    #[serde(borrow)]
    status: Option<&'a RawValue>,
    #[serde(borrow)]
    data: Option<&'a RawValue>,
    #[serde(borrow)]
    binary_data: Option<&'a RawValue>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata<'a> {
    #[serde(borrow)]
    pub name: Text<'a>,
    #[serde(borrow, default)]
    pub namespace: Text<'a>,
    #[serde(borrow, default)]
    pub uid: Text<'a>,
    #[serde(borrow, default)]
    pub resource_version: Text<'a>,
    #[serde(default)]
    pub generation: i64,
    #[serde(default, deserialize_with = "time")]
    pub creation_timestamp: Option<Timestamp>,
    #[serde(default, deserialize_with = "time")]
    pub deletion_timestamp: Option<Timestamp>,
    #[serde(borrow)]
    labels: Option<&'a RawValue>,
    #[serde(borrow, default, deserialize_with = "or_default")]
    pub annotations: Annotations<'a>,
    #[serde(borrow)]
    owner_references: Option<&'a RawValue>,
    #[serde(borrow)]
    managed_fields: Option<&'a RawValue>,
    #[serde(borrow)]
    finalizers: Option<&'a RawValue>,
}

pub type Labels<'a> = BTreeMap<Text<'a>, Text<'a>>;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Owner<'a> {
    #[serde(borrow)]
    pub kind: Text<'a>,
    #[serde(borrow)]
    pub name: Text<'a>,
    #[serde(borrow)]
    pub uid: Text<'a>,
    pub controller: bool,
}

#[derive(Debug, Default, Deserialize)]
pub struct Annotations<'a> {
    #[serde(borrow, rename = "terrace.dev/run")]
    pub run: Option<Text<'a>>,
    #[serde(borrow, rename = "terrace.dev/order")]
    pub order: Option<Escaped<'a>>,
    #[serde(borrow, rename = "terrace.dev/outputs")]
    pub outputs: Option<Escaped<'a>>,
    #[serde(borrow, rename = "terrace.dev/stack-name")]
    pub stack_name: Option<Text<'a>>,
    #[serde(borrow, rename = "terrace.dev/revision")]
    pub revision: Option<Text<'a>>,
    #[serde(borrow, rename = "terrace.dev/allow-deletion")]
    pub allow_deletion: Option<Text<'a>>,
    #[serde(borrow, rename = "terrace.dev/migrated-to")]
    pub migrated_to: Option<Text<'a>>,
    #[serde(borrow, rename = "terrace.dev/succeeded")]
    pub succeeded: Option<Text<'a>>,
    #[serde(borrow, rename = "terrace.dev/ready-when")]
    pub ready_when: Option<Text<'a>>,
    #[serde(borrow, rename = "autoscaling.alpha.kubernetes.io/conditions")]
    pub autoscaler_conditions: Option<Escaped<'a>>,
    #[serde(borrow, rename = "metacontroller.k8s.io/last-applied-configuration")]
    pub last_applied: Option<Escaped<'a>>,
}

/// A string that is costly to unescape and often not needed.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(transparent)]
pub struct Escaped<'a>(#[serde(borrow)] &'a RawValue);

impl Escaped<'_> {
    pub fn text(self) -> Option<String> {
        serde_json::from_str(self.0.get()).ok()
    }

    /// The JSON that the string holds.
    pub fn parse<T: serde::de::DeserializeOwned>(self) -> Option<T> {
        serde_json::from_str(&self.text()?).ok()
    }
}

impl<'a> Object<'a> {
    pub fn name(&self) -> &str {
        &self.metadata.name
    }

    pub fn is(&self, api_version: &str, kind: &str) -> bool {
        self.kind == kind && self.api_version == api_version
    }

    pub fn is_being_deleted(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    pub fn has_finalizer(&self, name: &str) -> bool {
        lenient::<Vec<Text>>(self.metadata.finalizers).iter().any(|finalizer| finalizer == name)
    }

    pub fn has_owner(&self) -> bool {
        !self.owners().is_empty()
    }

    pub fn owners(&self) -> Vec<Owner<'a>> {
        lenient(self.metadata.owner_references)
    }

    pub fn labels(&self) -> Labels<'a> {
        lenient(self.metadata.labels)
    }

    pub fn label(&self, key: &str) -> Option<Text<'a>> {
        self.labels().remove(key)
    }

    pub fn managed_fields<T: Deserialize<'a>>(&self) -> Vec<T> {
        lenient(self.metadata.managed_fields)
    }

    /// What Metacontroller was last asked to make of it; null if nothing.
    pub fn last_applied(&self) -> serde_json::Value {
        self.metadata.annotations.last_applied.and_then(Escaped::parse).unwrap_or_default()
    }

    pub fn spec<T: Deserialize<'a>>(&self) -> Result<T, FieldError> {
        part("spec", self.spec)
    }

    pub fn status<T: Deserialize<'a>>(&self) -> Result<T, FieldError> {
        part("status", self.status)
    }

    pub fn data<T: Deserialize<'a>>(&self) -> Result<T, FieldError> {
        part("data", self.data)
    }

    pub fn binary_data<T: Deserialize<'a>>(&self) -> Result<T, FieldError> {
        part("binaryData", self.binary_data)
    }

    /// Whether a Secret or a ConfigMap has `key`. The values are skipped.
    #[allow(clippy::zero_sized_map_values, reason = "a set cannot be read from a JSON object")]
    pub fn has_key(&self, key: &str) -> bool {
        [self.data, self.binary_data]
            .into_iter()
            .any(|data| part::<BTreeMap<String, IgnoredAny>>("data", data).is_ok_and(|keys| keys.contains_key(key)))
    }

    /// Places an error from [`Object::spec`] and its kin in the request.
    pub fn locate(&self, section: &str, error: FieldError) -> FieldError {
        error.within(&format!("{section}[{} {}]", self.kind, self.metadata.name))
    }
}

/// For metadata, whose shape the API server has checked.
fn lenient<'a, T: Deserialize<'a> + Default>(raw: Option<&'a RawValue>) -> T {
    raw.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
}

fn part<'a, T: Deserialize<'a>>(name: &str, raw: Option<&'a RawValue>) -> Result<T, FieldError> {
    json::from_str(raw.map_or("{}", RawValue::get)).map_err(|error| error.within(name))
}

/// The `children` or `related` of a request. The objects' keys differ between hook versions, so they are ignored.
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
        self.kinds.iter().any(|key| key.split_once('.') == Some((kind, api_version)))
    }

    /// Takes out what lies in another namespace: the namespace is the trust boundary.
    pub fn confine_to(&mut self, namespace: &str) -> Vec<Object<'a>> {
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

/// A request to any of the three hooks.
#[derive(Debug, Deserialize)]
pub struct Request<'a> {
    #[serde(borrow)]
    pub controller: Option<&'a RawValue>,
    #[serde(borrow)]
    pub parent: Object<'a>,
    #[serde(borrow, default, deserialize_with = "or_default")]
    pub children: Objects<'a>,
    #[serde(borrow, default, deserialize_with = "or_default")]
    pub related: Objects<'a>,
    #[serde(default)]
    pub finalizing: bool,
}

/// A condition on any kind of object.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SeenCondition<'a> {
    #[serde(borrow, rename = "type")]
    pub kind: Text<'a>,
    #[serde(borrow)]
    pub status: Text<'a>,
    #[serde(borrow, deserialize_with = "or_default")]
    pub reason: Text<'a>,
    #[serde(borrow, deserialize_with = "or_default")]
    pub message: Text<'a>,
    #[serde(deserialize_with = "time")]
    pub last_transition_time: Option<Timestamp>,
    pub observed_generation: Option<i64>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct SeenConditions<'a>(#[serde(borrow, deserialize_with = "or_default")] Vec<SeenCondition<'a>>);

impl<'a> SeenConditions<'a> {
    pub fn get(&self, kind: &str) -> Option<&SeenCondition<'a>> {
        self.0.iter().find(|condition| condition.kind == kind)
    }

    pub fn with_status(&self, kind: &str, status: &str) -> Option<&SeenCondition<'a>> {
        self.get(kind).filter(|condition| condition.status == status)
    }

    pub fn holding(&self, kind: &str) -> Option<&SeenCondition<'a>> {
        self.with_status(kind, "True")
    }
}

impl SeenCondition<'_> {
    /// The message, or else the reason.
    pub fn explanation(&self) -> &str {
        if self.message.is_empty() { &self.reason } else { &self.message }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
