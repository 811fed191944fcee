//! Keeps the baseline: the real world as the Stack last agreed with it. A hand edit is a difference from the baseline.
//!
//! The state cannot stand in for it. A clean plan does not write the state, so the state misses a hand edit that the
//! module has since adopted. An apply or a refresh from a laptop does write it, and so hides an edit. And a provider
//! may store a value there that it never managed to set.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{
    document::{Plan, ResourceChange},
    identity::Key,
    shape::Shape,
};
use crate::api::stack::record::StateIdentity;

/// A stored format. It holds keyed digests, and no value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub struct Baseline {
    /// Whether it has ever been taken. If not, the state is the best account of what was agreed.
    taken: bool,
    /// The attributes of each resource instance, by address.
    resources: BTreeMap<String, Shape>,
    /// A digest of each change that a plan still wanted right after it had been applied.
    recurring: BTreeSet<String>,
    /// A digest of each attribute for which a plan wanted yet another value right after an apply, as with a token.
    varying: BTreeSet<String>,
}

/// The current object of a `resource` block in a state.
pub struct Instance<'a> {
    pub address: String,
    pub attributes: Option<&'a RawValue>,
}

/// One resource of a plan, as it really is and as the plan wants it.
pub(super) struct Sides {
    pub real: Shape,
    pub wanted: Shape,
}

impl Sides {
    pub(super) fn of(resource: &ResourceChange, key: &Key) -> Self {
        let delta = &resource.change;
        let real = Shape::of(delta.before, key);
        let wanted =
            if delta.is_no_op() { real.clone() } else { Shape::planned(delta.after, delta.after_unknown, key) };
        Self { real, wanted }
    }

    pub(super) fn names(&self) -> BTreeSet<&str> {
        self.real.names().chain(self.wanted.names()).collect()
    }

    /// Whether the plan sets the attribute `name` to something else.
    fn changes(&self, name: &str) -> bool {
        self.real.get(name) != self.wanted.get(name)
    }

    /// Whether each attribute that the plan changes still has its old value in `left`. The others show nothing, since a
    /// state may spell a value otherwise than a plan does.
    fn is_pending_in(&self, left: &Shape) -> bool {
        self.names().into_iter().filter(|name| self.changes(name)).all(|name| left.get(name) == self.real.get(name))
    }

    /// Whether the attribute has a value that is neither the one `before` an update, nor the one that the update `left`.
    /// A service that drops a value has the old one or none, so this is someone's edit.
    fn has_moved_on(&self, name: &str, before: &Shape, left: &Shape) -> bool {
        let real = self.real.get(name);
        *real != Shape::Blank && real != before.get(name) && real != left.get(name)
    }

    fn fingerprint(&self, address: &str, name: &str, key: &Key) -> String {
        key.digest([address, name, &self.real.get(name).spelled_out(), &self.wanted.get(name).spelled_out()])
    }
}

fn managed<'a>(plan: &'a Plan) -> impl Iterator<Item = &'a ResourceChange<'a>> {
    plan.resource_changes.iter().filter(|resource| resource.is_managed())
}

/// What the state has, for each resource in which the refresh found something else.
fn recorded_values<'a>(plan: &'a Plan) -> BTreeMap<&'a str, Option<&'a RawValue>> {
    plan.resource_drift.iter().map(|drift| (drift.address.as_str(), drift.change.before)).collect()
}

impl Baseline {
    pub fn exists(&self) -> bool {
        self.taken
    }

    /// What is still true of a baseline whose values are outdated, as after a crash: a service that dropped a value
    /// yesterday drops it today, and that is no hand edit.
    #[must_use]
    fn only_habits(self) -> Self {
        Self { recurring: self.recurring, varying: self.varying, ..Self::default() }
    }

    pub(super) fn agreed(&self, resource: &ResourceChange) -> Option<&Shape> {
        self.resources.get(resource.address_in_state()).or_else(|| self.resources.get(&resource.address))
    }

    pub(super) fn recurs(&self, address: &str, name: &str, sides: &Sides, key: &Key) -> bool {
        !self.recurring.is_empty() && self.recurring.contains(&sides.fingerprint(address, name, key))
    }

    pub(super) fn varies(&self, address: &str, name: &str, key: &Key) -> bool {
        !self.varying.is_empty() && self.varying.contains(&key.digest([address, name]))
    }

    /// Takes the real value of each attribute that `plan` leaves alone. Nothing in the plan may be asked for, or a
    /// version of the module that is later withdrawn could adopt a hand edit.
    pub fn accept(&mut self, plan: &Plan, key: &Key) {
        let recorded = recorded_values(plan);
        let mut still_wanted = BTreeSet::new();
        for resource in managed(plan) {
            let (address, sides) = (&resource.address, Sides::of(resource, key));
            for name in sides.names().into_iter().filter(|name| sides.changes(name)) {
                still_wanted.extend([sides.fingerprint(address, name, key), key.digest([address, name])]);
            }
            let in_state = recorded.get(address.as_str()).map(|values| Shape::of(*values, key));
            let mut agreed = match (self.resources.get(address), in_state) {
                (Some(agreed), _) => agreed.clone(),
                // Someone else has put it into the state, and the module does not want it.
                (None, _) if self.taken && resource.change.after.is_none() => continue,
                (None, Some(in_state)) => in_state,
                (None, None) if resource.change.before.is_some() => sides.real.clone(),
                (None, None) => continue,
            };
            if resource.change.before.is_some() && resource.change.after.is_some() {
                let names: BTreeSet<String> = agreed.names().chain(sides.real.names()).map(String::from).collect();
                for name in names.iter().filter(|name| !sides.changes(name)) {
                    agreed.set(name, sides.real.get(name).clone());
                }
            }
            self.resources.insert(address.clone(), agreed);
        }
        self.recurring.retain(|digest| still_wanted.contains(digest));
        self.varying.retain(|digest| still_wanted.contains(digest));
        self.taken = true;
    }

    /// Forgets the resources that are neither in the state nor in the module. `plan` must cover the whole module.
    pub(crate) fn forget_absent(&mut self, plan: &Plan) {
        let present: BTreeSet<&str> =
            managed(plan).flat_map(|resource| [resource.address_in_state(), &resource.address]).collect();
        self.resources.retain(|address, _| present.contains(address.as_str()));
    }

    /// Takes what an apply of `plan` left in the `state`. `has_failed` tells the resources that it gave an error for.
    pub fn note_apply(&mut self, plan: &Plan, state: &[Instance], has_failed: &dyn Fn(&str) -> bool, key: &Key) {
        let mut left: BTreeMap<String, Shape> =
            state.iter().map(|object| (object.address.clone(), Shape::of(object.attributes, key))).collect();
        let planned: BTreeSet<&str> = managed(plan).map(ResourceChange::address_in_state).collect();
        for (address, agreed) in self.resources.iter().filter(|(address, _)| !planned.contains(address.as_str())) {
            // A partial apply has not looked at it.
            left.entry(address.clone()).and_modify(|shape| shape.clone_from(agreed));
        }
        let recorded = recorded_values(plan);
        for resource in managed(plan) {
            let (address, delta) = (&resource.address, &resource.change);
            let sides = Sides::of(resource, key);
            let is_left_over = match left.get(address) {
                None => delta.actions == ["create"],
                // Some providers store the wanted values even though the update has failed.
                Some(_) if delta.actions == ["update"] && has_failed(address) => true,
                Some(shape) => !delta.is_no_op() && delta.before.is_some() && sides.is_pending_in(shape),
            };
            // What the apply did not get to stays as it was agreed, although the state now has its hand edits.
            let in_state = recorded.get(address.as_str()).map(|values| Shape::of(*values, key));
            let agreed = self.agreed(resource).cloned().or(in_state).or(delta.before.map(|_| sides.real));
            if let Some(agreed) = agreed.filter(|_| is_left_over) {
                left.insert(address.clone(), agreed);
            }
        }
        self.resources = left;
        self.taken = true;
    }

    /// Learns from `again`, a plan that was made right after `applied` was applied. Whatever the apply has just set and
    /// `again` wants to set once more is a perpetual diff. `undone` are the resources whose hand edits the apply undid.
    ///
    /// Where two resources set one value, putting either right puts the other wrong, so that counts too. Any other
    /// difference may be a hand edit that was made while the apply ran, and stays one.
    pub fn note_second_plan(&mut self, applied: &Plan, undone: &BTreeSet<&str>, again: &Plan, key: &Key) {
        let first: BTreeMap<&str, (&ResourceChange, Sides)> = managed(applied)
            .filter(|resource| !resource.change.is_no_op())
            .map(|resource| (resource.address.as_str(), (resource, Sides::of(resource, key))))
            .collect();
        let mut put_right = Vec::new();
        for (address, (_, sides)) in &first {
            let has_recurred = sides.names().into_iter().any(|name| self.recurs(address, name, sides, key));
            if has_recurred || undone.contains(address) {
                put_right.extend(self.resources.get(*address).cloned());
            }
        }
        let recorded = recorded_values(again);
        for resource in managed(again).filter(|resource| !resource.change.is_no_op()) {
            let (address, now) = (&resource.address, Sides::of(resource, key));
            let earlier = first.get(address.as_str());
            // Another resource of the same apply may have overwritten what this one's update left in the state.
            let is_alone = || first.keys().all(|other| other == address || !self.has_link(address, other));
            let left = recorded
                .get(address.as_str())
                .filter(|_| earlier.is_some() && is_alone())
                .map(|values| Shape::of(*values, key));
            let is_rival = earlier.is_none()
                && self.resources.get(address).is_some_and(|own| put_right.iter().any(|other| are_linked(own, other)));
            for name in now.names().into_iter().filter(|name| now.changes(name)) {
                let was_set = earlier.is_some_and(|(applied, sides)| {
                    let is_edited = left.as_ref().is_some_and(|left| now.has_moved_on(name, &sides.real, left));
                    (sides.changes(name) && !is_edited)
                        || applied.change.actions.iter().any(|action| action == "create")
                });
                if !was_set && !is_rival {
                    continue;
                }
                self.recurring.insert(now.fingerprint(address, name, key));
                let has_taken = earlier.is_some_and(|(_, sides)| now.real.get(name) == sides.wanted.get(name));
                if has_taken && !now.wanted.get(name).has_unknown() {
                    self.varying.insert(key.digest([address, name]));
                }
                if resource.change.before.is_some() {
                    self.resources.entry(address.clone()).or_default().set(name, now.real.get(name).clone());
                }
            }
        }
        self.accept(again, key);
    }

    fn has_link(&self, address: &str, other: &str) -> bool {
        self.resources.get(address).zip(self.resources.get(other)).is_some_and(|(one, other)| are_linked(one, other))
    }
}

/// Whether one of two resources names the other's id, as a rule names its security group.
fn are_linked(one: &Shape, other: &Shape) -> bool {
    let names = |holder: &Shape, named: &Shape| *named.get("id") != Shape::Blank && holder.contains(named.get("id"));
    names(one, other) || names(other, one)
}

/// A baseline with what it is of. A stored format.
#[derive(Clone, Deserialize, Serialize)]
pub struct StoredBaseline {
    /// See [`basis`].
    pub basis: String,
    pub baseline: Baseline,
}

impl StoredBaseline {
    /// What still holds for a plan on this basis.
    pub fn for_basis(self, basis: &str) -> Baseline {
        if self.basis == basis { self.baseline } else { self.baseline.only_habits() }
    }
}

/// A baseline's values say nothing about another state, or under another key, or after an apply that never updated them.
pub fn basis(key: &Key, state: &StateIdentity, applies: u64) -> String {
    key.digest([&state.location, &state.lineage, &applies.to_string()])
}
