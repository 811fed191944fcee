//! What people do: edits, deletions, and what the status asks of them.

use serde_json::json;
use terrace_core::api::names::ENVIRONMENT_LABEL;

use super::{
    draft::{self, Draft, ENTRIES, Entry, KEYS, THEIRS, upstream_of},
    invariants, members,
    simulation::Place,
};
use crate::model::{Kind, NAMESPACE, World, admission::ALLOW_DELETION, collector::FOREGROUND, namespaces, text};

pub fn ask(world: &mut World, draft: Draft) {
    world.log(format!("ask {draft:?}"));
    world.api.put(Kind::Environment, NAMESPACE, |json| json["spec"] = draft.spec());
    let generation = world.api.get(Kind::Environment, NAMESPACE).unwrap().generation();
    if world.environment.asked.is_empty() || world.environment.draft().spec() != draft.spec() {
        world.environment.asked.insert(generation, (draft, world.api.now));
    }
}

pub fn edit(world: &mut World, change: impl FnOnce(&mut Draft)) {
    let mut draft = world.environment.draft().clone();
    change(&mut draft);
    ask(world, draft);
}

pub fn edit_at_random(world: &mut World) {
    let Some(environment) = world.api.get(Kind::Environment, NAMESPACE) else { return };
    let (mut draft, version) = (world.environment.draft().clone(), world.api.now);
    let (kind, name, _) = world.random.choice(ENTRIES).unwrap();
    match (world.random.u8(..12), draft.entries.get_mut(name)) {
        _ if draft.is_invalid => draft.is_invalid = false,
        (0, _) => draft.is_invalid = true,
        (1 | 2, _) => draft.ttl = world.random.choice([None, Some(20), Some(45)]).unwrap(),
        (3, _) => return add_their_stack(world),
        (_, None) => draft.add(name, version),
        (4..7, Some(entry)) if kind == Kind::Stack => entry.orphans = !entry.orphans,
        (7..10, _) => draft.remove(name),
        (_, Some(entry)) => entry.version = version,
    }
    if !environment.deleting && matches!(environment.reason(), "TearingDown" | "Expired") {
        world.reach(format!("edited while {}", environment.reason()), NAMESPACE);
    }
    ask(world, draft);
}

pub fn add_their_stack(world: &mut World) {
    if namespaces::is_open(&world.api) {
        let mut stack = draft::manifest(Kind::Stack, THEIRS, Entry::default());
        stack["spec"]["deletionPolicy"] = "Destroy".into();
        world.reach("someone else's Stack", THEIRS);
        world.api.create(Kind::Stack, THEIRS, stack);
    }
}

pub fn delete(world: &mut World, finalizer: Option<&'static str>) {
    let how = finalizer.unwrap_or("background");
    world.reach(format!("deleted: {how}"), NAMESPACE);
    world.environment.deletion = Some(how);
    world.api.delete(Kind::Environment, NAMESPACE, finalizer);
}

pub fn do_as_told(world: &mut World) {
    let Some(environment) = world.api.get(Kind::Environment, NAMESPACE) else {
        // An identity or a namespace that Metacontroller had not yet seen is left to the garbage collector, which the
        // policies hold off for as long as any Stack could need it.
        let kinds = [Kind::RoleBinding, Kind::ServiceAccount, Kind::Namespace];
        if kinds.into_iter().flat_map(|kind| world.api.list(kind)).any(|it| it.controller.is_some()) {
            world.api.delete(Kind::Stack, THEIRS, None);
        }
        return;
    };
    let message = text(&environment.json["status"]["conditions"][0]["message"]);
    if environment.reason() == "InvalidSpec" {
        edit(world, |draft| draft.is_invalid = false);
    } else if message.contains("To use it, label it") {
        world.reach("lent the namespace", NAMESPACE);
        world.environment.place = Place::Borrowed;
        let label = json!({ENVIRONMENT_LABEL: NAMESPACE});
        world.api.update(Kind::Namespace, NAMESPACE, |json| json["metadata"]["labels"] = label);
    } else if message.contains("Stack theirs, which the Environment does not own") {
        world.reach("kept for someone else's Stack", THEIRS);
        world.api.delete(Kind::Stack, THEIRS, None);
    } else if message.contains("holds a state") {
        part_with_states(world, message);
    } else if environment.reason() == "Progressing" && message.contains("Stack net is Waiting: It waits for its dep") {
        call_off_the_destroy(world, "net");
    } else if message.contains("Its ConfigMap is missing") && environment.has_finalizer(FOREGROUND) {
        // Metacontroller writes no child during a foreground deletion.
        world.api.create(Kind::ConfigMap, KEYS, json!({}));
    } else if message.contains("set it on the Stack itself") {
        for (kind, name, _) in ENTRIES {
            if message.contains(&format!("Stack {name}")) && world.environment.draft().orphans(name) {
                world.reach("set Orphan by hand", name);
                world.api.update(kind, name, |json| json["spec"]["deletionPolicy"] = "Orphan".into());
            }
        }
    }
}

/// A Stack was removed while a dependant was not yet in view, and now both are wanted again. Its successor adopts the state.
fn call_off_the_destroy(world: &mut World, name: &str) {
    let Some(stack) = world.api.get(Kind::Stack, name) else { return };
    let is_in_the_way = |(kind, other, _)| {
        let dependant = world.api.get(kind, other).filter(|it| !it.deleting && upstream_of(other) == Some(name));
        dependant.is_some_and(|it| {
            let is_older =
                text(&it.json["metadata"]["creationTimestamp"]) < text(&stack.json["metadata"]["deletionTimestamp"]);
            // A newer one gets to run only while the deletion is not in view.
            is_older || world.environment.members.has_run(&it)
        })
    };
    if world.environment.draft().listed().any(is_in_the_way) {
        world.reach("called off a destroy", name);
        world.environment.called_off.insert(name.into());
        world.api.update(Kind::Stack, name, |json| json["spec"]["deletionPolicy"] = "Orphan".into());
    }
}

/// The message may be old, so they look before they act.
fn part_with_states(world: &mut World, message: &str) {
    if !world.api.list(Kind::Stack).is_empty() {
        return;
    }
    let gives_up = world.environment.deletion.is_some() && world.random.bool();
    for name in world.environment.infrastructure.clone() {
        invariants::check_left_behind(world, &name);
        if gives_up {
            world.reach("gave up a state", &name);
            let allow = |json: &mut serde_json::Value| json["metadata"]["annotations"][ALLOW_DELETION] = "true".into();
            world.api.update(Kind::Namespace, NAMESPACE, allow);
        } else if members::state_of(&name).iter().any(|(_, object)| message.contains(object)) {
            world.reach("saved a state", &name);
            world.environment.infrastructure.remove(&name);
            members::delete_state(world, &name);
        }
    }
}
