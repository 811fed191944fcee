//! Reads the state and the outputs of a parent that another depends on, and finds cycles among such dependencies.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{
    api::{API_VERSION, names, reason::Reason, stack::record::OutputIndex},
    wire::observed::{Escaped, Object, Objects, SeenConditions},
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct OtherStatus<'a> {
    observed_generation: i64,
    #[serde(borrow)]
    conditions: SeenConditions<'a>,
    upstream: Vec<String>,
}

/// Another parent's state, once its status has caught up with its spec.
pub fn state_of(parent: &Object) -> Option<Reason> {
    let status: OtherStatus = parent.status().ok()?;
    if status.observed_generation < parent.metadata.generation {
        return None;
    }
    status.conditions.get("Ready")?.reason.parse().ok()
}

/// Why the parent `name` is not in the state `wanted`. `fields` is where the dependency is written.
pub(crate) fn unmet(kind: &str, name: &str, wanted: Reason, fields: &str, related: &Objects) -> Option<String> {
    let Some(parent) = related.find(API_VERSION, kind, name) else {
        return Some(format!("{kind} {name} does not exist. Create it, or change {fields}."));
    };
    if parent.is_being_deleted() {
        return Some(format!("{kind} {name} is being deleted."));
    }
    match state_of(parent) {
        Some(state) if state == wanted => None,
        None | Some(Reason::Running | Reason::Retrying | Reason::RunningHook | Reason::RollingOut) => {
            Some(format!("Waiting for {kind} {name} to be {wanted}."))
        }
        Some(state) => Some(format!("Waiting for {kind} {name} to be {wanted}. It is {state}: its status says why.")),
    }
}

/// The digests of a Stack's outputs, or why they are not there.
pub fn outputs_of(stack: &str, related: &Objects) -> Result<OutputIndex, String> {
    let secret = related.find("v1", "Secret", &names::outputs_secret(stack));
    let text = secret.and_then(|secret| secret.metadata.annotations.outputs).and_then(Escaped::text);
    OutputIndex::parse(&text.unwrap_or_default()).map_err(|newer| match newer {
        Some(version) => format!(
            "The outputs of Stack {stack} have format version {version}, and this Terrace reads version 1. Upgrade Terrace."
        ),
        None => format!("Waiting for Stack {stack} to write its outputs."),
    })
}

/// The parents of its own kind above one parent.
#[derive(Debug, Default)]
pub struct Ancestry {
    /// The shortest path to each, by its name.
    paths: BTreeMap<String, String>,
    pub cycle: Option<String>,
}

impl Ancestry {
    /// A request holds only the direct dependencies, so each parent extends the paths that those publish. Whole paths,
    /// unlike bare names, cannot keep one another alive around a cycle that has been broken.
    pub fn trace<'a>(parent: &Object, needed: impl IntoIterator<Item = &'a str>, related: &Objects) -> Self {
        let mut ancestry = Self::default();
        for direct in needed {
            let published =
                related.find(API_VERSION, &parent.kind, direct).and_then(|other| other.status::<OtherStatus>().ok());
            let further =
                published.into_iter().flat_map(|status| status.upstream).map(|path| format!("{direct}/{path}"));
            for path in [direct.to_string()].into_iter().chain(further) {
                ancestry.add(parent.name(), path);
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

    pub fn includes(&self, name: &str) -> bool {
        self.paths.contains_key(name)
    }

    pub fn paths(&self) -> Vec<String> {
        self.paths.values().cloned().collect()
    }
}
