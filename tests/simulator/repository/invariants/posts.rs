//! The invariants of what the bot writes on the forge.

use terrace_core::{api::repository::PullState, watcher::forge::CommitStatus};

use super::approvals::PROMPT_WRITE;
use crate::{
    model::{Kind, World},
    repository::{
        comment::{self, Row},
        forge::{Pull, Version, pull},
        module,
    },
    subject::Invariant,
};

pub fn on_status(world: &mut World, commit: u64, status: &CommitStatus) {
    let is_new = world.repository.forge.statuses.get(&commit) != Some(status);
    world.require(is_new, Invariant::NothingIsPostedTwice, || format!("{status:?} on commit {commit}"));
}

pub fn on_comment(world: &mut World, number: u64, is_created: bool, body: &str) {
    let pull = pull(world, number);
    let (is_second, merge) = (is_created && pull.body().is_some(), pull.merge);
    // A person may put the very text back that the bot is sending.
    let is_repeated = pull.body() == Some(body) && pull.versions.last().is_some_and(|live| live.sent_at.is_some());
    world.require(!is_second, Invariant::OneCommentEach, || format!("#{number}"));
    world.require(!is_repeated, Invariant::NothingIsPostedTwice, || format!("the comment on #{number}"));
    if comment::tells_of_merge(body) {
        let untruth = merge.map_or(Some("is not merged".into()), |merge| untruth_about(world, merge.commit, body));
        world.require(untruth.is_none(), Invariant::CommentsAreTrue, || format!("#{number}: {}", untruth.unwrap()));
    }
}

/// What is wrong with a comment about the merge that has made `commit`.
fn untruth_about(world: &World, commit: u64, body: &str) -> Option<String> {
    let witness = &world.repository;
    let (before, after) = (witness.git.tree(witness.git.parent(commit)), witness.git.tree(commit));
    for Row { stack, result, plan } in comment::rows(body) {
        let asked = module::asked_of(after, stack);
        let is_changed = asked.is_some() && asked != module::asked_of(before, stack);
        let mut applies = witness.applies.iter().filter(|apply| apply.stack == stack);
        let is_true = match result {
            "Applied" => applies.any(|apply| apply.plan == plan && (apply.commit >= commit || !is_changed)),
            // A later commit may have taken the change back, or an earlier one may have made it already.
            "No changes" if is_changed => {
                let is_taken_back = |tree| module::asked_of(tree, stack) != asked;
                let is_applied = applies.any(|apply| apply.commit >= commit && Some(&apply.desired) == asked.as_ref());
                let was_there = witness.settled.get(stack) == asked.as_ref() && !is_applied;
                was_there || witness.git.since(commit).any(is_taken_back)
            }
            _ => true,
        };
        if !is_true {
            return Some(format!("{stack} is said to be {result} {plan}"));
        }
    }
    // A Stack that a later commit or the spec has left without this folder is no longer the pull request's.
    let is_left_out = |folder: &&str| {
        let (disk, name) = (format!("{folder}/disk.tf"), module::default_name(folder));
        let is_in_place = world.api.get(Kind::Stack, &name).is_some_and(|it| it.json["spec"]["path"] == *folder);
        let is_old = witness.applies.iter().any(|apply| apply.stack == name && apply.commit < commit);
        is_in_place && is_old && before.get(&disk) != after.get(&disk) && comment::rows(body).all(|it| it.stack != name)
    };
    module::folders(after).find(is_left_out).map(|folder| format!("{folder} is left out"))
}

/// For a schedule at rest, in which every Stack is applied.
pub fn require_that_posts_are_final(world: &mut World) {
    let forge = &world.repository.forge;
    let status_of = |pull: &Pull| forge.statuses.get(&pull.head()).map(|status| status.description.as_str());
    let is_outdated = |(_, pull): &(&u64, &Pull)| match pull.state {
        PullState::Open => !is_open_one_told(pull, status_of(pull)),
        _ => !is_end_told(pull, world.repository.lost_page_at),
    };
    let describe = |(number, pull): (&u64, &Pull)| {
        format!("#{number} is {:?}, with {:?} and {:?}", pull.state, status_of(pull), pull.body())
    };
    let outdated = forge.pulls.iter().find(is_outdated).map(describe);
    world.require(outdated.is_none(), Invariant::CommentsAreTrue, || outdated.unwrap());
}

fn is_open_one_told(pull: &Pull, status: Option<&str>) -> bool {
    match pull.body() {
        // The status of a pull request that is still being planned says something else than its comment.
        Some(body) => comment::commit(body) == pull.head() && status == Some(comment::summary(body)),
        None => status == Some("No Stack or Release is affected"),
    }
}

fn is_end_told(pull: &Pull, lost_page_at: Option<i64>) -> bool {
    // The watcher stops looking at a comment once it has written the last one.
    let Some(Version { body: Some(body), sent_at: Some(sent_at), .. }) = pull.versions.last() else { return true };
    // It finds only open pull requests, so it never learns of the end of one that is not in its list.
    let is_unlisted = lost_page_at.is_some_and(|at| at + PROMPT_WRITE >= *sent_at)
        || (pull.was_reopened && comment::tells_of_closing(body));
    let is_of_state = if pull.merge.is_some() { comment::tells_of_merge } else { comment::tells_of_closing };
    let is_settled = !comment::asks(body) && !comment::summary(body).contains("under way");
    is_unlisted || (is_of_state(body) && is_settled && comment::commit(body) == pull.head())
}
