//! What was asked and what happened, and the checks of the one against the other.
//!
//! A decision is judged by the version of the spec that the hook saw, and by the cluster as it is.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use serde_json::Value;

use super::{
    draft::{Draft, Entry, KEYS, RUNNER, THEIRS, destroys, is_active, upstream_of},
    members::{self, Members},
    planted::Bug,
    simulation::Place,
};
use crate::{
    model::{Kind, NAMESPACE, Object, World, admission, collector::ORPHAN, items, text},
    subject::Invariant,
};

#[derive(Default)]
pub struct Witness {
    pub bug: Option<Bug>,
    pub place: Place,
    /// Each spec with its time, by generation.
    pub asked: BTreeMap<i64, (Draft, i64)>,
    /// How the Environment was deleted: `background`, or the garbage collector's finalizer.
    pub deletion: Option<&'static str>,
    pub members: Members,
    /// The Stacks that have something in the cloud.
    pub infrastructure: BTreeSet<String>,
    /// The Stacks whose destroy a person has called off.
    pub called_off: BTreeSet<String>,
    /// Each member and version whose run has succeeded.
    pub came_up: BTreeSet<(String, i64)>,
    /// Whether the last answer was that of a teardown.
    is_tearing_down: bool,
    /// The generations that were reported as `Expired`.
    expired: BTreeSet<i64>,
}

impl Witness {
    pub fn at(&self, generation: i64) -> &(Draft, i64) {
        self.asked.range(..=generation).next_back().unwrap().1
    }

    pub fn draft(&self) -> &Draft {
        &self.at(i64::MAX).0
    }
}

fn has_expired(world: &World, generation: i64) -> bool {
    let (draft, since) = world.environment.at(generation);
    !draft.is_invalid && draft.ttl.is_some_and(|ttl| since + ttl <= world.api.now)
}

pub fn on_response(world: &mut World, parent: &Object, response: &Value) {
    let (reason, generation) = (text(&response["status"]["conditions"][0]["reason"]), parent.generation());
    world.environment.is_tearing_down = matches!(reason, "Expired" | "TearingDown");
    let stays = world.environment.is_tearing_down || !world.environment.expired.contains(&generation);
    world.require(stays, Invariant::ExpiredStays, || format!("it is {reason} again"));
    if reason == "Expired" {
        world.environment.expired.insert(generation);
    } else if reason == "Available" {
        let (witness, draft) = (&world.environment, &world.environment.at(generation).0);
        let is_up = |(kind, name, entry): (Kind, &str, Entry)| {
            !is_active(kind) || witness.came_up.contains(&(name.into(), entry.version))
        };
        let is_true = !draft.is_invalid && !parent.deleting && draft.listed().all(is_up);
        world.require(is_true, Invariant::AvailableIsTrue, || format!("generation {generation} has not come up"));
    }
}

pub fn on_write(world: &mut World, parent: &Object, kind: Kind, wanted: &Value) {
    let name = text(&wanted["metadata"]["name"]);
    let place = world.environment.place;
    let is_allowed = place == Place::Own || (place == Place::Borrowed && kind != Kind::Namespace);
    world.require(is_allowed, Invariant::OthersNamespaceIsLeftAlone, || format!("{kind:?} {name} is written"));
    let comes_back = (is_active(kind) || kind == Kind::Namespace)
        && world.api.get(kind, name).is_none()
        && world.environment.expired.contains(&parent.generation());
    world.require(!comes_back, Invariant::ExpiredStays, || format!("{kind:?} {name} comes back"));
}

pub fn on_omission(world: &mut World, parent: &Object, child: &Object) {
    let Some(child) = world.api.live(child).filter(|live| !live.deleting) else { return };
    let (draft, name) = (world.environment.at(parent.generation()).0.clone(), &child.name);
    world.reach(format!("removed a {:?}", child.kind), name);
    // What a stale view made after the orphaning still has its owner, and would be collected anyway.
    let is_orphaning = parent.deleting && world.environment.deletion == Some(ORPHAN) && !child.is_controlled_by(parent);
    world.require(!is_orphaning, Invariant::OrphaningRemovesNothing, || format!("{name} is deleted"));

    // `ttl` may end late, since it counts from when the hook first saw the spec, but never early.
    let is_going = parent.deleting || (world.environment.is_tearing_down && has_expired(world, parent.generation()));
    let is_doomed = |it: &Object| {
        let is_an_entry = it.kind != Kind::Namespace && it.name != RUNNER;
        is_going || (is_an_entry && !draft.is_invalid && !draft.entries.contains_key(&*it.name))
    };
    world.require(is_doomed(&child), Invariant::OnlyWhatIsDroppedGoes, || format!("{name} is deleted"));
    let mut doomed = started(world);
    doomed.retain(|member| member.is_controlled_by(parent) && is_doomed(member));
    let dependant = doomed.iter().find(|it| it.kind == Kind::Stack && upstream_of(&it.name) == Some(name));
    world.require(dependant.is_none(), Invariant::DependantsGoFirst, || format!("{name} goes before its dependant"));
    on_deletion(world, &child, &draft, &doomed);
}

/// The garbage collector is given all Stacks at once, since each waits for its own dependants.
pub fn on_collection(world: &mut World, child: &Object) {
    world.reach(format!("collected a {:?}", child.kind), &child.name);
    let mut doomed = started(world);
    doomed.retain(|member| member.controller == child.controller);
    // No order is promised for what was let go of before the deletion, or made by a stale view after it.
    let key = format!("{:?}/{}", child.kind, child.name);
    let mut before = world.api.history(Kind::Environment).iter().map(|event| &event.object).filter(|it| !it.deleting);
    let was_let_go = before.any(|it| items(&it.json["status"]["released"]).iter().any(|released| *released == key));
    let Some(parent) = world.api.get(Kind::Environment, NAMESPACE).filter(|_| !was_let_go) else {
        return check_what_is_lost(world, child);
    };
    // An edit that follows the deletion may come too late for what the status has let go of.
    let is_edited = world.environment.asked.contains_key(&parent.generation());
    let draft = if is_edited { Draft::default() } else { world.environment.draft().clone() };
    on_deletion(world, child, &draft, &doomed);
}

/// The Stacks and Releases that their controllers have taken up.
fn started(world: &World) -> Vec<Rc<Object>> {
    world.api.all().filter(|it| it.has_finalizer(members::FINALIZER)).cloned().collect()
}

fn on_deletion(world: &mut World, child: &Object, draft: &Draft, doomed: &[Rc<Object>]) {
    let name = &child.name;
    let mut left = doomed.iter().filter(|it| world.environment.members.has_run(it));
    if child.kind == Kind::Stack {
        let is_in_turn = left.all(|it| it.kind != Kind::Release);
        world.require(is_in_turn, Invariant::ReleasesGoFirst, || format!("{name} goes before a Release"));
        let is_unasked = draft.orphans(name) && destroys(child) && world.environment.infrastructure.contains(name);
        world.require(!is_unasked, Invariant::OrphansAreNotDestroyed, || format!("{name} will be destroyed"));
    } else if child.kind == Kind::Namespace {
        let member = left.next();
        world.require(member.is_none(), Invariant::NamespaceGoesLast, || format!("{} is left", member.unwrap().name));
    }
    check_what_is_lost(world, child);
}

pub fn is_given_up(world: &World) -> bool {
    world.api.history(Kind::Namespace).last().is_some_and(|latest| admission::allows_deletion(&latest.object))
}

fn check_what_is_lost(world: &mut World, child: &Object) {
    let (name, witness) = (&child.name, &world.environment);
    let is_given_up = is_given_up(world);
    if child.kind == Kind::Namespace {
        let (is_own, states) = (witness.place == Place::Own, witness.infrastructure.clone());
        world.require(is_own, Invariant::OthersNamespaceIsLeftAlone, || "it is deleted".into());
        world.require(is_given_up || states.is_empty(), Invariant::NoStateIsLost, || format!("of {states:?}"));
        world.environment.infrastructure.clear();
    } else if name == RUNNER || name == KEYS {
        let user = started(world).into_iter().find(|it| {
            let will_destroy = destroys(it) && witness.infrastructure.contains(&it.name);
            let runs = it.kind == Kind::Stack && (will_destroy || witness.members.runs.contains_key(&it.uid));
            runs && (it.name != THEIRS || (name == RUNNER && !is_given_up))
        });
        let detail = || format!("{name} goes before {}", user.as_ref().unwrap().name);
        world.require(user.is_none(), Invariant::RunsHaveWhatTheyNeed, detail);
    }
}

/// Once all has settled, whatever is in the cloud has its state, and a Stack or a reason to be without one.
pub fn check_the_cloud(world: &mut World) {
    for name in world.environment.infrastructure.clone() {
        let [(kind, state), _] = members::state_of(&name);
        world.require(world.api.get(kind, &state).is_some(), Invariant::NoStateIsLost, || format!("of {name}"));
        check_left_behind(world, &name);
    }
}

pub fn check_left_behind(world: &mut World, name: &str) {
    let was_asked = world.environment.asked.values().any(|(draft, _)| draft.orphans(name));
    let is_kept =
        was_asked || world.environment.called_off.contains(name) || world.api.get(Kind::Stack, name).is_some();
    world.require(is_kept, Invariant::NothingLeaks, || format!("{name} was never destroyed"));
}
