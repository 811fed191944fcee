//! Metacontroller around the real hook: when it syncs, and what it does with the answer.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    sync::LazyLock,
};

use serde_json::Value;
use terrace_core::{
    api::settings::Settings,
    hook::{self, Refusal, Route},
};

use super::{
    Kind, Object, Weather, World,
    cache::Caches,
    children, items, jobs, push, shards, text,
    wire::{Controller, Groups, Rule},
};
use crate::subject::{Invariant, SUBJECTS};

pub use super::children::SELECTOR_LABEL;

/// A parent with this label is outside the controller's selector.
pub const IGNORED_LABEL: &str = "ignored";

/// A parent's kind and name.
type Key = (Kind, String);

/// By the kind of their parents. They share the caches.
type Controllers = BTreeMap<Kind, Controller>;

/// By shard.
static CONTROLLERS: LazyLock<BTreeMap<Option<&str>, Controllers>> = LazyLock::new(|| {
    let of = |shard: Option<&'static str>| {
        let own =
            SUBJECTS.into_iter().filter(|(kind, _)| shards::KINDS.contains(kind) || shard != Some(shards::NAMES[1]));
        own.map(|(kind, subject)| (kind, Controller::of(subject, shard.filter(|_| shards::KINDS.contains(&kind)))))
            .collect()
    };
    [None, Some(shards::NAMES[0]), Some(shards::NAMES[1])].map(|shard| (shard, of(shard))).into()
});

#[derive(Default)]
pub struct Metacontroller {
    shard: Option<&'static str>,
    settings: Settings,
    /// The kinds of parent whose hooks are not called.
    played: &'static [Kind],
    pub caches: Caches,
    queue: BTreeSet<Key>,
    /// One for each parent: the earliest wins.
    timers: BTreeMap<Key, i64>,
    /// By the parent's UID and generation.
    rules: BTreeMap<(String, i64), Rc<Vec<Rule>>>,
    /// Status writes that land after later ones, each with its time.
    late: Vec<(i64, Rc<Object>, Value)>,
}

impl Metacontroller {
    pub fn new(settings: Settings, played: &'static [Kind], shard: Option<&'static str>) -> Self {
        Self { shard, settings, played, ..Self::default() }
    }

    pub fn is_idle(&self, world: &World) -> bool {
        self.queue.is_empty() && self.late.is_empty() && self.caches.are_fresh(&world.api)
    }

    pub fn restart(&mut self, world: &World) {
        self.caches.relist(&world.api);
        self.timers.clear();
        self.rules.clear();
        self.queue = self.parents().iter().map(|parent| (parent.kind, parent.name.clone())).collect();
    }

    pub fn step(&mut self, world: &mut World) {
        let now = world.api.now;
        for (_, parent, status) in self.late.extract_if(.., |(at, ..)| *at <= now) {
            write_status(world, &parent, status);
        }
        if self.shard.is_some() && now % shards::RULES_SECONDS == 0 {
            self.rules.clear();
        }
        let changed = self.caches.advance(world, &Kind::ALL);
        if !changed.is_empty() {
            self.enqueue(world, &changed);
        }
        self.queue.extend(self.timers.extract_if(.., |_, at| *at <= now).map(|(key, _)| key));
        for key in std::mem::take(&mut self.queue) {
            self.sync(world, key);
        }
    }

    fn controllers(&self) -> &'static Controllers {
        &CONTROLLERS[&self.shard]
    }

    fn parents(&self) -> Vec<Rc<Object>> {
        let served = self.controllers().keys().filter(|kind| !self.played.contains(kind));
        served.flat_map(|kind| self.caches.of(*kind).values()).cloned().collect()
    }

    fn enqueue(&mut self, world: &World, changed: &[Rc<Object>]) {
        for parent in self.parents() {
            let rules = self.rules_of(world, &parent);
            let concerns = |object: &Rc<Object>| {
                object.uid == parent.uid
                    || object.is_controlled_by(&parent)
                    || children::is_adoptable(object, &parent)
                    || rules.iter().any(|rule| rule.matches(object))
            };
            if changed.iter().any(concerns) {
                self.queue.insert((parent.kind, parent.name.clone()));
            }
        }
    }

    fn rules_of(&mut self, world: &World, parent: &Object) -> Rc<Vec<Rule>> {
        let controller = &self.controllers()[&parent.kind];
        let ask = || {
            let request = controller.customize_request(parent);
            let answer = hook::answer(Route::Customize, request.as_bytes(), &self.settings, world.api.time()).unwrap();
            let mut response: Value = serde_json::from_str(&answer.body).unwrap();
            controller.subject.plant_in_rules(world, &mut response);
            Rc::new(items(&response["relatedResources"]).iter().filter_map(Rule::read).collect())
        };
        self.rules.entry((parent.uid.clone(), parent.generation())).or_insert_with(ask).clone()
    }

    fn sync(&mut self, world: &mut World, key: Key) {
        let controller = &self.controllers()[&key.0];
        let cached = self.caches.of(key.0).get(&key.1).cloned();
        let Some(parent) = cached.and_then(|cached| hold(world, cached, controller)) else { return };
        let Some(seen) = children::claim(world, &self.caches, controller, &parent) else {
            self.queue.insert(key);
            return;
        };
        let Some(mut response) = self.call_hook(world, controller, &parent, &seen) else {
            return self.wake_at(key, world.api.now + shards::PAUSE_SECONDS);
        };

        if let Some(seconds) = response["resyncAfterSeconds"].as_f64() {
            #[expect(clippy::cast_possible_truncation, reason = "a timer is at most ten years")]
            self.wake_at(key.clone(), world.api.now + seconds.ceil() as i64);
        }
        let finalized = response["finalized"] == true;
        if let Some(finalizer) = controller.finalizer.as_ref().filter(|_| finalized)
            && world.api.live(&parent).is_some_and(|live| live.has_finalizer(finalizer))
        {
            if controller.shard.is_none() || parent.deleting {
                controller.subject.on_finalized(world, &parent);
            } else {
                note_handover(world, &parent);
            }
            world.api.remove_finalizer(parent.kind, &parent.name, finalizer);
        }
        let paused = parent.has_finalizer("foregroundDeletion") || parent.has_finalizer("orphan");
        if !(parent.deleting && (finalized || paused)) {
            let desired = response["children"].as_array_mut().unwrap();
            if !children::write(world, controller, &parent, &seen, desired) {
                self.queue.insert(key.clone());
            }
        }

        let status = response["status"].take();
        if !world.strikes(Weather::Unreliable, 10) {
            return write_status(world, &parent, status);
        }
        self.queue.insert(key);
        if world.random.bool() {
            world.reach("lost status write", &parent.name);
        } else {
            world.reach("late status write", &parent.name);
            self.late.push((world.api.now + world.random.i64(1..8), parent, status));
        }
    }

    fn wake_at(&mut self, key: Key, at: i64) {
        self.timers.entry(key).and_modify(|earlier| *earlier = at.min(*earlier)).or_insert(at);
    }

    /// There is no response for a shard that must wait.
    fn call_hook(
        &mut self,
        world: &mut World,
        controller: &Controller,
        parent: &Object,
        children: &Groups,
    ) -> Option<Value> {
        let rules = self.rules_of(world, parent);
        let is_related = |object: &&Rc<Object>| rules.iter().any(|rule| rule.matches(object));
        let related_of = |kind| (kind, self.caches.of(kind).values().filter(is_related).cloned().collect());
        let related = rules.iter().map(|rule| related_of(rule.kind)).collect();
        let finalizing = parent.deleting || !is_selected(parent, controller);
        let subject = controller.subject;
        let request = subject.plant_in_request(world, controller.sync_request(parent, children, &related, finalizing));
        let route = if finalizing { Route::Finalize } else { Route::Sync };
        if parent.deleting && shards::holders(parent).len() > 1 {
            world.reach("deleted between two shards", &parent.name);
        }
        let answer = match hook::answer(route, request.as_bytes(), &self.settings, world.api.time()) {
            Err(Refusal::NotYet(_)) if controller.shard.is_some() => {
                world.reach(
                    if rules.is_empty() { "a shard lacks its related kinds" } else { "a shard waits" },
                    &parent.name,
                );
                return None;
            }
            other => other.unwrap(),
        };
        if ["AskForTurn", "HandOver"].contains(&answer.decision) {
            world.reach(
                if answer.decision == "HandOver" { "let go for a shard" } else { "asked for its turn" },
                &parent.name,
            );
            return serde_json::from_str(&answer.body).unwrap();
        }
        let body = subject.plant_in_response(world, parent, answer.body);
        let response: Value = serde_json::from_str(&body).unwrap();
        let ready = &response["status"]["conditions"][0];
        let message = text(&ready["message"]);
        let shard = controller.shard.map(|shard| format!(" by {shard}")).unwrap_or_default();
        world.log(format!("  sync {}@{}{shard} {} {message}", parent.name, parent.generation(), answer.decision));
        let is_explained = ready["status"] == "True" || message.len() > 10;
        world.require(is_explained, Invariant::WaitingIsExplained, || ready.to_string());
        subject.on_response(world, parent, &body, &response);
        if !world.reached.contains(answer.reason) {
            world.reached.insert(answer.reason.into());
        }
        Some(response)
    }
}

fn note_handover(world: &mut World, parent: &Object) {
    world.reach("handed over", &parent.name);
    if !jobs::live_pods(world).is_empty() {
        world.reach("handed over beside a running Job", &parent.name);
    }
    let is_still_held = world.api.live(parent).is_some_and(|live| shards::holders(&live).len() > 1);
    world.require(is_still_held, Invariant::AlwaysHasAFinalizer, || parent.name.clone());
}

/// The parent to sync, if any. Adding the finalizer makes it fresh.
fn hold(world: &mut World, cached: Rc<Object>, controller: &Controller) -> Option<Rc<Object>> {
    let Some(finalizer) = controller.finalizer.as_deref() else { return Some(cached) };
    if cached.has_finalizer(finalizer) {
        return Some(cached);
    }
    // Metacontroller calls the finalize hook for a deleted parent that it selects, though it never held it.
    if controller.shard.is_some()
        && cached.deleting
        && is_selected(&cached, controller)
        && !shards::holders(&cached).is_empty()
    {
        return Some(cached);
    }
    let wants = |parent: &Object| !parent.deleting && is_selected(parent, controller);
    let live = world.api.live(&cached).filter(|live| wants(&cached) && wants(live))?;
    if !live.has_finalizer(finalizer) {
        world.api.update(live.kind, &live.name, |json| push(&mut json["metadata"]["finalizers"], finalizer.into()));
    }
    world.api.live(&live)
}

fn is_selected(parent: &Object, controller: &Controller) -> bool {
    match controller.shard {
        Some(shard) => shards::label_of(parent) == shard,
        None => parent.json["metadata"]["labels"][IGNORED_LABEL] != "true",
    }
}

/// Not conditional on the version that the hook saw.
fn write_status(world: &mut World, parent: &Object, status: Value) {
    if world.api.live(parent).is_some_and(|live| live.json["status"] != status) {
        world.api.update(parent.kind, &parent.name, |json| json["status"] = status);
    }
}
