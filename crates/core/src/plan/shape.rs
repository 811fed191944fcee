//! Reduces a resource's values to a shape, which tells whether two of them mean the same.
//!
//! Providers write an unset attribute in many ways, and change from one to another between an apply and the next
//! refresh. A shape has one way. It also holds only keyed digests of values, so it can be stored without their secrets.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, value::RawValue};

use super::{document::parsed, identity::Key};

/// A digest is only ever compared with the few others that have stood in the same place.
const DIGEST_DIGITS: usize = 10;

/// Part of the baseline, and so a stored format.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(untagged)]
pub(super) enum Shape {
    /// Null or empty. As an attribute, also `""`, `false` and `0`.
    #[default]
    Blank,
    Leaf(String),
    List(Vec<Shape>),
    /// Without its blank entries.
    Map(BTreeMap<String, Shape>),
    /// Known only after the apply. Real values never have it, so it is never stored.
    #[serde(skip)]
    Unknown,
}

static BLANK: Shape = Shape::Blank;

impl Shape {
    /// The shape of a resource's attributes.
    pub(super) fn of(values: Option<&RawValue>, key: &Key) -> Self {
        Self::planned(values, None, key)
    }

    /// The shape of attributes of which those in the mask `unknown` are known only after the apply.
    pub(super) fn planned(values: Option<&RawValue>, unknown: Option<&RawValue>, key: &Key) -> Self {
        Self::read(&parsed(values), &parsed(unknown), Place::Block, key)
    }

    fn read(value: &Value, unknown: &Value, place: Place, key: &Key) -> Self {
        match value {
            _ if *unknown == true => Self::Unknown,
            Value::Null => Self::Blank,
            Value::Array(items) => {
                let read = |(index, item): (usize, &Value)| match Self::read(item, &unknown[index], Place::Block, key) {
                    Self::Blank if is_marker(item) => Self::Map(BTreeMap::new()),
                    shape => shape,
                };
                let items: Vec<Self> = items.iter().enumerate().map(read).collect();
                if items.iter().all(|item| *item == Self::Blank) { Self::Blank } else { Self::List(items) }
            }
            // This is how a state, unlike a plan, wraps a value of dynamic type.
            Value::Object(fields)
                if fields.len() == 2 && is_type(fields.get("type")) && fields.contains_key("value") =>
            {
                Self::read(&fields["value"], &unknown["value"], place, key)
            }
            Value::Object(fields) => Self::read_fields(fields, unknown, place, key),
            scalar if place == Place::Attribute && is_zero(scalar) => Self::Blank,
            scalar => Self::Leaf(key.digest([canonical(scalar)])[..DIGEST_DIGITS].into()),
        }
    }

    fn read_fields(fields: &Map<String, Value>, unknown: &Value, place: Place, key: &Key) -> Self {
        let inner = if place == Place::Block { Place::Attribute } else { Place::Entry };
        // A plan leaves an unknown field out of the values, so only the mask has its name.
        let only_masked =
            unknown.as_object().into_iter().flat_map(Map::keys).filter(|name| !fields.contains_key(*name));
        let read = |name: &String| {
            (name.clone(), Self::read(fields.get(name).unwrap_or(&Value::Null), &unknown[name], inner, key))
        };
        let set: BTreeMap<String, Self> =
            fields.keys().chain(only_masked).map(read).filter(|(_, shape)| *shape != Self::Blank).collect();
        if set.is_empty() { Self::Blank } else { Self::Map(set) }
    }

    pub(super) fn get(&self, name: &str) -> &Self {
        match self {
            Self::Map(fields) => fields.get(name).unwrap_or(&BLANK),
            _ => &BLANK,
        }
    }

    pub(super) fn set(&mut self, name: &str, value: Self) {
        let mut fields = match std::mem::take(self) {
            Self::Map(fields) => fields,
            _ => BTreeMap::new(),
        };
        if value == Self::Blank {
            fields.remove(name);
        } else {
            fields.insert(name.into(), value);
        }
        if !fields.is_empty() {
            *self = Self::Map(fields);
        }
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        let fields = if let Self::Map(fields) = self { Some(fields) } else { None };
        fields.into_iter().flat_map(BTreeMap::keys).map(String::as_str)
    }

    pub(super) fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    /// Whether `part` is this shape, or is anywhere in it.
    pub(super) fn contains(&self, part: &Self) -> bool {
        match self {
            _ if self == part => true,
            Self::List(items) => items.iter().any(|item| item.contains(part)),
            Self::Map(fields) => fields.values().any(|field| field.contains(part)),
            Self::Blank | Self::Leaf(_) | Self::Unknown => false,
        }
    }

    pub(crate) fn has_unknown(&self) -> bool {
        match self {
            Self::Unknown => true,
            Self::List(items) => items.iter().any(Self::has_unknown),
            Self::Map(fields) => fields.values().any(Self::has_unknown),
            Self::Blank | Self::Leaf(_) => false,
        }
    }

    /// The shape as text, which differs for different shapes.
    pub(crate) fn spelled_out(&self) -> String {
        match self {
            Self::Blank => "-".into(),
            Self::Unknown => "?".into(),
            Self::Leaf(digest) => digest.clone(),
            Self::List(items) => format!("[{}]", items.iter().map(Self::spelled_out).collect::<Vec<_>>().join(",")),
            Self::Map(fields) => {
                let field = |(name, shape): (&String, &Self)| format!("{}:{name}={}", name.len(), shape.spelled_out());
                format!("{{{}}}", fields.iter().map(field).collect::<Vec<_>>().join(","))
            }
        }
    }
}

/// Where a value stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    /// A resource, or an item of a list.
    Block,
    /// An attribute of a block, which a provider may fill with its type's zero when it is unset.
    Attribute,
    /// An entry of a map, such as a tag. An empty one is still there.
    Entry,
}

fn is_type(value: Option<&Value>) -> bool {
    match value {
        Some(Value::String(name)) => ["string", "number", "bool"].contains(&name.as_str()),
        Some(Value::Array(parts)) => parts.len() == 2 && parts[0].is_string(),
        _ => false,
    }
}

/// Whether a block says something by being there, as `allow {}` does. One that a provider has filled with zeros does not.
fn is_marker(block: &Value) -> bool {
    block.as_object().is_some_and(|fields| !fields.values().any(is_zero))
}

fn is_zero(scalar: &Value) -> bool {
    *scalar == false || *scalar == 0 || *scalar == ""
}

/// Services give back a JSON document, such as a policy, with their own spacing and order of keys.
fn canonical(scalar: &Value) -> String {
    let document = scalar.as_str().filter(|text| text.trim_start().starts_with(['{', '[']));
    match document.and_then(|text| serde_json::from_str::<Value>(text).ok()) {
        Some(mut document) => {
            document.sort_all_objects();
            document.to_string()
        }
        None => scalar.to_string(),
    }
}
