//! Reads a Stack's outputs from its Secret. A sensitive value is left out unless it is asked for.

use std::collections::BTreeMap;

use anyhow::Context;
use serde::Serialize;
use serde_json::{Value, value::RawValue};
use terrace_core::api::{names, stack::record::Encoding};
use terrace_runner::{pod::cluster::data_of, store::outputs::read_index};

use crate::stack::Stack;

/// Scripts depend on the names of these fields.
#[derive(Serialize)]
pub struct Output {
    /// The module marks it sensitive, or it holds a value from a Secret.
    pub sensitive: bool,
    #[serde(rename = "type")]
    pub kind: ValueType,
    /// The value as JSON text, so that a number keeps every digit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Box<RawValue>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ValueType {
    String,
    Number,
    Bool,
    List,
    Object,
    Null,
}

impl ValueType {
    fn of(json: &str) -> Self {
        match json.bytes().next() {
            Some(b'"') => Self::String,
            Some(b'[') => Self::List,
            Some(b'{') => Self::Object,
            Some(b't' | b'f') => Self::Bool,
            Some(b'n') => Self::Null,
            _ => Self::Number,
        }
    }
}

/// The outputs by name.
pub async fn read(stack: &Stack, show_sensitive: bool) -> anyhow::Result<BTreeMap<String, Output>> {
    let name = names::outputs_secret(&stack.target.name);
    let secret = stack.own_secret(&name).await?;
    let secret = secret.with_context(|| format!("{} has written no outputs. {}", stack.target, stack.excuse()))?;
    let unreadable = || format!("Secret {name} is in a format that this Terrace cannot read");
    let (index, data) = (read_index(&secret).with_context(unreadable)?, data_of(&secret));
    let mut outputs = BTreeMap::new();
    for (key, indexed) in index.outputs {
        let stored =
            || data.get(&names::output_key(&key)).map(|bytes| String::from_utf8_lossy(bytes)).with_context(unreadable);
        let json = match indexed.encoding {
            Encoding::Null => "null".into(),
            Encoding::Json => stored()?.into_owned(),
            Encoding::Text => Value::from(stored()?).to_string(),
        };
        let kind = ValueType::of(&json);
        let value = RawValue::from_string(json).with_context(unreadable)?;
        let value = (show_sensitive || !indexed.secret).then_some(value);
        outputs.insert(key, Output { sensitive: indexed.secret, kind, value });
    }
    Ok(outputs)
}
