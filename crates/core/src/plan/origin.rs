//! Finds where each change of a plan comes from: the module, a hand edit, or a provider's harmless diff.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{
    baseline::{Baseline, Sides},
    compare::compare,
    declarations::{Declarations, Setting},
    document::{Delta, Plan, ResourceChange, parsed},
    identity::Key,
    shape::Shape,
    summary,
};
use crate::api::stack::Action;

pub use super::compare::{Demand, Why};

/// The types of resource that are files where the engine runs, each with the attribute that has its path.
const FILE_TYPES: [(&str, &str); 4] = [
    ("local_file", "filename"),
    ("local_sensitive_file", "filename"),
    ("archive_file", "output_path"),
    ("template_dir", "destination_dir"),
];

#[derive(Clone, Debug, Default)]
pub struct Origins {
    /// Each resource or action that the plan changes or invokes, in the plan's order.
    pub changes: Vec<(String, Why)>,
    /// The names of the attributes in which it undoes a hand edit.
    pub edited_attributes: BTreeSet<String>,
    /// The most that the module wants of its outputs.
    pub outputs: Demand,
    /// The resources in which the refresh found other values than the state has, though no hand edit is undone there.
    pub refreshed: Vec<String>,
    /// Whether the plan was held against a baseline. Otherwise it was held against the state, which may have a hand edit too.
    pub has_baseline: bool,
}

/// What a plan is held against.
pub struct Evidence<'a> {
    pub baseline: &'a Baseline,
    pub key: &'a Key,
    /// Whether a file at this path is gone when the run's Pod is.
    pub dies_with_pod: &'a dyn Fn(&str) -> bool,
}

impl Origins {
    pub fn of(plan: &Plan, evidence: &Evidence) -> Self {
        let declarations = Declarations::of(plan);
        let drift: BTreeMap<&str, &Delta> = plan
            .resource_drift
            .iter()
            .filter(|drift| drift.is_managed())
            .map(|drift| (drift.address.as_str(), &drift.change))
            .collect();
        let vacated: BTreeSet<&str> =
            plan.resource_changes.iter().filter_map(|resource| resource.previous_address.as_deref()).collect();
        let (mut changes, mut edited_attributes) = (Vec::new(), BTreeSet::new());
        for resource in plan.resource_changes.iter().filter(|resource| !summary::actions(resource).is_empty()) {
            let drift = drift.get(resource.address.as_str()).copied();
            let tracer = Tracer { resource, drift, settings: declarations.settings(resource), evidence };
            // What was known under its address has moved elsewhere, and has not vanished.
            let is_successor = resource.change.before.is_none() && vacated.contains(resource.address.as_str());
            let why = if is_successor { Why::new(false, Demand::NewValue) } else { tracer.why(&mut edited_attributes) };
            changes.push((resource.address.clone(), why));
        }
        for invocation in &plan.action_invocations {
            let demand = if invocation.lifecycle_action_trigger.is_some() { Demand::Nothing } else { Demand::NewValue };
            changes.push((invocation.address.clone(), Why::new(false, demand)));
        }

        let edited: BTreeSet<&str> =
            changes.iter().filter(|(_, why)| why.undoes_hand_edit).map(|(address, _)| address.as_str()).collect();
        let refreshed = drift.iter().filter(|(address, delta)| delta.after.is_some() && !edited.contains(*address));
        Self {
            refreshed: refreshed.map(|(address, _)| (*address).into()).collect(),
            outputs: demand_on_outputs(plan),
            changes,
            edited_attributes,
            has_baseline: evidence.baseline.exists(),
        }
    }

    pub fn addresses(&self, matches: impl Fn(Why) -> bool) -> impl Iterator<Item = &str> {
        self.changes.iter().filter(move |(_, why)| matches(*why)).map(|(address, _)| address.as_str())
    }

    /// The most that the module wants of any resource.
    pub fn demand(&self) -> Demand {
        self.changes.iter().map(|(_, why)| why.demand).max().unwrap_or_default()
    }
}

/// Traces the change of one resource.
struct Tracer<'a> {
    resource: &'a ResourceChange<'a>,
    /// From the state to what the refresh found, if they differ.
    drift: Option<&'a Delta<'a>>,
    settings: Value,
    evidence: &'a Evidence<'a>,
}

impl Tracer<'_> {
    /// Adds the attributes in which it finds a hand edit to `edited`.
    fn why(&self, edited: &mut BTreeSet<String>) -> Why {
        if !self.resource.is_managed() {
            return Why::new(false, Demand::NewValue);
        }
        let Evidence { baseline, key, .. } = *self.evidence;
        let sides = Sides::of(self.resource, key);
        let in_state = self.drift.map(|drift| Shape::of(drift.before, key));
        let agreed = baseline.agreed(self.resource).or(in_state.as_ref());
        let of_action = |action: Action| match (action, agreed) {
            (Action::Update, _) => self.of_attributes(agreed.unwrap_or(&sides.real), &sides, edited),
            (Action::Replace, _) => self.of_replacement(agreed.unwrap_or(&sides.real), &sides, edited),
            (Action::Create, Some(agreed)) => self.of_vanished(agreed, &sides),
            // Someone else has put it into the state, as with an apply from a laptop.
            (Action::Delete, _) if baseline.exists() && baseline.agreed(self.resource).is_none() => {
                Why::new(true, Demand::Uncertain)
            }
            _ => Why::new(false, Demand::NewValue),
        };
        summary::actions(self.resource).into_iter().map(of_action).fold(Why::default(), Why::and)
    }

    fn of_attributes(&self, agreed: &Shape, sides: &Sides, edited: &mut BTreeSet<String>) -> Why {
        let Evidence { baseline, key, .. } = *self.evidence;
        let (address, mut why) = (&self.resource.address, Why::default());
        for name in sides.names() {
            let (real, wanted) = (sides.real.get(name), sides.wanted.get(name));
            let setting = Setting::of_resource(&self.settings).within(name);
            let mut found = compare(agreed.get(name), real, wanted, &setting);
            if found.demand != Demand::Uncertain && baseline.recurs(address, name, sides, key) {
                found = Why::new(false, Demand::Recurring);
            } else if found.demand == Demand::NewValue && baseline.varies(address, name, key) {
                found.demand = Demand::Uncertain;
            }
            edited.extend(found.undoes_hand_edit.then(|| name.into()));
            why = why.and(found);
        }
        // No value explains it, as when one becomes sensitive, or `replace_triggered_by` follows another change.
        if why == Why::default() { Why::new(false, Demand::Uncertain) } else { why }
    }

    fn of_replacement(&self, agreed: &Shape, sides: &Sides, edited: &mut BTreeSet<String>) -> Why {
        let why = self.of_attributes(agreed, sides, edited);
        match self.resource.action_reason.as_str() {
            "replace_because_tainted" | "replace_by_request" => why.and(Why::new(false, Demand::NewValue)),
            // A new object differs from the old one in every default, so its values do not show what the module wants.
            _ if why.undoes_hand_edit => Why::new(true, Demand::Uncertain),
            _ => why,
        }
    }

    /// The resource once existed, and the plan makes it again.
    fn of_vanished(&self, agreed: &Shape, sides: &Sides) -> Why {
        let Evidence { baseline, key, dies_with_pod } = *self.evidence;
        let file = parsed(self.drift.and_then(|drift| drift.before).or(self.resource.change.after));
        let path =
            FILE_TYPES.iter().find(|(kind, _)| *kind == self.resource.kind).and_then(|(_, at)| file[at].as_str());
        if path.is_some_and(dies_with_pod) {
            let changed = compare(agreed, agreed, &sides.wanted, &Setting::of_resource(&self.settings));
            return changed.and(Why::new(false, Demand::LostFile));
        }
        let recurs = |name: &str| baseline.recurs(&self.resource.address, name, sides, key);
        if sides.wanted != Shape::Blank && sides.wanted.names().all(recurs) {
            return Why::new(false, Demand::Recurring);
        }
        // A resource also seems to be gone when the module now looks for it in another account.
        Why::new(true, Demand::Uncertain)
    }
}

fn demand_on_outputs(plan: &Plan) -> Demand {
    let refreshed = plan.refreshed_values();
    let of_output = |delta: &Delta| {
        let (before, after) = (parsed(delta.before), parsed(delta.after));
        let is_new =
            delta.actions != ["update"] || has_new_value(&before, &after, &parsed(delta.after_unknown), &refreshed);
        if is_new { Demand::NewValue } else { Demand::Uncertain }
    };
    plan.output_changes.values().filter(|delta| !delta.is_no_op()).map(of_output).max().unwrap_or_default()
}

/// Whether an output gets a known value that the refresh does not explain.
fn has_new_value(before: &Value, after: &Value, unknown: &Value, refreshed: &BTreeSet<String>) -> bool {
    match after {
        _ if before == after || *unknown == true => false,
        Value::Object(fields) => {
            let old_names = before.as_object().into_iter().flat_map(serde_json::Map::keys);
            let differs = |name: &String| has_new_value(&before[name], &after[name], &unknown[name], refreshed);
            fields.keys().chain(old_names).any(differs)
        }
        Value::Array(items) => {
            let length = items.len().max(before.as_array().map_or(0, Vec::len));
            (0..length).any(|index| has_new_value(&before[index], &after[index], &unknown[index], refreshed))
        }
        scalar => !refreshed.contains(&scalar.to_string()),
    }
}
