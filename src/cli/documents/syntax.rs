//! Parses JSON and YAML, within limits, and says in plain words what is wrong with a text.

use std::{collections::HashSet, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, SeqAccess, Visitor},
};
use serde_json::Value;
use serde_saphyr::DuplicateKeyPolicy;
use terrace_core::text::yaml::{from_yaml, past_a_limit, read_yaml};

pub(super) fn is_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
}

pub(super) fn parse(text: &str, repeats: DuplicateKeyPolicy) -> Result<Vec<Value>, String> {
    if !is_json(text) {
        return from_yaml(text, repeats);
    }
    let stream = || serde_json::Deserializer::from_str(text);
    match stream().into_iter().collect() {
        Ok(values) if matches!(repeats, DuplicateKeyPolicy::LastWins) => Ok(values),
        Ok(values) => match stream().into_iter::<UniqueKeys>().find_map(Result::err) {
            Some(error) => Err(format!("malformed JSON: {error}")),
            None => Ok(values),
        },
        // YAML may begin with a bracket too, and it has the limit on levels that is documented.
        Err(error) => read_yaml(text, repeats)
            .map_err(|as_yaml| past_a_limit(&as_yaml).unwrap_or_else(|| format!("malformed JSON: {error}"))),
    }
}

/// Any JSON in which no object has a key twice. A `Value` would keep the last without a word.
struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = Self;

    accept_scalars!();

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self, A::Error> {
        let mut seen = HashSet::new();
        while let Some(key) = fields.next_key::<String>()? {
            if let Some(key) = seen.replace(key) {
                return Err(de::Error::custom(format_args!(
                    "the key {} is repeated",
                    terrace_core::text::shorten(&key, 320)
                )));
            }
            fields.next_value::<Self>()?;
        }
        Ok(self)
    }
}
