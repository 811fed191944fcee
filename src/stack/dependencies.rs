//! Order between a Stack and others, and the outputs that pass between them.

use serde::Deserialize;
use serde_json::Value;

use crate::{
    api::{API_VERSION, release::ReleaseNeed, stack::StackSpec},
    observed::{Object, Objects},
    text,
    upstream::{self, Ancestry},
};

/// Why the Stacks that this one needs do not let it run yet.
pub fn unapplied(spec: &StackSpec, related: &Objects) -> Option<String> {
    let fields = "spec.needs and spec.varsFrom";
    spec.upstream().into_iter().find_map(|name| upstream::unmet("Stack", name, "Applied", fields, related))
}

/// The digest of each output that this Stack uses, or why one is not there.
pub fn output_versions(spec: &StackSpec, related: &Objects) -> Result<Vec<String>, String> {
    let mut versions = Vec::new();
    for (position, entry) in spec.vars_from.iter().enumerate() {
        let Some(stack) = &entry.stack else { continue };
        let name = &stack.name;
        let index = upstream::outputs_of(name, related)?;
        if let Some(absent) = stack.outputs.keys().find(|output| !index.outputs.contains_key(*output)) {
            return Err(format!(
                "Stack {name} has no output {absent}. Add it there, or change spec.varsFrom[{position}]."
            ));
        }
        let used = index
            .outputs
            .into_iter()
            .filter(|(output, _)| stack.outputs.is_empty() || stack.outputs.contains_key(output));
        versions.extend(used.map(|(_, output)| output.digest));
    }
    Ok(versions)
}

/// Why what depends on this Stack does not let it be destroyed yet.
pub fn dependants(stack: &Object, ancestry: &Ancestry, related: &Objects) -> Option<String> {
    releases(stack, related).or_else(|| stacks(stack, ancestry, related))
}

/// One that was made after the deletion, and waits, is waiting for this Stack's successor. Each would wait for the other.
fn is_newcomer(other: &Object, stack: &Object) -> bool {
    let times = other.metadata.creation_timestamp.zip(stack.metadata.deletion_timestamp);
    let has_run = |status: Value| ["current", "lastRun"].iter().any(|field| status.get(field).is_some());
    times.is_some_and(|(created, deleted)| created >= deleted)
        && upstream::state_of(other).as_deref() == Some("Waiting")
        && !other.status().is_ok_and(has_run)
}

fn releases(stack: &Object, related: &Objects) -> Option<String> {
    #[derive(Deserialize)]
    struct Needs {
        needs: Vec<ReleaseNeed>,
    }
    let holds = |release: &&Object| {
        release
            .spec::<Needs>()
            .is_ok_and(|spec| spec.needs.iter().any(|need| need.stack.as_deref() == Some(stack.name())))
    };
    let list =
        listed(related.of_kind(API_VERSION, "Release").filter(holds).filter(|other| !is_newcomer(other, stack)))?;
    Some(format!("The destroy waits for the Releases that need this Stack: {list}. Delete them, or drop the need."))
}

fn stacks(stack: &Object, ancestry: &Ancestry, related: &Objects) -> Option<String> {
    let name = stack.name();
    let holds = |other: &&Object| {
        let spec = other.spec::<StackSpec>().ok();
        let depends = spec.as_ref().is_some_and(|spec| spec.upstream().contains(name));
        // Stacks in a cycle that all want to go would wait for one another for ever.
        let going_too = spec.is_some_and(|spec| super::claim::is_destroying(&spec, other.is_being_deleted()));
        let deadlocked = going_too && ancestry.includes(other.name());
        other.name() != name && depends && !deadlocked && upstream::state_of(other).as_deref() != Some("Destroyed")
    };
    let list = listed(related.of_kind(API_VERSION, "Stack").filter(holds).filter(|other| !is_newcomer(other, stack)))?;
    Some(format!(
        "The destroy waits for the Stacks that depend on this one: {list}. Delete or destroy them, or drop the dependency."
    ))
}

fn listed<'a>(objects: impl Iterator<Item = &'a Object<'a>>) -> Option<String> {
    let names: Vec<&str> = objects.map(Object::name).collect();
    (!names.is_empty()).then(|| text::first_few(&names, names.len()))
}
