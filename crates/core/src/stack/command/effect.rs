//! Works out what a command would do to a state, as the changes that a plan with the same effect would have.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{Command, Operation};
use crate::{
    api::stack::Action,
    plan::{address::Address, summary::Change},
};

/// An instance of a managed resource in a state.
#[derive(Clone, Debug, PartialEq)]
pub struct Instance {
    pub address: String,
    /// Its resource type.
    pub kind: String,
    /// A digest of its attributes.
    pub content: String,
    /// Its attribute `id`, which says which real thing it stands for.
    pub id: Option<String>,
}

impl Instance {
    fn change(&self, action: Action) -> Change {
        Change { address: self.address.clone(), previous_address: None, kind: self.kind.clone(), action }
    }
}

impl Command {
    /// What it would do to a state that has `present`. `pushed` is what the state of a `state push` has.
    pub fn effect(&self, present: &[Instance], pushed: &[Instance]) -> Result<Vec<Change>, String> {
        let mut changes = Vec::new();
        match &self.action {
            Operation::Read(_) | Operation::Unlock(_) => {}
            Operation::Remove(addresses) => {
                for address in addresses {
                    changes.extend(covered(address, present)?.map(|(instance, _)| instance.change(Action::Forget)));
                }
            }
            Operation::Move { from, to } => {
                changes.extend(covered(from, present)?.map(|(instance, rest)| Change {
                    address: format!("{to}{rest}"),
                    previous_address: Some(instance.address.clone()),
                    ..instance.change(Action::Move)
                }));
            }
            Operation::Import { address, .. } => changes.push(Change {
                address: address.to_string(),
                previous_address: None,
                kind: address.managed_kind().unwrap_or_default().into(),
                action: Action::Import,
            }),
            Operation::Untaint(address) => {
                changes.extend(covered(address, present)?.map(|(instance, _)| instance.change(Action::Update)));
            }
            // No action of a plan is like it, and it may touch any resource.
            Operation::ReplaceProvider { .. } => changes.extend(present.iter().map(|it| it.change(Action::Unknown))),
            Operation::Push => changes = difference(present, pushed),
        }
        Ok(changes)
    }
}

/// The other addresses that `changes` give to what the state has, each with the instance as it is known now.
pub(crate) fn aliases(changes: &[Change], present: &[Instance], pushed: &[Instance]) -> Vec<(Change, String)> {
    let moved = changes.iter().filter_map(|change| {
        Some((Change { address: change.previous_address.clone()?, ..change.clone() }, change.address.clone()))
    });
    let known: BTreeMap<_, _> = present.iter().filter_map(|it| Some(((&it.kind, it.id.as_ref()?), it))).collect();
    let new: BTreeSet<_> = changes.iter().filter(|it| it.action == Action::Import).map(|it| &it.address).collect();
    let copied = pushed.iter().filter(|it| new.contains(&it.address)).filter_map(|copy| {
        Some((known.get(&(&copy.kind, copy.id.as_ref()?))?.change(Action::Move), copy.address.clone()))
    });
    moved.chain(copied).collect()
}

/// The instances under `address`, each with the rest of its own.
///
/// An address that seems to cover nothing is refused. If the engine read it otherwise, it would act unjudged.
fn covered<'a>(
    address: &Address,
    present: &'a [Instance],
) -> Result<impl Iterator<Item = (&'a Instance, &'a str)>, String> {
    let found: Vec<_> = present.iter().filter_map(|it| Some((it, address.rest_of(&it.address)?))).collect();
    if found.is_empty() && !address.is_data_source() {
        return Err(format!("The state has no resource at {address}. `state list` shows what it has."));
    }
    Ok(found.into_iter())
}

fn difference(present: &[Instance], pushed: &[Instance]) -> Vec<Change> {
    let mut new: BTreeMap<&str, &Instance> = pushed.iter().map(|it| (it.address.as_str(), it)).collect();
    let mut changes = Vec::new();
    for old in present {
        match new.get(old.address.as_str()) {
            // An address that now stands for another thing has lost the first.
            Some(next) if next.id == old.id => {
                changes.extend((next.content != old.content).then(|| old.change(Action::Update)));
                new.remove(old.address.as_str());
            }
            _ => changes.push(old.change(Action::Forget)),
        }
    }
    changes.extend(new.into_values().map(|instance| instance.change(Action::Import)));
    changes
}

/// The JSON of a plan with these changes and no values, for `policy.checks`.
pub fn as_plan(changes: &[Change]) -> String {
    let resource = |change: &Change| {
        let action = match change.action {
            Action::Import | Action::Move => "no-op".into(),
            other => other.to_string(),
        };
        let mut resource = json!({"address": change.address, "mode": "managed", "type": change.kind});
        resource["change"] = json!({"actions": [action], "before": {}, "after": {}});
        if change.action == Action::Import {
            resource["change"]["importing"] = json!({});
        }
        if let Some(previous) = &change.previous_address {
            resource["previous_address"] = previous.as_str().into();
        }
        resource
    };
    json!({"format_version": "1.2", "resource_changes": changes.iter().map(resource).collect::<Value>()}).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::{document::Plan, summary::Summary};

    fn instance(address: &str, id: &str, content: &str) -> Instance {
        Instance { address: address.into(), kind: "t".into(), content: content.into(), id: Some(id.into()) }
    }

    fn effect(line: &str, pushed: &[Instance]) -> Result<Vec<String>, String> {
        let present = ["t.a", "t.ab", "module.m[0].t.b", "module.m[1].t.b"].map(|address| instance(address, "1", ""));
        let command = Command::parse(&line.split(' ').map(String::from).collect::<Vec<_>>()).unwrap();
        let changes = command.effect(&present, pushed)?;
        assert_eq!(Summary::of(&Plan::parse(&as_plan(&changes)).unwrap()).changes, changes, "a check sees the same");
        Ok(changes.iter().map(|change| format!("{} {}", change.action, change.address)).collect())
    }

    #[test]
    fn a_command_is_judged_for_each_instance_that_it_covers() {
        let forgotten = ["forget t.a", "forget module.m[0].t.b", "forget module.m[1].t.b"];
        assert_eq!(effect("state rm t.a module.m data.t.d", &[]).unwrap(), forgotten);
        assert_eq!(effect("state mv module.m[1] module.n", &[]).unwrap(), ["move module.n.t.b"]);
        assert_eq!(effect("import t.c 7", &[]).unwrap(), ["import t.c"]);
        assert!(effect("state rm t.a module.m.t.b", &[]).unwrap_err().contains("no resource at module.m.t.b"));
    }

    #[test]
    fn a_push_that_lists_one_thing_twice_gives_it_another_address() {
        let present = [instance("t.a", "1", ""), instance("t.b", "2", "")];
        let pushed = [&present[..], &[instance("t.copy", "2", ""), instance("t.new", "3", "")]].concat();
        let found = aliases(&difference(&present, &pushed), &present, &pushed);
        assert_eq!(found, [(present[1].change(Action::Move), "t.copy".into())]);
    }

    #[test]
    fn a_push_forgets_what_it_lacks_or_points_elsewhere() {
        let pushed = [instance("t.a", "1", "other"), instance("t.ab", "2", ""), instance("module.m[0].t.b", "1", "")];
        let expected = ["update t.a", "forget t.ab", "forget module.m[1].t.b", "import t.ab"];
        assert_eq!(effect("state push -", &pushed).unwrap(), expected);
    }
}
