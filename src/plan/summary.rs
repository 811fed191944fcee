//! A plan's changes, without their values.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::value::RawValue;

use super::document::{Plan, ResourceChange, attributes};
use crate::api::stack::{Action, Destructive, PlanStatus, record::LISTED_ADDRESSES};

/// One thing that a plan does to one resource. An import that is also replaced is two changes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub address: String,
    pub previous_address: Option<String>,
    pub kind: String,
    pub action: Action,
    /// Whether it puts back something that was changed outside the engine.
    pub undoes_drift: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub changes: Vec<Change>,
    pub outputs_changed: bool,
    /// The addresses that the state has, and that the plan does not make anew.
    pub tracked: BTreeSet<String>,
}

impl Summary {
    pub fn of(plan: &Plan) -> Self {
        let drift: BTreeMap<&str, &ResourceChange> =
            plan.resource_drift.iter().map(|drift| (drift.address.as_str(), drift)).collect();
        let changes = plan.resource_changes.iter().flat_map(|resource| {
            let undoes_drift = drift.get(resource.address.as_str()).is_some_and(|drift| undoes(resource, drift));
            actions(resource).into_iter().map(move |action| Change {
                address: resource.address.clone(),
                previous_address: resource.previous_address.clone(),
                kind: resource.kind.clone(),
                action,
                undoes_drift,
            })
        });
        let tracked =
            plan.resource_changes.iter().filter(|one| one.change.actions.iter().all(|action| action != "create"));
        Self {
            tracked: tracked.map(|one| one.address.clone()).collect(),
            changes: changes.collect(),
            outputs_changed: plan.output_changes.values().any(|delta| !delta.is_no_op()),
        }
    }

    pub fn addresses<'a>(&'a self, actions: &'a [Action]) -> impl Iterator<Item = &'a str> {
        self.changes.iter().filter(|change| actions.contains(&change.action)).map(|change| change.address.as_str())
    }

    pub fn count(&self, actions: &[Action]) -> u64 {
        self.addresses(actions).count() as u64
    }

    /// The counts and the destructive changes. The id and the verdict are left for the caller.
    pub fn status(&self) -> PlanStatus {
        let mut destructive = self.changes.iter().filter(|change| change.action.is_destructive());
        let listed = destructive.by_ref().take(LISTED_ADDRESSES);
        let listed =
            listed.map(|change| Destructive { address: change.address.clone(), action: change.action }).collect();
        PlanStatus {
            add: self.count(&[Action::Create, Action::Replace]),
            change: self.count(&[Action::Update]),
            destroy: self.count(&[Action::Delete, Action::Replace]),
            import: self.count(&[Action::Import]),
            forget: self.count(&[Action::Forget]),
            moved: self.count(&[Action::Move]),
            outputs_changed: self.outputs_changed,
            destructive: listed,
            destructive_omitted: Some(destructive.count() as u64).filter(|omitted| *omitted > 0),
            ..PlanStatus::default()
        }
    }
}

pub(super) fn actions(resource: &ResourceChange) -> Vec<Action> {
    let names: Vec<&str> = resource.change.actions.iter().map(String::as_str).collect();
    let mut actions = match names[..] {
        // OpenTofu lists the opening of an ephemeral resource, which leaves nothing behind.
        ["no-op" | "read" | "open"] => vec![],
        ["create"] => vec![Action::Create],
        ["update"] => vec![Action::Update],
        ["delete"] => vec![Action::Delete],
        ["forget"] => vec![Action::Forget],
        ["delete", "create"] | ["create", "delete"] => vec![Action::Replace],
        ["forget", "create"] | ["create", "forget"] => vec![Action::Create, Action::Forget],
        _ => vec![Action::Unknown],
    };
    if resource.change.importing.is_some() {
        actions.push(Action::Import);
    }
    if resource.previous_address.as_ref().is_some_and(|previous| *previous != resource.address) {
        actions.push(Action::Move);
    }
    actions
}

/// Computed attributes drift all the time, so only one that the plan sets to something else counts.
fn undoes(planned: &ResourceChange, drift: &ResourceChange) -> bool {
    if drift.change.actions == ["delete"] {
        return true;
    }
    let (recorded, real) = (attributes(drift.change.before), attributes(drift.change.after));
    attributes(planned.change.after).iter().any(|(name, wanted)| {
        let real = real.get(name).copied().map(RawValue::get);
        real != recorded.get(name).copied().map(RawValue::get) && real != Some(wanted.get())
    })
}
