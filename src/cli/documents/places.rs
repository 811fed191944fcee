//! Finds the line on which each part of a document begins.

use std::{collections::BTreeMap, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_saphyr::Spanned;

const SEPARATORS: [char; 4] = ['.', '[', ']', '"'];

/// Where the parts of a value are, each by its key or its index.
#[derive(Default)]
pub(super) struct Places(BTreeMap<String, Spanned<Places>>);

impl Places {
    pub(super) fn get(&self, key: &str) -> Option<&Spanned<Self>> {
        self.0.get(key)
    }
}

/// The line of the field at `path`, or else of the nearest one around it.
pub(crate) fn line_of(places: &Spanned<Places>, path: &str) -> u64 {
    // A key may hold dots, so the path is not split. The longest key that it begins with is the next step.
    let path = path.trim_start_matches(SEPARATORS);
    let mut ends = [path.len()].into_iter().chain(path.rmatch_indices(SEPARATORS).map(|(at, _)| at));
    let step = ends.find_map(|end| Some((places.value.get(&path[..end])?, &path[end..])));
    step.map_or(places.referenced.line(), |(inner, rest)| line_of(inner, rest))
}

impl<'de> Deserialize<'de> for Places {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Places {
    type Value = Self;

    accept_scalars!();

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element()? {
            self.0.insert(self.0.len().to_string(), item);
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some((key, mut field)) = fields.next_entry::<Spanned<String>, Spanned<Self>>()? {
            // A block begins on the line after its key.
            field.referenced = key.referenced;
            self.0.insert(key.value, field);
        }
        Ok(self)
    }
}
