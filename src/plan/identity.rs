//! A plan's id: a keyed digest of what it would do, and of all that it rests on.

use std::collections::{BTreeMap, BTreeSet};

use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};
use sha2::Sha256;

use super::{
    document::{Plan, attributes},
    pattern::Patterns,
    summary,
};
use crate::api::stack::{Volatile, record::StateIdentity};

/// Without a key, a digest would let anyone who reads a status test guesses at a secret value.
#[derive(Clone)]
pub struct Key(Hmac<Sha256>);

impl Key {
    pub fn new(bytes: &[u8]) -> Option<Self> {
        Hmac::new_from_slice(bytes).ok().filter(|_| bytes.len() >= 16).map(Self)
    }

    pub fn digest<P: AsRef<[u8]>>(&self, parts: impl IntoIterator<Item = P>) -> String {
        let mut mac = self.0.clone();
        for part in parts {
            mac.update(&(part.as_ref().len() as u64).to_be_bytes());
            mac.update(part.as_ref());
        }
        hex::encode(&mac.finalize().into_bytes()[..10])
    }
}

/// Stands for a resource's action, or for the whole of an output or a variable, among attribute names.
const WHOLE: &str = "";

/// A keyed digest of each attribute that a plan touches, by address.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(transparent)]
pub struct Values(BTreeMap<String, BTreeMap<String, String>>);

impl Values {
    pub fn of(plan: &Plan, volatile: &[Volatile], key: &Key) -> Self {
        let volatile: Vec<_> = volatile.iter().map(|entry| (Patterns::of_addresses(&entry.addresses), entry)).collect();
        let mut all = BTreeMap::new();
        for resource in plan.resource_changes.iter().filter(|resource| !summary::actions(resource).is_empty()) {
            let left_out = volatile.iter().filter(|(addresses, _)| addresses.match_address(&resource.address));
            let left_out: Vec<&Volatile> = left_out.map(|(_, entry)| *entry).collect();
            let delta = &resource.change;
            let sides = [delta.before, delta.after, delta.after_unknown].map(attributes);
            let names: BTreeSet<&String> = sides.iter().flat_map(BTreeMap::keys).collect();
            let mut digests: BTreeMap<String, String> = names
                .into_iter()
                .filter_map(|name| {
                    let texts = steady_part(name, sides.each_ref().map(|side| side.get(name).copied()), &left_out)?;
                    Some((name.clone(), key.digest(texts)))
                })
                .collect();
            let previous = resource.previous_address.as_deref().unwrap_or_default();
            digests.insert(WHOLE.into(), key.digest([&delta.actions.join(","), previous, text(delta.importing)]));
            let deposed = resource.deposed.as_ref().map(|id| format!(" (deposed {id})")).unwrap_or_default();
            all.insert(format!("{}{deposed}", resource.address), digests);
        }

        let is_volatile = |address: &str| {
            volatile.iter().any(|(addresses, entry)| {
                !entry.addresses.is_empty() && entry.attributes.is_empty() && addresses.match_name(address)
            })
        };
        let outputs = plan.output_changes.iter().filter(|(_, delta)| !delta.is_no_op()).map(|(name, delta)| {
            (format!("output.{name}"), key.digest([delta.before, delta.after, delta.after_unknown].map(text)))
        });
        let variables = plan.variables.iter().map(|(name, var)| (format!("var.{name}"), key.digest([text(var.value)])));
        let wholes = outputs.chain(variables).filter(|(address, _)| !is_volatile(address));
        all.extend(wholes.map(|(address, digest)| (address, [(WHOLE.into(), digest)].into())));
        Self(all)
    }

    fn digest(&self, key: &Key, of_variables: bool) -> String {
        let chosen = self.0.iter().filter(|(address, _)| address.starts_with("var.") == of_variables);
        key.digest(
            chosen
                .flat_map(|(address, digests)| digests.iter().flat_map(move |(name, digest)| [address, name, digest])),
        )
    }

    /// Where the two differ, in the form that `policy.volatile` takes.
    pub fn differences(&self, other: &Self) -> Vec<Volatile> {
        let none = BTreeMap::new();
        let addresses: BTreeSet<&String> = self.0.keys().chain(other.0.keys()).collect();
        let differing = addresses.into_iter().filter_map(|address| {
            let (ours, theirs) = (self.0.get(address).unwrap_or(&none), other.0.get(address).unwrap_or(&none));
            let names: BTreeSet<&String> = ours.keys().chain(theirs.keys()).collect();
            let names: Vec<String> =
                names.into_iter().filter(|name| ours.get(*name) != theirs.get(*name)).cloned().collect();
            let attributes = if names.first()? == WHOLE { Vec::new() } else { names };
            Some(Volatile { addresses: vec![address.clone()], attributes })
        });
        differing.collect()
    }
}

fn text(value: Option<&RawValue>) -> &str {
    value.map_or("", RawValue::get)
}

/// An attribute's values without their volatile parts, or nothing if all of it is volatile.
fn steady_part(name: &str, sides: [Option<&RawValue>; 3], volatile: &[&Volatile]) -> Option<[String; 3]> {
    let paths = || volatile.iter().flat_map(|entry| &entry.attributes);
    if volatile.iter().any(|entry| entry.attributes.is_empty()) || paths().any(|path| path == name) {
        return None;
    }
    let nested: Vec<&str> = paths().filter_map(|path| path.strip_prefix(name)?.strip_prefix('.')).collect();
    Some(sides.map(|side| {
        if nested.is_empty() {
            return text(side).into();
        }
        // Beyond what can be parsed, the whole value counts.
        serde_json::from_str(text(side)).map_or_else(
            |_| text(side).into(),
            |mut value: Value| {
                for path in &nested {
                    remove(&mut value, path);
                }
                value.to_string()
            },
        )
    }))
}

fn remove(value: &mut Value, path: &str) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| remove(item, path)),
        Value::Object(fields) => {
            fields.remove(path);
            if let Some((inner, rest)) =
                path.split_once('.').and_then(|(first, rest)| Some((fields.get_mut(first)?, rest)))
            {
                remove(inner, rest);
            }
        }
        _ => {}
    }
}

/// What a plan rests on, beside its own values.
pub struct Premises<'a> {
    /// A digest of the configuration files that the engine loaded.
    pub configuration: &'a str,
    pub providers: &'a str,
    pub state: &'a StateIdentity,
    /// The UID of the record's ConfigMap. A record that was lost or restored counts its applies anew.
    pub record_uid: &'a str,
    pub applies: u64,
}

pub const CHANGES: &str = "changes";

/// The digests that make up an id, by name.
pub fn parts(key: &Key, values: &Values, premises: &Premises) -> BTreeMap<String, String> {
    let StateIdentity { location, lineage, serial, resources } = premises.state;
    // Some backends make up a new lineage each time they read a state that was never written.
    let version = if *resources == 0 { String::new() } else { format!("{lineage}/{serial}") };
    [
        (CHANGES, values.digest(key, false)),
        ("variables", values.digest(key, true)),
        ("module", key.digest([premises.configuration])),
        ("providers", key.digest([premises.providers])),
        ("backend", location.clone()),
        ("state", key.digest([&version, premises.record_uid, &premises.applies.to_string()])),
    ]
    .into_iter()
    .map(|(name, digest)| (name.into(), digest))
    .collect()
}

/// The prefix keeps YAML from reading an id as a number.
pub fn id(key: &Key, parts: &BTreeMap<String, String>) -> String {
    format!("plan-{}", key.digest(parts.iter().flat_map(|(name, digest)| [name, digest])))
}
