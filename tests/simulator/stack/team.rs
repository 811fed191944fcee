//! What a team adds to a schedule: a queue, windows and a policy's check, and people who ask for single runs.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use terrace_core::{
    api::{
        names,
        signature::{Deed, Signature},
    },
    stack::command::Reply,
};

use super::{
    cloud::{DISK, QUEUE, SERVER},
    pod::record_in,
    scenario::{self, set},
    witness::facts,
};
use crate::model::{Kind, World, text};

pub const APPROVER: &str = "ada";

#[derive(Clone, Copy, Debug)]
pub struct Team {
    pub limit: Option<usize>,
    /// Every other minute is in one.
    pub has_windows: bool,
}

/// What people have asked for, and what has really come of it.
#[derive(Default)]
pub struct Wishes {
    pub team: Option<Team>,
    /// Whether a record may be lost or restored, and with it what it knew of cancellations and edits.
    pub may_forget: bool,
    /// Each request that was ever written: its Stack, its annotation and its value. GitOps may put any of them back.
    written: Vec<(String, &'static str, String)>,
    /// The arguments of each command, by its request's id. The model never deletes them, so a replay could run.
    pub commands: BTreeMap<String, Vec<String>>,
    /// The last reply to each Stack's commands, with the request that it answers.
    pub replies: BTreeMap<String, (String, Reply)>,
    /// The effects of commands that a person has approved.
    pub approved: BTreeSet<String>,
    /// The requests that have changed something, or whose command has run.
    pub carried_out: BTreeSet<String>,
    /// Until when a person has opened a window, by Stack.
    pub opened_until: BTreeMap<String, i64>,
}

pub fn is_in_window(second: i64) -> bool {
    (second / 60) % 2 == 0 && second < 100 * 60
}

impl Team {
    pub fn draw(random: &mut fastrand::Rng) -> Self {
        Self { limit: random.bool().then(|| random.usize(1..3)), has_windows: random.u8(..3) == 0 }
    }

    /// `index` is the Stack's place in the scenario. The first alone has the smallest limit.
    pub fn add_to(self, spec: &mut Value, index: usize) {
        if let Some(limit) = self.limit {
            spec["queue"] = json!({"name": "cloud", "limit": limit + usize::from(index > 0 && limit > 1)});
        }
        if self.has_windows {
            let time = |minute: i64| format!("{}:{:02}", minute / 60, minute % 60);
            spec["windows"] = (0..50).map(|it| json!({"start": time(2 * it), "end": time(2 * it + 1)})).collect();
        }
    }
}

/// One thing that a member of the team might do at any moment.
pub fn act_at_random(world: &mut World, name: &str) {
    if world.api.get(Kind::Stack, name).is_none() {
        return;
    }
    match world.random.u8(..14) {
        0 | 1 => request(world, name, names::REPLAN_ANNOTATION, json!({"replace": [DISK]})),
        2 => {
            scenario::commit(world);
            request(world, name, names::REPLAN_ANNOTATION, json!({"target": [SERVER]}));
        }
        3 => request(world, name, names::REPLAN_ANNOTATION, json!({"refreshOnly": true})),
        4 => request(world, name, names::REPLAN_ANNOTATION, json!({"withdraw": true})),
        5 => command(world, name, &["state", "list"]),
        6 | 7 => command(world, name, &["state", "rm", SERVER]),
        8 | 9 => cancel(world, name),
        10 => {
            let check = json!({"name": "no-queue", "command": ["grep", QUEUE], "then": "Ask"});
            set(world, name, &["spec", "policy"], json!({"checks": [check]}));
            set(world, name, &["spec", "vars", "queue"], true.into());
        }
        _ => put_an_old_request_back(world),
    }
}

/// Does what a status or a reply asks of a person.
pub fn attend(world: &mut World, name: &str) {
    let Some(stack) = world.api.get(Kind::Stack, name) else { return };
    let held = world.stack.wishes.replies.remove(name).filter(|(_, reply)| reply.result == "Held");
    if let Some((request, reply)) = held {
        let (id, arguments) = (reply.plan.unwrap().id, world.stack.wishes.commands[&request].clone());
        sign(world, name, Deed::CommandApproval, &id);
        world.stack.wishes.approved.insert(id);
        command(world, name, &arguments.iter().map(String::as_str).collect::<Vec<_>>());
    } else if text(&stack.json["status"]["conditions"][0]["message"]).contains("`terrace open-window") {
        let until = world.api.time() + jiff::SignedDuration::from_secs(40);
        world.stack.wishes.opened_until.insert(name.into(), world.api.now + 40);
        sign(world, name, Deed::OpenWindow, &until.to_string());
    }
}

pub fn sign(world: &mut World, name: &str, deed: Deed, subject: &str) {
    let uid = &world.api.get(Kind::Stack, name).unwrap().uid;
    let value = Signature { subject: subject.into(), name: APPROVER.into() }.value(uid);
    set(world, name, &["metadata", "annotations", deed.annotation()], value.into());
}

fn command(world: &mut World, name: &str, arguments: &[&str]) {
    let id = next_id(world);
    world.stack.wishes.commands.insert(id, arguments.iter().map(|word| (*word).into()).collect());
    request(world, name, names::COMMAND_ANNOTATION, json!({}));
}

fn next_id(world: &World) -> String {
    format!("{:x}", world.stack.wishes.written.len())
}

fn request(world: &mut World, name: &str, annotation: &'static str, mut request: Value) {
    let Some(map) = world.api.get(Kind::ConfigMap, &names::record(name)) else { return };
    let record = record_in(&map);
    let taken = if annotation == names::REPLAN_ANNOTATION { record.replans } else { record.commands };
    (request["record"], request["number"], request["id"]) = (json!(map.uid), json!(taken + 1), json!(next_id(world)));
    world.stack.wishes.written.push((name.into(), annotation, request.to_string()));
    set(world, name, &["metadata", "annotations", annotation], request.to_string().into());
}

fn put_an_old_request_back(world: &mut World) {
    let Some((name, annotation, value)) = world.random.choice(&world.stack.wishes.written).cloned() else { return };
    set(world, &name, &["metadata", "annotations", annotation], value.into());
    world.reach("replayed a request", &name);
}

fn cancel(world: &mut World, name: &str) {
    if let Some(job) = facts(world, name).holders.values().next().map(|holder| holder.job.clone()) {
        sign(world, name, Deed::Cancellation, &job);
    }
}
