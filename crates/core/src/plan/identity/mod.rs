//! Computes a plan's id, which is a keyed digest of what the plan would do and of all that it rests on.

use std::collections::BTreeMap;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::api::stack::record::StateIdentity;

pub use values::Values;

mod effect;
mod values;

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

/// What a plan rests on, beside its own values.
pub struct Premises<'a> {
    /// A digest of the configuration files that the engine loaded.
    pub configuration: &'a str,
    pub providers: &'a str,
    /// A digest of the other files that the apply may read, if it reads any that the plan does not show.
    pub files: Option<&'a str>,
    pub state: &'a StateIdentity,
    /// The UID of the record's ConfigMap. A record that was lost or restored counts its applies anew.
    pub record_uid: &'a str,
    pub applies: u64,
    /// The record's epoch.
    pub epoch: u64,
}

pub const CHANGES: &str = "changes";
pub const VARIABLES: &str = "variables";

/// The digests that make up an id, by name.
pub fn parts(key: &Key, values: &Values, premises: &Premises) -> BTreeMap<String, String> {
    let StateIdentity { location, lineage, serial, resources } = premises.state;
    // Some backends make up a new lineage each time they read a state that was never written.
    let version = if *resources == 0 { String::new() } else { format!("{lineage}/{serial}") };
    // A Stack in which nobody has intervened keeps the ids that it had before there were epochs.
    let applies = match premises.epoch {
        0 => premises.applies.to_string(),
        epoch => format!("{}/{epoch}", premises.applies),
    };
    [
        (CHANGES, values.digest(key, false)),
        (VARIABLES, values.digest(key, true)),
        ("module", key.digest([premises.configuration])),
        ("providers", key.digest([premises.providers])),
        ("backend", location.clone()),
        ("state", key.digest([&version, premises.record_uid, &applies])),
    ]
    .into_iter()
    .chain(premises.files.map(|files| ("files", key.digest([files]))))
    .map(|(name, digest)| (name.into(), digest))
    .collect()
}

/// The prefix keeps YAML from reading an id as a number.
pub fn id(key: &Key, parts: &BTreeMap<String, String>) -> String {
    format!("plan-{}", key.digest(parts.iter().flat_map(|(name, digest)| [name, digest])))
}
