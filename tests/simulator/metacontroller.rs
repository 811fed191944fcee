//! Metacontroller around the real hook: when it syncs, what it sends, and what it writes.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use serde_json::{Value, json};
use terrace::{
    hook::{self, Route},
    settings::Settings,
};

use crate::{
    api::{Kind, NAMESPACE, Object, add_finalizer, text},
    cache::Caches,
    invariants, planted,
    world::{Weather, World},
};

const FINALIZER: &str = "metacontroller.io/compositecontroller-terrace-stack";
const LAST_APPLIED: &str = "metacontroller.k8s.io/last-applied-configuration";
/// A parent with this label is outside the controller's selector.
pub const IGNORED_LABEL: &str = "ignored";

struct Rule {
    kind: Kind,
    names: Vec<String>,
    labels: BTreeMap<String, Value>,
}

impl Rule {
    fn matches(&self, object: &Object) -> bool {
        self.kind == object.kind
            && (self.names.is_empty() || self.names.contains(&object.name))
            && self.labels.iter().all(|(key, value)| object.json["metadata"]["labels"][key] == *value)
    }
}

#[derive(Default)]
pub struct Metacontroller {
    settings: Settings,
    caches: Caches,
    queue: BTreeSet<String>,
    /// One for each parent: the earliest wins.
    timers: BTreeMap<String, i64>,
    /// By the parent's UID and generation.
    rules: BTreeMap<(String, i64), Rc<Vec<Rule>>>,
    /// Status writes that land after later ones, each with its time.
    late: Vec<(i64, Rc<Object>, Value)>,
}

impl Metacontroller {
    pub fn new(settings: Settings) -> Self {
        Self { settings, ..Self::default() }
    }

    pub fn is_idle(&self, world: &World) -> bool {
        self.queue.is_empty() && self.late.is_empty() && self.caches.are_fresh(&world.api)
    }

    pub fn restart(&mut self, world: &World) {
        self.caches.relist(&world.api);
        self.timers.clear();
        self.rules.clear();
        self.queue = self.caches.of(Kind::Stack).keys().cloned().collect();
    }

    pub fn step(&mut self, world: &mut World) {
        let now = world.api.now;
        for (_, parent, status) in self.late.extract_if(.., |(at, ..)| *at <= now) {
            write_status(world, &parent, status);
        }
        let changed = self.caches.advance(world);
        if !changed.is_empty() {
            self.enqueue(world, &changed);
        }
        self.queue.extend(self.timers.extract_if(.., |_, at| *at <= now).map(|(name, _)| name));
        for name in std::mem::take(&mut self.queue) {
            self.sync(world, &name);
        }
    }

    fn enqueue(&mut self, world: &World, changed: &[Rc<Object>]) {
        for parent in self.caches.of(Kind::Stack).clone().into_values() {
            let rules = self.rules_of(world, &parent);
            let concerns = |object: &Rc<Object>| {
                object.uid == parent.uid
                    || object.owner.as_ref() == Some(&parent.uid)
                    || rules.iter().any(|rule| rule.matches(object))
            };
            if changed.iter().any(concerns) {
                self.queue.insert(parent.name.clone());
            }
        }
    }

    fn rules_of(&mut self, world: &World, parent: &Object) -> Rc<Vec<Rule>> {
        let ask = || {
            let request = format!(r#"{{"parent":{}}}"#, parent.text);
            let answer = hook::answer(Route::Customize, request.as_bytes(), &self.settings, world.api.time()).unwrap();
            let mut response: Value = serde_json::from_str(&answer.body).unwrap();
            planted::in_rules(world, &mut response);
            let rules = response["relatedResources"].as_array().unwrap().iter().filter_map(|rule| {
                Some(Rule {
                    kind: Kind::of_resource(text(&rule["resource"]))?,
                    names: serde_json::from_value(rule["names"].clone()).unwrap_or_default(),
                    labels: serde_json::from_value(rule["labelSelector"]["matchLabels"].clone()).unwrap_or_default(),
                })
            });
            Rc::new(rules.collect())
        };
        self.rules.entry((parent.uid.clone(), parent.generation())).or_insert_with(ask).clone()
    }

    fn sync(&mut self, world: &mut World, name: &str) {
        let Some(mut parent) = self.caches.of(Kind::Stack).get(name).cloned() else { return };
        if !parent.has_finalizer(FINALIZER) {
            let wants = |stack: &Object| !stack.deleting && is_selected(stack);
            let Some(live) = world.api.get(Kind::Stack, name).filter(|live| wants(&parent) && wants(live)) else {
                return;
            };
            if !live.has_finalizer(FINALIZER) {
                world.api.update(Kind::Stack, name, |json| add_finalizer(json, FINALIZER));
            }
            parent = world.api.get(Kind::Stack, name).unwrap();
        }
        let children: Vec<Rc<Object>> = [Kind::Job, Kind::ControllerRevision]
            .into_iter()
            .flat_map(|kind| self.caches.of(kind).values())
            .filter(|child| child.owner.as_ref() == Some(&parent.uid))
            .cloned()
            .collect();
        let mut response = self.call_hook(world, &parent, &children);

        if let Some(seconds) = response["resyncAfterSeconds"].as_f64() {
            #[expect(clippy::cast_possible_truncation, reason = "a timer is at most ten years")]
            let at = world.api.now + seconds.ceil() as i64;
            self.timers.entry(name.into()).and_modify(|earlier| *earlier = at.min(*earlier)).or_insert(at);
        }
        let finalized = response["finalized"] == true;
        if finalized && world.api.get(Kind::Stack, name).is_some_and(|live| live.has_finalizer(FINALIZER)) {
            invariants::on_release(world, name);
            world.api.remove_finalizer(Kind::Stack, name, FINALIZER);
        }
        let paused = parent.has_finalizer("foregroundDeletion") || parent.has_finalizer("orphan");
        if !(parent.deleting && (finalized || paused)) {
            let desired = response["children"].as_array_mut().unwrap();
            if !write_children(world, &parent, &children, desired) {
                self.queue.insert(name.into());
            }
        }

        let status = response["status"].take();
        if !world.strikes(Weather::Unreliable, 10) {
            return write_status(world, &parent, status);
        }
        self.queue.insert(name.into());
        if world.random.bool() {
            world.reach("lost status write", name);
        } else {
            world.reach("late status write", name);
            self.late.push((world.api.now + world.random.i64(1..8), parent, status));
        }
    }

    fn call_hook(&mut self, world: &mut World, parent: &Object, children: &[Rc<Object>]) -> Value {
        let rules = self.rules_of(world, parent);
        let related = rules.iter().flat_map(|rule| self.caches.of(rule.kind).values().filter(|it| rule.matches(it)));
        let finalizing = parent.deleting || !is_selected(parent);
        let request = format!(
            r#"{{"parent":{},"children":{},"related":{},"finalizing":{finalizing}}}"#,
            parent.text,
            by_kind(children.iter()),
            by_kind(related)
        );
        let route = if finalizing { Route::Finalize } else { Route::Sync };
        let answer = hook::answer(route, request.as_bytes(), &self.settings, world.api.time()).unwrap();
        let body = planted::in_response(world, parent, answer.body);
        let response = serde_json::from_str(&body).unwrap();
        invariants::on_response(world, &body, &response);
        let message = text(&response["status"]["conditions"][0]["message"]);
        world.log(format!("  sync {}@{} {} {message}", parent.name, parent.generation(), answer.decision));
        if !world.reached.contains(answer.reason) {
            world.reached.insert(answer.reason.into());
        }
        response
    }
}

fn is_selected(parent: &Object) -> bool {
    parent.json["metadata"]["labels"][IGNORED_LABEL] != "true"
}

fn by_kind<'a>(objects: impl Iterator<Item = &'a Rc<Object>>) -> String {
    let mut kinds: BTreeMap<Kind, Vec<String>> = BTreeMap::new();
    for object in objects {
        kinds.entry(object.kind).or_default().push(format!(r#""{NAMESPACE}/{}":{}"#, object.name, object.text));
    }
    let groups = kinds.iter().map(|(kind, all)| format!(r#""{kind:?}.{}":{{{}}}"#, kind.api_version(), all.join(",")));
    format!("{{{}}}", groups.collect::<Vec<_>>().join(","))
}

/// Deletes, then creates and updates. Returns whether every write went through.
fn write_children(world: &mut World, parent: &Object, observed: &[Rc<Object>], desired: &mut [Value]) -> bool {
    let mut succeeded = true;
    let mut gets_through = |world: &mut World, name: &str| {
        let fails = world.strikes(Weather::Unreliable, 8);
        if fails {
            world.reach("failed child write", name);
        }
        succeeded &= !fails;
        !fails
    };
    for child in observed.iter().filter(|child| !child.deleting) {
        let omitted = desired.iter().all(|wanted| wanted["metadata"]["name"] != child.name);
        let exists = world.api.get(child.kind, &child.name).is_some_and(|live| live.uid == child.uid);
        if omitted && exists && gets_through(world, &child.name) {
            invariants::on_omission(world, child);
            world.api.delete(child.kind, &child.name, None);
        }
    }
    for wanted in desired {
        let kind = if wanted["kind"] == "Job" { Kind::Job } else { Kind::ControllerRevision };
        let name = text(&wanted["metadata"]["name"]).to_string();
        wanted["metadata"]["labels"]["controller-uid"] = parent.uid.as_str().into();
        let seen = observed.iter().find(|child| child.name == name);
        if seen.is_some_and(|seen| kind != Kind::Job || seen.deleting) {
            continue;
        }
        let applied = wanted.to_string();
        let live = world.api.get(kind, &name);
        match seen {
            None if live.is_none() && gets_through(world, &name) => {
                world.log(format!("create {name}"));
                wanted["metadata"]["annotations"][LAST_APPLIED] = applied.into();
                wanted["metadata"]["ownerReferences"] = json!([{"uid": parent.uid, "controller": true}]);
                world.api.create(kind, &name, wanted.take());
            }
            // An update from a stale copy is a conflict, which Metacontroller swallows.
            Some(seen)
                if seen.json["metadata"]["annotations"][LAST_APPLIED] != applied
                    && live.is_some_and(|live| Rc::ptr_eq(&live, seen))
                    && gets_through(world, &name) =>
            {
                invariants::on_job_update(world, seen, wanted);
                world.api.update(kind, &name, |json| {
                    json["spec"] = wanted["spec"].take();
                    json["metadata"]["annotations"][LAST_APPLIED] = applied.into();
                });
            }
            _ => {}
        }
    }
    succeeded
}

/// Not conditional on the version that the hook saw.
fn write_status(world: &mut World, parent: &Object, status: Value) {
    if world.api.get(Kind::Stack, &parent.name).is_some_and(|live| live.json["status"] != status) {
        world.api.update(Kind::Stack, &parent.name, |json| json["status"] = status);
    }
}
