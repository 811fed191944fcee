//! Computes a keyed digest of what a plan does to each attribute, apart from what `policy.volatile` leaves out.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use super::{Key, effect};
use crate::{
    api::stack::Volatile,
    plan::{
        declarations::{Declarations, Setting},
        document::{Delta, Invocation, Plan, ResourceChange, attributes, text},
        pattern::Patterns,
        summary,
    },
};

/// Stands for a resource's action, or for the whole of an output or a variable, among attribute names.
const WHOLE: &str = "";

/// A keyed digest of each attribute that a plan touches, by address.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(transparent)]
pub struct Values(BTreeMap<String, BTreeMap<String, String>>);

/// Which release's rules make the digests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Version {
    /// Every value of a changed resource counts, even one that merely moves between plans, and actions do not.
    One,
    Two,
}

impl Values {
    pub fn of(plan: &Plan, volatile: &[Volatile], key: &Key) -> Self {
        Self::by_rules(Version::Two, plan, volatile, key)
    }

    /// The digests that went into the ids of version 1, which people may still hold as approvals.
    pub fn of_version_1(plan: &Plan, volatile: &[Volatile], key: &Key) -> Self {
        Self::by_rules(Version::One, plan, volatile, key)
    }

    fn by_rules(version: Version, plan: &Plan, volatile: &[Volatile], key: &Key) -> Self {
        let volatile = volatile.iter().map(|entry| (Patterns::of_addresses(&entry.addresses), entry)).collect();
        let digester = Digester { version, volatile, key };
        let mut all = BTreeMap::new();
        let declarations = Declarations::of(plan);
        for resource in plan.resource_changes.iter().filter(|resource| !summary::actions(resource).is_empty()) {
            let deposed = resource.deposed.as_ref().map(|id| format!(" (deposed {id})")).unwrap_or_default();
            all.insert(format!("{}{deposed}", resource.address), digester.resource(resource, &declarations));
        }
        if version == Version::Two {
            // One action can be invoked several times, and in a plan the invocations have a fixed order.
            for (position, invocation) in plan.action_invocations.iter().enumerate() {
                let digests = all.entry(invocation.address.clone()).or_default();
                digester.add_invocation(position, invocation, digests);
            }
        }
        let refreshed = plan.refreshed_values();
        let outputs = plan
            .output_changes
            .iter()
            .filter_map(|(name, delta)| Some((format!("output.{name}"), digester.output(delta, &refreshed)?)));
        let variables = plan.variables.iter().map(|(name, var)| (format!("var.{name}"), key.digest([text(var.value)])));
        let wholes = outputs.chain(variables).filter(|(address, _)| !digester.leaves_out_whole(address));
        all.extend(wholes.map(|(address, digest)| (address, [(WHOLE.into(), digest)].into())));
        Self(all)
    }

    /// Adds which resources a plan that only refreshes would update in the state, or drop from it. Their values are left
    /// out, since computed ones move between any two plans.
    pub(crate) fn with_refresh(mut self, plan: &Plan, key: &Key) -> Self {
        for drift in &plan.resource_drift {
            let digests = self.0.entry(drift.address.clone()).or_default();
            digests.insert(WHOLE.into(), key.digest(["refresh", &drift.change.actions.join(",")]));
        }
        self
    }

    pub(super) fn digest(&self, key: &Key, of_variables: bool) -> String {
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

struct Digester<'a> {
    version: Version,
    volatile: Vec<(Patterns, &'a Volatile)>,
    key: &'a Key,
}

impl Digester<'_> {
    fn volatile_at(&self, address: &str) -> Vec<&Volatile> {
        let matching = self.volatile.iter().filter(|(addresses, _)| addresses.match_address(address));
        matching.map(|(_, entry)| *entry).collect()
    }

    fn leaves_out_whole(&self, address: &str) -> bool {
        self.volatile.iter().any(|(addresses, entry)| {
            !entry.addresses.is_empty() && entry.attributes.is_empty() && addresses.match_name(address)
        })
    }

    fn resource(&self, resource: &ResourceChange, declarations: &Declarations) -> BTreeMap<String, String> {
        let (delta, volatile) = (&resource.change, self.volatile_at(&resource.address));
        let settings = declarations.settings(resource);
        let sides = [delta.before, delta.after, delta.after_unknown].map(attributes);
        let names: BTreeSet<&String> = sides.iter().flat_map(BTreeMap::keys).collect();
        let mut digests = BTreeMap::new();
        for name in names {
            let Some(texts) = steady_part(name, sides.each_ref().map(|side| side.get(name).copied()), &volatile) else {
                continue;
            };
            let digest = match self.version {
                Version::One => Some(self.key.digest(texts)),
                Version::Two => {
                    let effect = effect::on_attribute(delta, &texts, &Setting::of_resource(&settings).within(name));
                    effect.map(|effect| self.key.digest([effect]))
                }
            };
            digests.extend(digest.map(|digest| (name.clone(), digest)));
        }
        let previous = resource.previous_address.as_deref().unwrap_or_default();
        digests.insert(WHOLE.into(), self.key.digest([&delta.actions.join(","), previous, text(delta.importing)]));
        digests
    }

    fn add_invocation(&self, position: usize, invocation: &Invocation, digests: &mut BTreeMap<String, String>) {
        let mut chain = |name: &str, parts: &[String]| {
            let digest = digests.entry(name.into()).or_default();
            *digest = self.key.digest([&*digest].into_iter().chain(parts));
        };
        chain(WHOLE, &[position.to_string(), text(invocation.lifecycle_action_trigger).into()]);
        let volatile = self.volatile_at(&invocation.address);
        let (values, unknown) = (attributes(invocation.config_values), attributes(invocation.config_unknown));
        for name in values.keys().chain(unknown.keys()).collect::<BTreeSet<_>>() {
            let sides = [None, values.get(name).copied(), unknown.get(name).copied()];
            if let Some(texts) = steady_part(name, sides, &volatile) {
                chain(name, &texts);
            }
        }
    }

    fn output(&self, delta: &Delta, refreshed: &BTreeSet<String>) -> Option<String> {
        match self.version {
            _ if delta.is_no_op() => None,
            Version::One => Some(self.key.digest([delta.before, delta.after, delta.after_unknown].map(text))),
            Version::Two => effect::on_output(delta, refreshed).map(|effect| self.key.digest([effect])),
        }
    }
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
