//! Order between Stacks, and the outputs that pass between them.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{
    api::{
        API_VERSION,
        stack::{StackSpec, record::OutputIndex},
    },
    names,
    observed::{Escaped, Object, Objects, SeenConditions},
    text,
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct OtherStatus<'a> {
    observed_generation: i64,
    #[serde(borrow)]
    conditions: SeenConditions<'a>,
    upstream: Vec<String>,
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

/// Another Stack's state in one word, once its status has caught up with its spec.
fn state_of(stack: &Object) -> Option<String> {
    let status: OtherStatus = stack.status().ok()?;
    let ready = status.conditions.get("Ready").filter(|_| status.observed_generation >= stack.metadata.generation)?;
    Some(ready.reason.to_string())
}

/// The Stacks above one Stack.
#[derive(Debug, Default)]
pub struct Ancestry {
    /// The shortest path to each, by its name.
    paths: BTreeMap<String, String>,
    pub cycle: Option<String>,
}

impl Ancestry {
    /// A request holds only the direct dependencies, so each Stack extends the paths that those publish. Whole paths,
    /// unlike bare names, cannot keep one another alive around a cycle that has been broken.
    pub fn trace(name: &str, spec: &StackSpec, related: &Objects) -> Self {
        let mut ancestry = Self::default();
        for direct in spec.upstream() {
            let published =
                related.find(API_VERSION, "Stack", direct).and_then(|stack| stack.status::<OtherStatus>().ok());
            let further =
                published.into_iter().flat_map(|status| status.upstream).map(|path| format!("{direct}/{path}"));
            for path in [direct.to_string()].into_iter().chain(further) {
                ancestry.add(name, path);
            }
        }
        ancestry
    }

    fn add(&mut self, name: &str, path: String) {
        let end = path.rsplit('/').next().unwrap_or_default();
        if end == name {
            self.cycle.get_or_insert_with(|| format!("{name} -> {}", path.replace('/', " -> ")));
        } else if path.split('/').all(|step| step != name) {
            let steps = |path: &str| path.matches('/').count();
            if self.paths.get(end).is_none_or(|known| steps(&path) < steps(known)) {
                self.paths.insert(end.into(), path);
            }
        }
    }

    pub fn paths(&self) -> Vec<String> {
        self.paths.values().cloned().collect()
    }
}

/// Why the Stacks that this one needs do not let it run yet.
pub fn unapplied(spec: &StackSpec, related: &Objects) -> Option<String> {
    spec.upstream().into_iter().find_map(|name| match related.find(API_VERSION, "Stack", name) {
        None => Some(format!("Stack {name} does not exist. Create it, or change spec.needs and spec.varsFrom.")),
        Some(stack) if stack.is_being_deleted() => Some(format!("Stack {name} is being deleted.")),
        Some(stack) => match state_of(stack).as_deref() {
            Some("Applied") => None,
            None | Some("Running" | "Retrying") => Some(format!("Waiting for Stack {name} to be Applied.")),
            Some(state) => Some(format!("Waiting for Stack {name} to be Applied. It is {state}: its status says why.")),
        },
    })
}

/// The digest of each output that this Stack uses, or why one is not there.
pub fn output_versions(spec: &StackSpec, related: &Objects) -> Result<Vec<String>, String> {
    let mut versions = Vec::new();
    for (position, entry) in spec.vars_from.iter().enumerate() {
        let Some(upstream) = &entry.stack else { continue };
        let name = &upstream.name;
        let secret = related.find("v1", "Secret", &names::outputs_secret(name));
        let annotation = secret.and_then(|secret| secret.metadata.annotations.outputs);
        if let Some(Versioned { version: version @ 2.. }) = annotation.and_then(Escaped::parse) {
            return Err(format!(
                "The outputs of Stack {name} have format version {version}, and this Terrace reads version 1. Upgrade Terrace."
            ));
        }
        let Some(index) = annotation.and_then(Escaped::parse::<OutputIndex>) else {
            return Err(format!("Waiting for Stack {name} to write its outputs."));
        };
        if let Some(absent) = upstream.outputs.keys().find(|output| !index.outputs.contains_key(*output)) {
            return Err(format!(
                "Stack {name} has no output {absent}. Add it there, or change spec.varsFrom[{position}]."
            ));
        }
        let used = index
            .outputs
            .into_iter()
            .filter(|(output, _)| upstream.outputs.is_empty() || upstream.outputs.contains_key(output));
        versions.extend(used.map(|(_, output)| output.digest));
    }
    Ok(versions)
}

/// Why the Stacks that depend on this one do not let it be destroyed yet.
pub fn dependants(name: &str, ancestry: &Ancestry, related: &Objects) -> Option<String> {
    let holds = |other: &&Object| {
        let spec = other.spec::<StackSpec>().ok();
        let depends = spec.as_ref().is_some_and(|spec| spec.upstream().contains(name));
        // Stacks in a cycle that all want to go would wait for one another for ever.
        let going_too = spec.is_some_and(|spec| super::claim::is_destroying(&spec, other.is_being_deleted()));
        let deadlocked = going_too && ancestry.paths.contains_key(other.name());
        other.name() != name && depends && !deadlocked && state_of(other).as_deref() != Some("Destroyed")
    };
    let holding: Vec<&str> = related.of_kind(API_VERSION, "Stack").filter(holds).map(Object::name).collect();
    (!holding.is_empty()).then(|| {
        let list = text::first_few(&holding, holding.len());
        format!("The destroy waits for the Stacks that depend on this one: {list}. Delete or destroy them, or drop the dependency.")
    })
}
