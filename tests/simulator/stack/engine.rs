//! A small module, the real resources that it makes, and their state.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use terrace::{
    api::stack::{Action, StackSpec, record::StateIdentity},
    names,
};

use crate::model::{Api, Kind, text};

/// Updated in place, and the one that drifts.
pub const SERVER: &str = "model.server";
/// Replaced when it changes, and the Stack's output.
pub const DISK: &str = "model.disk";
/// Differs in every plan, so that a repeated run shows as a repeated apply.
const STAMP: &str = "model.stamp";
pub const DRIFTED: &str = "drifted";

/// Values by address.
pub type Resources = BTreeMap<String, String>;

/// What the module asks for, or nothing if an input is missing.
pub fn desired(api: &Api, spec: &StackSpec) -> Option<Resources> {
    let mut server = spec.vars["size"].to_string();
    for entry in &spec.vars_from {
        let name = match (&entry.secret, &entry.stack) {
            (Some(secret), _) => secret.name.clone(),
            (_, stack) => names::outputs_secret(&stack.as_ref()?.name),
        };
        server += text(&api.get(Kind::Secret, &name)?.json["data"]["value"]);
    }
    let mut all = Resources::from([(SERVER.into(), server), (DISK.into(), spec.vars["disk"].to_string())]);
    for (variable, address) in [("queue", "model.queue"), ("stamp", STAMP)] {
        all.extend((spec.vars[variable] == true).then(|| (address.into(), "on".into())));
    }
    Some(all)
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub lineage: u64,
    pub serial: u64,
    pub resources: Resources,
}

impl State {
    pub fn identity(&self) -> StateIdentity {
        StateIdentity {
            location: "here".into(),
            lineage: if self.serial == 0 { String::new() } else { self.lineage.to_string() },
            serial: self.serial,
            resources: self.resources.len() as u64,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub address: String,
    pub action: Action,
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(Default)]
pub struct Cloud {
    pub real: Resources,
    pub state: State,
    pub backups: Vec<State>,
}

impl Cloud {
    pub fn plan(&self, desired: &Resources) -> Vec<Change> {
        let addresses: BTreeSet<&String> = desired.keys().chain(self.state.resources.keys()).collect();
        let changes = addresses.into_iter().filter_map(|address| {
            let known = self.state.resources.get(address);
            let (before, after) = (known.and(self.real.get(address)), desired.get(address));
            let action = match (before, after) {
                (_, None) => Action::Delete,
                (None, _) => Action::Create,
                _ if before == after && address != STAMP => return None,
                _ if address == DISK => Action::Replace,
                _ => Action::Update,
            };
            Some(Change { address: address.clone(), action, before: before.cloned(), after: after.cloned() })
        });
        changes.collect()
    }

    /// The plan as `show -json` prints it.
    pub fn show(&self, changes: &[Change]) -> String {
        let entry = |address: &str, actions: Value, before: Option<&String>, after: Option<&String>| {
            let [before, after] = [before, after].map(|side| side.map(|value| json!({"value": value})));
            json!({"address": address, "type": "model", "change": {"actions": actions, "before": before, "after": after}})
        };
        let planned = changes.iter().map(|Change { address, action, before, after }| {
            let actions = if *action == Action::Replace { json!(["delete", "create"]) } else { json!([action]) };
            entry(address, actions, before.as_ref(), after.as_ref())
        });
        let drifted = self.state.resources.iter().filter_map(|(address, known)| {
            let real = self.real.get(address);
            let actions = json!([if real.is_some() { "update" } else { "delete" }]);
            (real != Some(known)).then(|| entry(address, actions, Some(known), real))
        });
        let (planned, drifted): (Vec<Value>, Vec<Value>) = (planned.collect(), drifted.collect());
        json!({"format_version": "1.2", "resource_changes": planned, "resource_drift": drifted}).to_string()
    }

    /// Makes one change for real. The state learns of it only in [`Cloud::save`], which a crash skips.
    pub fn make(&mut self, change: &Change) {
        set(&mut self.real, change);
    }

    pub fn save(&mut self, made: &[Change]) {
        if made.is_empty() {
            return;
        }
        self.backups.push(self.state.clone());
        self.state.serial += 1;
        for change in made {
            set(&mut self.state.resources, change);
        }
    }
}

fn set(resources: &mut Resources, change: &Change) {
    match &change.after {
        Some(value) => resources.insert(change.address.clone(), value.clone()),
        None => resources.remove(&change.address),
    };
}
