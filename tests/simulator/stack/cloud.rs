//! A small module, the real resources that it makes, and their state, with the habits of real providers.
//!
//! Every refresh turns a resource's `tags` from null into `{}` and moves its computed `seen`, and every plan reads the
//! data source of a `check` block. The variable `habits` adds the resources that no apply can settle.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use terrace_core::{
    api::{
        names,
        stack::{
            Action, PlanOptions, StackSpec,
            record::{Replan, StateIdentity},
        },
    },
    plan::baseline::StoredBaseline,
};

use super::{backend::Backend, plans::SavedPlan};
use crate::model::{Kind, World, text};

/// Updated in place, and the one that drifts.
pub const SERVER: &str = "model.server";
/// Replaced when it changes, and the Stack's output.
pub const DISK: &str = "model.disk";
/// Has the upstream's disk, which it reads from the upstream's state.
pub const LINK: &str = "model.link";
/// Comes and goes with a variable.
pub const QUEUE: &str = "model.queue";
/// Differs in every plan, so that a repeated run shows as a repeated apply.
const STAMP: &str = "model.stamp";
/// The service drops its value, though the state has it.
const PARAMETER: &str = "model.parameter";
/// Written into the runner's Pod.
const FILE: &str = "local_file.settings";
/// These never match the module for long.
pub const RESTLESS: [&str; 3] = [STAMP, PARAMETER, FILE];
pub const DRIFTED: &str = "drifted";

/// Values by address.
pub type Resources = BTreeMap<String, String>;

/// The branch that every Stack follows.
#[derive(Default)]
pub struct Repository {
    pub commit: u64,
    /// Part of each server's value. A commit to a README leaves it alone.
    pub edition: u64,
}

/// What the module asks for, or nothing if an input is missing.
pub fn desired(world: &World, spec: &StackSpec) -> Option<Resources> {
    desired_in(world, spec, world.stack.repository.edition)
}

/// The same for another edition than the branch has.
pub fn desired_in(world: &World, spec: &StackSpec, edition: u64) -> Option<Resources> {
    let mut server = format!("{}/{edition}/", spec.vars["size"]);
    for entry in &spec.vars_from {
        let name = match (&entry.secret, &entry.stack) {
            (Some(secret), _) => secret.name.clone(),
            (_, stack) => names::outputs_secret(&stack.as_ref()?.name),
        };
        server += text(&world.api.get(Kind::Secret, &name)?.json["data"]["value"]);
    }
    let mut all = Resources::from([(SERVER.into(), server), (DISK.into(), spec.vars["disk"].to_string())]);
    for need in &spec.needs {
        all.insert(LINK.into(), world.stack.clouds[&need.stack].backend.state.resources.get(DISK)?.clone());
    }
    for (variable, address) in
        [("queue", QUEUE), ("stamp", STAMP), ("habits", STAMP), ("habits", PARAMETER), ("habits", FILE)]
    {
        all.extend((spec.vars.get(variable) == Some(&json!(true))).then(|| (address.into(), "on".into())));
    }
    Some(all)
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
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

impl Change {
    pub fn make_in(&self, resources: &mut Resources) {
        match &self.after {
            Some(value) => resources.insert(self.address.clone(), value.clone()),
            None => resources.remove(&self.address),
        };
    }
}

#[derive(Default)]
pub struct Cloud {
    pub real: Resources,
    pub backend: Backend,
    /// What applies have set, whatever people have edited since.
    pub applied: Resources,
    pub baseline: Option<StoredBaseline>,
    refreshes: u64,
}

impl Cloud {
    /// `in_pod` is what this run's own apply has written into its Pod.
    pub fn plan(&mut self, desired: &Resources, in_pod: &Resources, replan: Option<&Replan>) -> SavedPlan {
        let options = replan.map(|replan| replan.options.clone()).unwrap_or_default();
        let mut found = self.real.clone();
        found.extend(in_pod.clone());
        let mut changes = self.changes(desired, &found, &options.replace);
        changes.retain(|change| is_planned(&change.address, &options));
        let json = self.show(&changes, &found, &options).into();
        found.retain(|address, _| options.refresh_only || is_planned(address, &options));
        let (replan, is_partial) = (replan.map(|replan| replan.id.clone()), options.is_partial());
        SavedPlan { id: String::new(), changes, json, state: self.backend.state.clone(), found, replan, is_partial }
    }

    fn changes(&self, desired: &Resources, found: &Resources, replaced: &[String]) -> Vec<Change> {
        let addresses: BTreeSet<&String> = desired.keys().chain(self.backend.state.resources.keys()).collect();
        let changes = addresses.into_iter().filter_map(|address| {
            let known = self.backend.state.resources.get(address);
            let (before, after) = (known.and(found.get(address)), desired.get(address));
            let action = match (before, after) {
                (_, None) => Action::Delete,
                (None, _) => Action::Create,
                _ if before == after && address != STAMP && !replaced.contains(address) => return None,
                _ if address == DISK => Action::Replace,
                _ => Action::Update,
            };
            Some(Change { address: address.clone(), action, before: before.cloned(), after: after.cloned() })
        });
        changes.collect()
    }

    /// The plan as `show -json` prints it.
    fn show(&mut self, changes: &[Change], found: &Resources, options: &PlanOptions) -> String {
        self.refreshes += 1;
        let real = |address: &str| found.get(address).map(|value| self.refreshed(address, value));
        let mut planned: Vec<Value> = changes.iter().map(|change| self.show_change(change)).collect();
        let mut drifted = Vec::new();
        for (address, known) in &self.backend.state.resources {
            let action = if found.contains_key(address) { "update" } else { "delete" };
            drifted.push(entry(
                address,
                json!({"actions": [action], "before": stored(address, known), "after": real(address)}),
            ));
            if is_planned(address, options) && changes.iter().all(|change| change.address != *address) {
                planned.push(entry(
                    address,
                    json!({"actions": ["no-op"], "before": real(address), "after": real(address)}),
                ));
            }
        }
        planned.push(json!({"address": "data.model.probe", "mode": "data", "change": {"actions": ["read"]}}));
        let stamp = json!({"address": STAMP, "expressions": {"value": {}}});
        let configuration = json!({"root_module": {"resources": [stamp]}});
        json!({"format_version": "1.2", "resource_changes": planned, "resource_drift": drifted, "configuration": configuration})
            .to_string()
    }

    fn refreshed(&self, address: &str, value: &str) -> Value {
        let mut values = stored(address, value);
        (values["tags"], values["seen"]) = (json!({}), json!(format!("refresh {}", self.refreshes)));
        values
    }

    fn show_change(&self, Change { address, action, before, after }: &Change) -> Value {
        let actions = if *action == Action::Replace { json!(["delete", "create"]) } else { json!([action]) };
        let before = before.as_ref().map(|value| self.refreshed(address, value));
        let mut after = after.as_ref().map(|value| self.refreshed(address, value));
        let mut unknown = json!({});
        for (name, is_unknown) in [("seen", *action != Action::Update), ("value", address == STAMP)] {
            if let Some(after) = after.as_mut().filter(|_| is_unknown) {
                after.as_object_mut().unwrap().remove(name);
                unknown[name] = true.into();
            }
        }
        entry(address, json!({"actions": actions, "before": before, "after": after, "after_unknown": unknown}))
    }

    /// Makes one change for real. The state learns of it only when the engine saves, which a crash skips.
    pub fn make(&mut self, change: &Change, in_pod: &mut Resources) {
        change.make_in(&mut self.applied);
        match change.address.as_str() {
            FILE => change.make_in(in_pod),
            PARAMETER => {
                let after = change.after.as_ref().map(|_| "dropped".into());
                Change { after, ..change.clone() }.make_in(&mut self.real);
            }
            _ => change.make_in(&mut self.real),
        }
    }

    /// What someone's `apply -refresh-only` does.
    pub fn refresh_from_a_laptop(&mut self) {
        if let (Some(known), Some(real)) = (self.backend.state.resources.get_mut(SERVER), self.real.get(SERVER)) {
            known.clone_from(real);
            self.backend.state.serial += 1;
        }
    }
}

fn is_planned(address: &String, options: &PlanOptions) -> bool {
    !options.refresh_only && (options.target.is_empty() || options.target.contains(address))
}

/// A resource's attributes, as an apply writes them into the state.
pub fn stored(address: &str, value: &str) -> Value {
    json!({"value": format!("is {value}"), "tags": null, "seen": "never", "filename": (address == FILE).then_some("settings.ini")})
}

#[expect(clippy::needless_pass_by_value, reason = "every caller makes the change on the spot")]
fn entry(address: &str, change: Value) -> Value {
    json!({"address": address, "type": address.split('.').next(), "change": change})
}
