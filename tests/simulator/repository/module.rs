//! What the repository's files mean to the engine.
//!
//! A folder's `main.tf` and its variable `size` update its server, and its `disk.tf` replaces its disk, which asks.

use serde_json::{Value, json};
use terrace_core::{
    api::{proposal::ProposedMerge, stack::StackSpec},
    inputs::indexes::Indexes,
    stack::run::{Attempt, Ending},
};

use super::{
    git::{self, Tree},
    planted,
};
use crate::{
    model::{World, text},
    stack::{DISK, Resources, SERVER},
};

pub const NETWORK: &str = "envs/network";
/// Needs the Stack of [`NETWORK`].
pub const APP: &str = "envs/app";
/// Its policy denies a new disk.
pub const VAULT: &str = "envs/vault";
/// A folder loads this module if its `main.tf` begins with [`CALL`].
pub const SHARED: &str = "modules/shared";
pub const CALL: &str = "shared ";

/// What a Pod has fetched.
pub struct Checkout {
    pub commit: u64,
    pub hash: String,
    pub desired: Resources,
    pub loaded: Vec<String>,
}

/// Fetches what the indexes say, as a run does, or a Proposal with its `merge`.
pub fn check_out(
    world: &World,
    spec: &StackSpec,
    indexes: &Indexes,
    merge: Option<&ProposedMerge>,
) -> Attempt<Checkout> {
    if let Some(missing) = indexes.missing(&spec.sources) {
        return Err(Ending::failed(missing));
    }
    let mut sources = spec.sources.clone();
    indexes.resolve(&mut sources, &mut Vec::new(), merge);
    let source = sources.remove(0).git.unwrap();
    let commit = git::number_of(&source.reference).unwrap();
    let (tree, has_conflict) = world.repository.git.merge(commit, git::number_of(&source.merge).unwrap_or(commit));
    if has_conflict {
        return Err(Ending::failed("The merge has a conflict."));
    }
    let desired = desired(&tree, &spec.path, &spec.vars["size"]).ok_or_else(|| Ending::failed("It has no module."))?;
    let loaded = planted::in_loaded(world, loaded(&tree, &spec.path));
    Ok(Checkout { commit, hash: source.reference, desired, loaded })
}

fn desired(tree: &Tree, folder: &str, size: &Value) -> Option<Resources> {
    let (main, disk) = (tree.get(&format!("{folder}/main.tf"))?, tree.get(&format!("{folder}/disk.tf"))?);
    let shared = if main.starts_with(CALL) { &tree[&format!("{SHARED}/main.tf")] } else { "" };
    Some([(SERVER.into(), format!("{size}/{main}/{shared}")), (DISK.into(), disk.clone())].into())
}

pub fn loaded(tree: &Tree, folder: &str) -> Vec<String> {
    let calls = tree[&format!("{folder}/main.tf")].starts_with(CALL);
    [folder].into_iter().chain(calls.then_some(SHARED)).map(String::from).collect()
}

pub fn folders(tree: &Tree) -> impl Iterator<Item = &str> {
    tree.keys().filter_map(|path| path.strip_suffix("/disk.tf"))
}

/// There are none if the folder's `terrace.yaml` is broken.
pub fn settings(tree: &Tree, folder: &str) -> Option<Value> {
    serde_json::from_str(tree.get(&format!("{folder}/terrace.yaml"))?).ok()
}

pub fn first_settings(folder: &str) -> Value {
    let mut settings = json!({"spec": {"vars": {"size": 0}}});
    if folder.starts_with(APP) {
        settings["spec"]["needs"] = json!([{"stack": default_name(NETWORK)}]);
    }
    settings
}

pub fn default_name(folder: &str) -> String {
    folder.replace('/', "-")
}

pub fn stack_of(tree: &Tree, folder: &str) -> Option<String> {
    let settings = settings(tree, folder)?;
    let pinned = text(&settings["metadata"]["name"]);
    Some(if pinned.is_empty() { default_name(folder) } else { pinned.into() })
}

pub fn folder_of<'a>(tree: &'a Tree, stack: &str) -> Option<&'a str> {
    folders(tree).find(|folder| stack_of(tree, folder).as_deref() == Some(stack))
}

/// What `tree` asks of a Stack, with the variables of its own `terrace.yaml`.
pub fn asked_of(tree: &Tree, stack: &str) -> Option<Resources> {
    let folder = folder_of(tree, stack)?;
    desired(tree, folder, &settings(tree, folder)?["spec"]["vars"]["size"])
}
