//! Reads the address of a module, a resource or one of their instances, as a person types it for the engine.
//!
//! The engines accept further spellings of one address. Those are refused here, since a rule must see what the engine
//! will act on.

use std::{fmt, str::FromStr};

const MOST_BYTES: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// As a plan would spell it.
    text: String,
    /// The resource's type. A module has none.
    kind: Option<String>,
    is_data: bool,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "expected an address such as aws_db_instance.main, module.net or 'aws_subnet.this[\"a\"]'. A shell removes the \
     quotes around a key, unless the whole address is in single quotes"
)]
pub struct NotAnAddress;

impl FromStr for Address {
    type Err = NotAnAddress;

    fn from_str(text: &str) -> Result<Self, NotAnAddress> {
        let parts = split(text.trim()).filter(|_| text.len() <= MOST_BYTES).ok_or(NotAnAddress)?;
        let mut rest = parts.as_slice();
        while let [("module", None), _, inner @ ..] = rest {
            rest = inner;
        }
        let (kind, is_data) = match rest {
            [] => (None, false),
            [("data", None), (kind, None), _] => (Some(*kind), true),
            [(kind, None), _] if *kind != "data" => (Some(*kind), false),
            _ => return Err(NotAnAddress),
        };
        let spelt: Vec<String> = parts
            .iter()
            .map(|(name, key)| key.as_ref().map_or_else(|| (*name).into(), |key| format!("{name}[{key}]")))
            .collect();
        Ok(Self { text: spelt.join("."), kind: kind.map(String::from), is_data })
    }
}

/// The names between the dots, each with its key.
fn split(mut text: &str) -> Option<Vec<(&str, Option<String>)>> {
    let mut parts = Vec::new();
    loop {
        let end = text.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '-').unwrap_or(text.len());
        let (name, mut rest) = text.split_at(end);
        if !name.starts_with(|c: char| c.is_alphabetic() || c == '_') {
            return None;
        }
        let mut key = None;
        if let Some(inside) = rest.strip_prefix('[') {
            let mut values = serde_json::Deserializer::from_str(inside).into_iter::<serde_json::Value>();
            key = Some(values.next()?.ok().filter(|value| value.is_string() || value.is_u64())?.to_string());
            rest = inside[values.byte_offset()..].strip_prefix(']')?;
        }
        parts.push((name, key));
        if rest.is_empty() {
            return Some(parts);
        }
        text = rest.strip_prefix('.')?;
    }
}

impl Address {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The type of the managed resource that it names, if it names one.
    pub fn managed_kind(&self) -> Option<&str> {
        self.kind.as_deref().filter(|_| !self.is_data)
    }

    pub fn is_data_source(&self) -> bool {
        self.is_data
    }

    /// What follows this address in that of an `instance` which it covers.
    pub fn rest_of<'a>(&self, instance: &'a str) -> Option<&'a str> {
        instance.strip_prefix(&self.text).filter(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_spelt_as_in_a_plan() {
        for (typed, spelt, kind) in [
            (" aws_db.main ", "aws_db.main", Some("aws_db")),
            (r#"module.a["x].y"].module.b[0].t.größe[2]"#, r#"module.a["x].y"].module.b[0].t.größe[2]"#, Some("t")),
            (r#"t.n["\u0061"]"#, r#"t.n["a"]"#, Some("t")),
            ("module.module", "module.module", None),
            ("data.t.n", "data.t.n", None),
        ] {
            let address: Address = typed.parse().unwrap();
            assert_eq!((address.as_str(), address.managed_kind()), (spelt, kind));
        }
    }

    #[test]
    fn any_other_spelling_is_refused() {
        for typed in
            ["", "t", "module", "t.n[a]", "t.n.0", "t.n[00]", "t.n[1.0]", "resource.t.n", "-t.n", "t[0].n", "t.*"]
        {
            assert!(typed.parse::<Address>().is_err(), "{typed}");
        }
    }

    #[test]
    fn it_covers_its_instances_but_not_its_namesakes() {
        let module: Address = "module.db".parse().unwrap();
        let rests = ["module.db[0].t.n", "module.db.t.n", "module.db2.t.n"].map(|instance| module.rest_of(instance));
        assert_eq!(rests, [Some("[0].t.n"), Some(".t.n"), None]);
    }
}
