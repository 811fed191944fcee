//! What the person who runs the cluster does: to the Repository, to its pages, and when a status asks for something.

use serde_json::json;
use terrace_core::api::names;

use super::{
    changes::{self, Change},
    forge, invariants,
    module::{self, APP, VAULT},
    team,
};
use crate::{
    model::{Kind, NAMESPACE, World, collector::FOREGROUND, metacontroller::SELECTOR_LABEL, text},
    stack::{self, DISK},
};

pub const NAME: &str = "infra";
/// The seconds between two looks.
pub const INTERVAL: i64 = 10;

pub fn install(world: &mut World, folders: &[&str]) {
    let git = &mut world.repository.git;
    let first = git.commit(&[], changes::first_tree(folders));
    git.advance(first, 0);
    world.api.create(Kind::Namespace, NAMESPACE, json!({}));
    world.api.create(Kind::ServiceAccount, "terrace-runner", json!({}));
    world.api.create(Kind::Secret, "bot", json!({"data": {"token": "dG9rZW4="}}));
    create(world);
}

fn create(world: &mut World) {
    let usual = json!({"spec": {"interval": "0s", "retry": {"maxAttempts": 2}, "deletionPolicy": "Destroy"}});
    let mut strict = usual.clone();
    strict["spec"]["policy"] = json!({"rules": [{"actions": ["delete", "replace"], "then": "Deny"}]});
    let spec = json!({
        "url": "https://git.example.com/acme/infra.git",
        "interval": format!("{INTERVAL}s"),
        "pullRequests": {"forge": "Gitea", "secretName": "bot", "reviewsApprove": world.repository.reviews_approve},
        "stacks": [{"folders": [VAULT], "template": strict}, {"folders": ["envs/*"], "exclude": [], "template": usual}],
    });
    world.api.create(Kind::Repository, NAME, json!({"spec": spec}));
}

pub fn act_at_random(world: &mut World) {
    match world.random.u8(..12) {
        0..=2 => {
            let stacks = world.api.list(Kind::Stack);
            if let Some(edited) = world.random.choice(stacks) {
                stack::drift(world, &edited.name);
            }
        }
        3 | 4 => {
            world.reach("narrowed the Repository", NAME);
            exclude(world, &[APP, "envs/extra*"]);
        }
        5 => exclude(world, &[]),
        6 | 7 => delete_index(world),
        8 | 9 => lose(world, "deleted the list", Kind::ConfigMap, &names::pulls(NAME), None),
        10 => delete_in_foreground(world),
        _ => {
            lose(world, "deleted the Repository in the background", Kind::Repository, NAME, None);
            if world.random.bool() {
                world.reach("replaced the Repository", NAME);
                create(world);
            }
        }
    }
}

pub fn delete_index(world: &mut World) {
    lose(world, "deleted the index", Kind::ConfigMap, &names::index(NAME), None);
}

pub fn delete_in_foreground(world: &mut World) {
    lose(world, "deleted the Repository in the foreground", Kind::Repository, NAME, Some(FOREGROUND));
}

pub fn exclude(world: &mut World, patterns: &[&str]) {
    world.log(format!("user excludes {patterns:?}"));
    world.api.update(Kind::Repository, NAME, |json| json["spec"]["stacks"][1]["exclude"] = json!(patterns));
}

fn lose(world: &mut World, deed: &str, kind: Kind, name: &str, finalizer: Option<&str>) {
    // Only the list knows of a write that is under way, so nothing could keep that from being made twice.
    forge::land_late_writes(world, i64::MAX);
    world.reach(deed, "user");
    world.repository.lost_page_at = Some(world.api.now);
    world.api.delete(kind, name, finalizer);
}

/// Does what the statuses ask of a person, but approves no plan for which a review must do.
pub fn attend(world: &mut World) {
    let Some(repository) = world.api.get(Kind::Repository, NAME) else {
        world.log("user makes the Repository again");
        return create(world);
    };
    let is_handover_asked = repository.json["status"]["problems"].to_string().contains("To hand it over");
    for stack in world.api.list(Kind::Stack) {
        if is_handover_asked && stack.controller.is_none() {
            world.reach("handed a Stack over", &stack.name);
            let label = repository.uid.as_str().into();
            world.api.update(stack.kind, &stack.name, |json| json["metadata"]["labels"][SELECTOR_LABEL] = label);
        }
        let plan = text(&stack.json["status"]["plan"]["id"]);
        let is_owed = stack.reason() == "AwaitingApproval" && invariants::owed_by(world, &stack.name, plan).is_some();
        if stack.reason() != "Denied" && !is_owed {
            stack::attend(world, &stack.name);
        }
    }
}

/// Takes one step towards a repository and a namespace in which nothing is amiss. Returns whether there was any.
pub fn tidy(world: &mut World) -> bool {
    let (head, writes) = (world.repository.git.head(), world.api.writes);
    let mut tree = world.repository.git.tree(head).clone();
    exclude(world, &[]);
    if let Some(broken) = module::folders(&tree).find(|folder| module::settings(&tree, folder).is_none()) {
        team::push_to_main(world, Change::Break, Some(broken));
        return true;
    }
    for stack in world.api.list(Kind::Stack) {
        if module::folder_of(&tree, &stack.name).is_none() && !stack.deleting {
            world.reach("deleted a Stack without a folder", &stack.name);
            world.repository.given_up.insert(stack.name.clone());
            world.api.delete(Kind::Stack, &stack.name, None);
        } else if stack.reason() == "Denied" {
            world.log("user takes the denied change back");
            tree.insert(format!("{VAULT}/disk.tf"), world.stack.cloud(&stack.name).real[DISK].clone());
            let commit = world.repository.git.commit(&[head], tree);
            world.repository.git.advance(commit, world.api.now);
            return true;
        }
    }
    world.api.writes > writes
}
