//! Says when a Stack must wait for its upstreams or its dependants, and tracks the outputs that pass between them.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    api::{
        API_VERSION, names,
        reason::Reason,
        release::{Chart, ReleaseNeed},
        stack::{Mode, SourceStatus, StackSpec},
    },
    inputs::indexes::{self, Indexes},
    status::upstream::{self, Ancestry},
    text,
    wire::observed::{Object, Objects},
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct UpstreamStatus {
    outputs_version: String,
    plan: UpstreamPlan,
    last_run: UpstreamRun,
    sources: Vec<SourceStatus>,
    loaded: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct UpstreamPlan {
    id: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct UpstreamRun {
    finished_at: Timestamp,
}

fn status_of(name: &str, related: &Objects) -> UpstreamStatus {
    related.find(API_VERSION, "Stack", name).and_then(|stack| stack.status().ok()).unwrap_or_default()
}

/// Whether both this Stack and its upstream `name` are in `mode: Plan`. It then builds on the upstream's plan.
fn is_tried_together(spec: &StackSpec, name: &str, related: &Objects) -> bool {
    #[derive(Deserialize)]
    struct Modal {
        mode: Mode,
    }
    let only_plans = |stack: &Object| stack.spec::<Modal>().is_ok_and(|spec| spec.mode == Mode::Plan);
    spec.mode == Mode::Plan && related.find(API_VERSION, "Stack", name).is_some_and(only_plans)
}

/// Why the Stacks that this one needs do not let it run yet.
pub(crate) fn unapplied(spec: &StackSpec, related: &Objects) -> Option<String> {
    spec.upstream().into_iter().find_map(|name| {
        let wanted = if is_tried_together(spec, name, related) { Reason::Planned } else { Reason::Applied };
        upstream::unmet("Stack", name, wanted, "spec.needs and spec.varsFrom", related)
    })
}

/// Names an upstream whose status does not show yet that a push has changed it too.
pub(crate) fn behind_push(spec: &StackSpec, indexes: &Indexes, related: &Objects) -> Option<String> {
    indexes::sources(&spec.sources).next()?;
    spec.upstream().into_iter().find_map(|name| owed_push(name, indexes, related))
}

/// Says so if a push has changed the Stack `name`, and its status does not show that yet.
pub(crate) fn owed_push(name: &str, indexes: &Indexes, related: &Objects) -> Option<String> {
    let theirs: StackSpec = related.find(API_VERSION, "Stack", name)?.spec().ok()?;
    let UpstreamStatus { sources, loaded, .. } = status_of(name, related);
    let is_behind = indexes.has_moved(&theirs.sources, &indexes::commits_in(&theirs.sources, &sources), &loaded);
    is_behind.then(|| format!("Waiting for Stack {name} to run the push first."))
}

/// Whether a run of an upstream has ended after `time`.
pub(crate) fn has_run_since(spec: &StackSpec, related: &Objects, time: Timestamp) -> bool {
    spec.upstream().into_iter().any(|name| status_of(name, related).last_run.finished_at > time)
}

/// Stands for all the outputs of the Stacks in `needs`, any of which the module may read from their states.
/// It is empty while one of them is unknown.
pub(crate) fn upstream_version(spec: &StackSpec, related: &Objects) -> String {
    let needed = spec.needs.iter().filter(|need| !is_tried_together(spec, &need.stack, related));
    let versions: Vec<String> = needed.map(|need| status_of(&need.stack, related).outputs_version).collect();
    if versions.is_empty() || versions.contains(&String::new()) { String::new() } else { names::digest(versions, 16) }
}

/// The digest of each output that this Stack uses, or why one is not there.
pub(crate) fn output_versions(spec: &StackSpec, related: &Objects) -> Result<Vec<String>, String> {
    let mut versions = Vec::new();
    for (position, entry) in spec.vars_from.iter().enumerate() {
        let Some(stack) = &entry.stack else { continue };
        let name = &stack.name;
        if is_tried_together(spec, name, related) {
            let status = status_of(name, related);
            versions.extend([status.plan.id, status.outputs_version]);
            continue;
        }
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
        && upstream::state_of(other) == Some(Reason::Waiting)
        && !other.status().is_ok_and(has_run)
}

fn releases(stack: &Object, related: &Objects) -> Option<String> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Needs {
        needs: Vec<ReleaseNeed>,
        chart: Option<Chart>,
    }
    let holds = |release: &&Object| {
        let Needs { needs, chart } = release.spec().unwrap_or_default();
        needs.iter().any(|need| need.stack.as_deref() == Some(stack.name()))
            || chart.iter().flat_map(Chart::stacks).any(|values| values.name == stack.name())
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
        let going_too = spec.is_some_and(|spec| super::run::claim::is_destroying(&spec, other.is_being_deleted()));
        let deadlocked = going_too && ancestry.includes(other.name());
        other.name() != name && depends && !deadlocked && upstream::state_of(other) != Some(Reason::Destroyed)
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
