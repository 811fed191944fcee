//! Lists and counts a plan's changes, without their values. An action that Terrace does not know counts as destructive.

use std::collections::BTreeSet;

use super::document::{Plan, ResourceChange};
use crate::api::stack::{Action, Destructive, PlanStatus, record::LISTED_ADDRESSES};

/// One thing that a plan does to one resource. An import that is also replaced is two changes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub address: String,
    pub previous_address: Option<String>,
    pub kind: String,
    pub action: Action,
}

#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub changes: Vec<Change>,
    pub outputs_changed: bool,
    /// Whether the apply would read a data source.
    pub reads: bool,
    /// The addresses that the state has, and that the plan does not make anew.
    pub tracked: BTreeSet<String>,
}

impl Summary {
    pub fn of(plan: &Plan) -> Self {
        let changes = plan.resource_changes.iter().flat_map(|resource| {
            actions(resource).into_iter().map(move |action| Change {
                address: resource.address.clone(),
                previous_address: resource.previous_address.clone(),
                kind: resource.kind.clone(),
                action,
            })
        });
        let invocations = plan.action_invocations.iter().map(|invocation| Change {
            address: invocation.address.clone(),
            previous_address: None,
            kind: invocation.kind.clone(),
            action: Action::Invoke,
        });
        let tracked =
            plan.resource_changes.iter().filter(|one| one.change.actions.iter().all(|action| action != "create"));
        Self {
            tracked: tracked.map(|one| one.address.clone()).collect(),
            reads: plan.resource_changes.iter().any(|resource| resource.change.actions == ["read"]),
            changes: changes.chain(invocations).collect(),
            outputs_changed: plan.output_changes.values().any(|delta| !delta.is_no_op()),
        }
    }

    /// Whether all that the plan does is read. The data source of a `check` block is read again by every apply, which the
    /// engine's exit code counts as a change.
    pub(crate) fn only_reads(&self) -> bool {
        self.reads && self.changes.is_empty() && !self.outputs_changed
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
            invoke: Some(self.count(&[Action::Invoke])).filter(|count| *count > 0),
            outputs_changed: self.outputs_changed,
            destructive: listed,
            destructive_omitted: Some(destructive.count() as u64).filter(|omitted| *omitted > 0),
            ..PlanStatus::default()
        }
    }
}

pub fn actions(resource: &ResourceChange) -> Vec<Action> {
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
