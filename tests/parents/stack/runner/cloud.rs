//! One Stack's module, its state and its real resources, with an engine that is just large enough to plan and apply.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};
use terrace_core::{
    api::stack::{PlanOptions, record::StateIdentity},
    plan::baseline::StoredBaseline,
    stack::{
        command::{Instance, Operation},
        run::StateContents,
    },
};

use crate::world::text;

/// A change of its attribute `engine` replaces it.
pub const DATABASE: &str = "aws_db_instance.main";
pub const BUCKET: &str = "aws_s3_bucket.backups";
/// The service drops its attribute `value`, so every plan wants to set that again.
pub const PARAMETERS: &str = "aws_db_parameter_group.main";
/// It goes away with the Pod that wrote it.
pub const FILE: &str = "local_file.settings";

/// The attributes of resources, and the values of outputs, by address.
type Values = BTreeMap<String, Value>;

pub struct Cloud {
    /// Each resource's attributes by its address, and each output's value under `output.NAME`. An attribute may be one
    /// of three expressions: `var.NAME`, `data.image`, and `uuid()`, which differs in every plan.
    pub module: Value,
    /// What `data.image` reads.
    pub image: &'static str,
    /// The version of the provider that `init` installs.
    pub provider: &'static str,
    pub real: Values,
    state: Values,
    lineage: u32,
    serial: u64,
    pub baseline: Option<StoredBaseline>,
    plans: u32,
}

impl Default for Cloud {
    fn default() -> Self {
        Self {
            module: json!({
                DATABASE: {"engine": "16", "size": "var.size", "image": "data.image", "port": 5432},
                BUCKET: {"versions": 1},
                "output.host": "db.example.com",
            }),
            image: "image-1",
            provider: "6.45.0",
            real: Values::new(),
            state: Values::new(),
            lineage: 1,
            serial: 0,
            baseline: None,
            plans: 0,
        }
    }
}

#[derive(Clone, Default)]
pub struct SavedPlan {
    /// What `show -json` prints.
    pub json: String,
    /// What each address that changes is to become, in the order of the apply.
    pub changes: Vec<(String, Option<Value>)>,
}

impl Cloud {
    pub fn plan(&mut self, vars: &Map<String, Value>, is_destroying: bool, options: &PlanOptions) -> SavedPlan {
        self.plans += 1;
        let wanted = if is_destroying { Values::new() } else { self.evaluate(vars) };
        let (mut changes, mut resources, mut drift, mut outputs) = (Vec::new(), Vec::new(), Vec::new(), Map::new());
        for address in wanted.keys().chain(self.state.keys()).collect::<BTreeSet<_>>() {
            let (known, after) = (self.state.get(address), wanted.get(address));
            let output = address.strip_prefix("output.");
            let before = if output.is_some() { known } else { known.and(self.real.get(address)) };
            let entry = |change| json!({"address": address, "type": address.split('.').next(), "change": change});
            if !options.target.is_empty() && !options.target.contains(address) {
                continue;
            }
            if known != before {
                drift.push(entry(change(known, before)));
            }
            if options.refresh_only {
                changes.extend((known != before).then(|| (address.clone(), before.cloned())));
                continue;
            }
            if options.replace.contains(address) {
                changes.push((address.clone(), after.cloned()));
                resources.push(entry(json!({"actions": ["delete", "create"], "before": before, "after": after})));
                continue;
            }
            if before != after || after.is_none() {
                changes.push((address.clone(), after.cloned()));
            }
            match output {
                Some(name) => drop(outputs.insert(name.into(), change(before, after))),
                None => resources.push(entry(change(before, after))),
            }
        }
        let variables: Map<_, _> = vars.iter().map(|(name, value)| (name.clone(), json!({"value": value}))).collect();
        let shown = json!({
            "format_version": "1.2", "variables": variables,
            "resource_changes": resources, "resource_drift": drift, "output_changes": outputs,
        });
        SavedPlan { json: shown.to_string(), changes }
    }

    fn evaluate(&self, vars: &Map<String, Value>) -> Values {
        let mut wanted: Values = serde_json::from_value(self.module.clone()).unwrap();
        for attribute in wanted.values_mut().filter_map(Value::as_object_mut).flat_map(Map::values_mut) {
            *attribute = match text(attribute) {
                "data.image" => self.image.into(),
                "uuid()" => format!("uuid-{}", self.plans).into(),
                other => match other.strip_prefix("var.") {
                    Some(name) => vars.get(name).cloned().unwrap_or_else(|| "default".into()),
                    None => continue,
                },
            };
        }
        wanted
    }

    /// Makes the plan's changes, up to the one that `fails_at`.
    pub fn apply(&mut self, plan: &SavedPlan, fails_at: Option<&str>) {
        for (address, after) in plan.changes.iter().take_while(|(address, _)| Some(address.as_str()) != fails_at) {
            self.serial += 1;
            let Some(after) = after else {
                self.state.remove(address);
                self.real.remove(address);
                continue;
            };
            self.state.insert(address.clone(), after.clone());
            if address == PARAMETERS {
                self.real.insert(address.clone(), json!({"value": "default"}));
            } else if address != FILE && !address.starts_with("output.") {
                self.real.insert(address.clone(), after.clone());
            }
        }
    }

    /// The resources that the state has.
    pub fn tracked(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.state.iter().filter(|(address, _)| !address.starts_with("output."))
    }

    pub fn outputs(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.state.iter().filter_map(|(address, value)| Some((address.strip_prefix("output.")?, value)))
    }

    pub fn identity(&self) -> StateIdentity {
        let (lineage, resources) = (format!("lineage-{}", self.lineage), self.tracked().count() as u64);
        StateIdentity { location: "backend".into(), lineage, serial: self.serial, resources }
    }

    pub fn contents(&self) -> StateContents {
        let instance = |(address, values): (&String, &Value)| Instance {
            address: address.clone(),
            kind: address.split('.').next().unwrap().into(),
            content: values.to_string(),
            id: None,
        };
        StateContents {
            identity: self.identity(),
            instances: self.tracked().map(instance).collect(),
            ..StateContents::default()
        }
    }

    /// Carries out a command on the state.
    pub fn operate(&mut self, operation: &Operation) {
        match operation {
            Operation::Remove(addresses) => {
                self.state.retain(|known, _| addresses.iter().all(|it| it.as_str() != known));
            }
            Operation::Import { address, .. } => {
                self.state.insert(address.to_string(), self.real[address.as_str()].clone());
            }
            _ => return,
        }
        self.serial += 1;
    }

    /// Someone deletes the state, so that the engine begins another.
    pub fn lose_state(&mut self) {
        (self.state, self.lineage, self.serial) = (Values::new(), self.lineage + 1, 0);
    }
}

fn change(before: Option<&Value>, after: Option<&Value>) -> Value {
    let actions: &[&str] = match (before, after) {
        (_, None) => &["delete"],
        (None, _) => &["create"],
        _ if before == after => &["no-op"],
        (Some(before), Some(after)) if before["engine"] != after["engine"] => &["delete", "create"],
        _ => &["update"],
    };
    json!({"actions": actions, "before": before, "after": after})
}
