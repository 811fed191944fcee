//! The invariants of the Stacks and Proposals that a Repository makes, beside those of every Stack.

use std::collections::BTreeSet;

use serde_json::Value;
use terrace_core::api::stack::{Action, record::Run};

use crate::{
    model::{Kind, Object, World, items, text},
    repository::{
        git,
        module::{self, NETWORK, VAULT},
        operator::NAME,
        witness::Apply,
    },
    stack::{DISK, Resources, SavedPlan},
    subject::Invariant,
};

pub fn on_proposal(world: &mut World, wanted: &Value) {
    let head = git::number_of(text(&wanted["spec"]["merge"]["head"])).unwrap();
    let is_of_fork = world.repository.forge.pulls.values().any(|pull| pull.is_fork && pull.heads.contains(&head));
    world.require(!is_of_fork, Invariant::ForksAreNotPlanned, || wanted["metadata"]["name"].to_string());
    if wanted["spec"]["stackSpec"].is_object() {
        world.reach("proposed another spec", text(&wanted["metadata"]["name"]));
    }
}

/// Metacontroller or the garbage collector deletes a child.
pub fn on_deletion(world: &mut World, child: &Object) {
    world.require(child.kind != Kind::Stack, Invariant::NoStackGoesUnasked, || child.name.clone());
}

/// `run` is about to apply `plan`, which it has made for `desired` at `commit`.
pub fn on_apply(world: &mut World, stack: &str, run: &Run, plan: &SavedPlan, (commit, desired): (u64, &Resources)) {
    let loses_disk = plan.changes.iter().any(|change| change.address == DISK && change.action != Action::Create);
    let is_denied = loses_disk && stack == module::default_name(VAULT);
    world.require(!is_denied, Invariant::DeniedIsNeverApplied, || run.job.clone());
    if run.destroying {
        return world
            .require(world.repository.given_up.contains(stack), Invariant::NoStackGoesUnasked, || stack.into());
    }
    let tree = world.repository.git.tree(commit).clone();
    let asked = module::asked_of(&tree, stack);
    let detail = || format!("{} applies {desired:?}, and commit {commit} asks for {asked:?}", run.job);
    world.require(asked.as_ref() == Some(desired), Invariant::VariablesAreOfTheCommit, detail);

    let settings = module::folder_of(&tree, stack).and_then(|folder| module::settings(&tree, folder));
    for upstream in items(&settings.unwrap_or_default()["spec"]["needs"]).iter().map(|need| text(&need["stack"])) {
        let settled = world.repository.settled.get(upstream);
        let mut asked = world.repository.git.since(commit).filter_map(|tree| module::asked_of(tree, upstream));
        let went_first = asked.any(|asked| Some(&asked) == settled);
        drop(asked);
        world.require(went_first, Invariant::UpstreamsGoFirst, || format!("{} at commit {commit}", run.job));
    }
    world.repository.applies.push(Apply {
        stack: stack.into(),
        plan: plan.id.clone(),
        commit,
        desired: desired.clone(),
    });
}

/// For a schedule at rest. Each Stack that says so has what the head asks for.
pub fn require_that_ready_is_true(world: &mut World) {
    let tree = world.repository.git.tree(world.repository.git.head()).clone();
    for stack in world.api.list(Kind::Stack).iter().filter(|stack| stack.reason() == "Applied") {
        let (asked, applied) = (module::asked_of(&tree, &stack.name), world.stack.cloud(&stack.name).applied.clone());
        let detail = || format!("{} has {applied:?} for {asked:?}", stack.name);
        world.require(asked.as_ref() == Some(&applied), Invariant::ReadyIsTrue, detail);
    }
}

/// For a schedule at rest, in which a person has done all that was asked.
pub fn require_that_all_is_applied(world: &mut World) {
    let tree = world.repository.git.tree(world.repository.git.head());
    let stacks = module::folders(tree).map(|folder| (Kind::Stack, module::stack_of(tree, folder).unwrap(), "Applied"));
    let wanted: Vec<_> = stacks.chain([(Kind::Repository, NAME.into(), "Watching")]).collect();
    for (kind, name, reason) in wanted {
        let found = world.api.get(kind, &name);
        let detail =
            || format!("{name}: {:?}", found.as_ref().map(|it| it.json["status"]["conditions"][0].to_string()));
        world.require(found.as_ref().is_some_and(|it| it.reason() == reason), Invariant::Converges, detail);
    }
}

/// For a calm that has followed the push of `commit` alone. A dependant also runs once its upstream has a new disk.
pub fn require_that_only_the_affected_ran(world: &mut World, commit: u64) {
    let git = &world.repository.git;
    let (tree, changed) = (git.tree(commit), git::changed_paths(git.tree(git.parent(commit)), git.tree(commit)));
    let is_affected = |folder: &&str| {
        let is_loaded = |place: &String| changed.iter().any(|path| path.starts_with(&format!("{place}/")));
        let follows = folder.starts_with(module::APP) && changed.contains(&format!("{NETWORK}/disk.tf"));
        follows || module::loaded(tree, folder).iter().any(is_loaded)
    };
    let affected: BTreeSet<String> =
        module::folders(tree).filter(is_affected).filter_map(|folder| module::stack_of(tree, folder)).collect();
    let ran = world.repository.fetched.clone();
    world.require(ran.is_subset(&affected), Invariant::OnlyAffectedStacksRun, || format!("{ran:?} for {changed:?}"));
}
