//! Wraps a piece of a Kubernetes object that the user writes and Terrace passes on, so that unknown fields survive.

use std::{borrow::Cow, ops::Deref};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{DeserializeOwned, Error},
};
use serde_json::{Map, Value};

/// JSON that has the shape of `T`. It is written as it came, so that fields newer than `T` survive.
///
/// Its schema is open: the full ones would take a CRD past the size that `kubectl apply` accepts.
#[derive(Clone, Debug)]
pub struct Verbatim<T> {
    typed: T,
    json: Value,
}

impl<T> Verbatim<T> {
    pub fn json(&self) -> &Value {
        &self.json
    }
}

impl<T> Deref for Verbatim<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.typed
    }
}

/// The API server drops a `null`, so Metacontroller would find a difference to write on every sync.
pub fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Verbatim<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut json = Value::Object(Map::deserialize(deserializer)?);
        drop_nulls(&mut json);
        let typed = crate::text::json::from_value(&json).map_err(|error| D::Error::custom(error.nested()))?;
        Ok(Self { typed, json })
    }
}

impl<T> Serialize for Verbatim<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json.serialize(serializer)
    }
}

impl<T> JsonSchema for Verbatim<T> {
    fn schema_name() -> Cow<'static, str> {
        "Verbatim".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        open_object(generator)
    }
}

pub(crate) fn open_object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

pub(crate) fn any_value(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"x-kubernetes-preserve-unknown-fields": true})
}

pub(crate) fn open_objects(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "array", "maxItems": MOST_RESOURCES, "items": open_object(generator)})
}

/// In a Release or an Environment.
pub(crate) const MOST_RESOURCES: usize = 2000;
