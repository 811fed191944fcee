//! Stand-ins for the controllers of Stacks and Releases.
//!
//! Like the real ones they decide from Metacontroller's caches, so none starts before the Environment can see it.

use std::collections::BTreeMap;

use serde_json::json;
use terrace_core::api::names::HOLDS_STATE_LABEL;

use super::{
    draft::{KEYS, RUNNER, THEIRS, destroys, upstream_of, version_of},
    invariants,
};
use crate::{
    model::{Api, Caches, Kind, Object, Weather, World, namespaces, push},
    subject::Invariant,
};

pub const FINALIZER: &str = "stand-in";

/// Each map is by a member's UID.
#[derive(Default)]
pub struct Members {
    pub runs: BTreeMap<String, Run>,
    /// The version that its last run brought up.
    versions: BTreeMap<String, i64>,
    /// When a failed run is tried again.
    retries: BTreeMap<String, i64>,
    /// The API's count of writes when there was last nothing to do.
    idle_at: Option<u64>,
}

impl Members {
    fn is_busy(&self) -> bool {
        !self.runs.is_empty() || !self.retries.is_empty()
    }

    pub fn has_run(&self, member: &Object) -> bool {
        self.runs.contains_key(&member.uid) || self.versions.contains_key(&member.uid)
    }
}

#[derive(Clone, Copy)]
pub struct Run {
    ends_at: i64,
    /// None for a destroy.
    version: Option<i64>,
}

/// The state's Secret, and the record that says that there is one.
pub fn state_of(stack: &str) -> [(Kind, String); 2] {
    [(Kind::Secret, format!("tfstate-{stack}")), (Kind::ConfigMap, format!("{stack}-terrace-record"))]
}

pub fn delete_state(world: &mut World, stack: &str) {
    for (kind, name) in state_of(stack) {
        world.api.delete(kind, &name, None);
    }
}

pub fn play(world: &mut World, caches: &Caches) {
    let writes = world.api.writes;
    if world.environment.members.idle_at == Some(writes) {
        return;
    }
    let was_busy = world.environment.members.is_busy();
    for seen in caches.of(Kind::Release).values().chain(caches.of(Kind::Stack).values()) {
        let Some(live) = world.api.live(seen) else { continue };
        if !live.has_finalizer(FINALIZER) {
            world.api.update(live.kind, &live.name, |json| push(&mut json["metadata"]["finalizers"], FINALIZER.into()));
        } else if let Some((reason, message)) = step(world, caches, seen, &live) {
            let truth = |holds: bool| if holds { "True" } else { "False" };
            let ready = truth(matches!(reason, "Applied" | "Deployed"));
            let conditions = json!([
                {"type": "Ready", "status": ready, "reason": reason, "message": message},
                {"type": "Stalled", "status": truth(reason == "Failed")},
            ]);
            let status = json!({"observedGeneration": seen.generation(), "conditions": conditions});
            if live.json["status"] != status {
                world.api.update(live.kind, &live.name, |json| json["status"] = status);
            }
        }
    }
    let members = &mut world.environment.members;
    members.retries.retain(|_, at| *at >= world.api.now);
    let is_idle = !was_busy && !members.is_busy() && caches.are_fresh(&world.api);
    members.idle_at = is_idle.then_some(writes);
}

/// Returns its reason and message, unless it is gone.
fn step(world: &mut World, caches: &Caches, seen: &Object, live: &Object) -> Option<(&'static str, &'static str)> {
    let is_stack = seen.kind == Kind::Stack;
    let (running, done) = if is_stack { ("Running", "Applied") } else { ("RunningHook", "Deployed") };
    if let Some(run) = world.environment.members.runs.get(&seen.uid).copied() {
        if world.api.now >= run.ends_at {
            end(world, live, run);
        }
        return Some((running, ""));
    }
    let members = &world.environment.members;
    let version = (!seen.deleting).then(|| version_of(seen));
    if seen.deleting && !(is_stack && destroys(seen) && world.environment.infrastructure.contains(&seen.name)) {
        // A Stack learns how its last run ended from its record.
        let [_, (kind, record)] = state_of(&seen.name);
        if caches.of(kind).contains_key(&record) != world.api.get(kind, &record).is_some() {
            return Some((running, ""));
        }
        world.log(format!("gone: {}", seen.name));
        world.api.remove_finalizer(seen.kind, &seen.name, FINALIZER);
        return None;
    }
    if seen.json["spec"]["suspend"] == true && !is_stack {
        return Some(("Suspended", ""));
    }
    if version.is_some() && members.versions.get(&seen.uid) == version.as_ref() {
        return Some((done, ""));
    }
    if members.retries.get(&seen.uid).is_some_and(|at| *at > world.api.now) {
        return Some(("Failed", "The run failed."));
    }
    if let Some(why) = out_of_turn(caches, seen).or_else(|| lack(&world.api, seen)) {
        return Some(("Waiting", why));
    }
    // The runner reads the Stack live.
    if live.generation() == seen.generation() {
        start(world, live, version);
    }
    Some((running, ""))
}

fn out_of_turn(caches: &Caches, member: &Object) -> Option<&'static str> {
    if member.deleting {
        let time = |object: &Object, field: &str| object.json["metadata"][field].as_str().map(String::from);
        let is_newcomer = |other: &Object| {
            time(other, "creationTimestamp") >= time(member, "deletionTimestamp") && other.reason() == "Waiting"
        };
        let mut others = caches.of(Kind::Stack).values().chain(caches.of(Kind::Release).values());
        return others
            .any(|other| upstream_of(&other.name) == Some(&member.name) && !is_newcomer(other))
            .then_some("It waits for its dependants.");
    }
    let upstream = caches.of(Kind::Stack).get(upstream_of(&member.name)?);
    let is_applied = upstream.is_some_and(|stack| !stack.deleting && stack.reason() == "Applied");
    (!is_applied).then_some("It waits for the Stack that it needs.")
}

fn has_identity(api: &Api) -> bool {
    [Kind::ServiceAccount, Kind::RoleBinding].into_iter().all(|kind| api.get(kind, RUNNER).is_some())
}

fn lack(api: &Api, member: &Object) -> Option<&'static str> {
    if !namespaces::is_open(api) {
        Some("The namespace is being deleted.")
    } else if member.kind == Kind::Release {
        None
    } else if !has_identity(api) {
        Some("The runner has no identity.")
    } else {
        (member.name != THEIRS && api.get(Kind::ConfigMap, KEYS).is_none()).then_some("Its ConfigMap is missing.")
    }
}

fn start(world: &mut World, member: &Object, version: Option<i64>) {
    world.log(format!("run of {} for {version:?}", member.name));
    let run = Run { ends_at: world.api.now + world.random.i64(2..9), version };
    world.environment.members.runs.insert(member.uid.clone(), run);
    if member.kind == Kind::Stack && version.is_some() {
        world.environment.infrastructure.insert(member.name.clone());
        for ((kind, name), label) in state_of(&member.name).into_iter().zip(["tfstate", HOLDS_STATE_LABEL]) {
            world.api.create(kind, &name, json!({"metadata": {"labels": {label: "true"}}}));
        }
    }
}

fn end(world: &mut World, member: &Object, run: Run) {
    let name = &member.name;
    // The annotation gives up the states of others' Stacks, those that come later included.
    let is_given_up = name == THEIRS && invariants::is_given_up(world);
    let can_save = member.kind == Kind::Release || has_identity(&world.api) || is_given_up;
    world.require(can_save, Invariant::NoStateIsLost, || format!("the run of {name} cannot save its state"));
    world.environment.members.runs.remove(&member.uid);
    if world.strikes(Weather::Destructive, 5) {
        world.reach(if run.version.is_some() { "a run failed" } else { "a destroy failed" }, name);
        world.environment.members.retries.insert(member.uid.clone(), world.api.now + world.random.i64(3..20));
    } else if let Some(version) = run.version {
        world.environment.members.versions.insert(member.uid.clone(), version);
        world.environment.came_up.insert((name.clone(), version));
    } else {
        world.reach("destroyed", name);
        world.environment.infrastructure.remove(name);
        delete_state(world, name);
    }
}
