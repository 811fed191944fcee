//! Says which plans a review may approve, and which it must. Between the two lie those that Terrace cannot be sure of.

use crate::{
    model::{Kind, World, text},
    repository::{
        comment,
        forge::{Pull, Review, Version, WRITERS},
    },
    subject::Invariant,
};

/// The most seconds from the watcher's check of a comment to its edit, if the forge is prompt.
pub(super) const PROMPT_WRITE: i64 = 2;

/// A writer's approval of a merged pull request, for the commit that was merged, against which no writer has objected.
struct Approval<'a> {
    number: u64,
    pull: &'a Pull,
    review: &'a Review,
    /// The comment that the reviewer had before them, with its text.
    seen: &'a Version,
    body: &'a str,
}

/// Those that were given while the comment showed this plan.
fn approvals<'a>(world: &'a World, stack: &str, plan: &str) -> Vec<Approval<'a>> {
    let mut all = Vec::new();
    for (number, pull) in &world.repository.forge.pulls {
        let reviews: Vec<&Review> = WRITERS.iter().filter_map(|writer| pull.reviews.get(writer)).collect();
        if !world.repository.reviews_approve || pull.merge.is_none() || reviews.iter().any(|it| !it.approves) {
            continue;
        }
        for review in reviews.into_iter().filter(|review| review.head == pull.head()) {
            if let Some(seen @ Version { body: Some(body), .. }) = seen_in(pull, review)
                && comment::shows(body, stack, plan)
            {
                all.push(Approval { number: *number, pull, review, seen, body });
            }
        }
    }
    all
}

/// An edit that lasts no longer than the bot's own write takes is one that no person could have read.
fn seen_in<'a>(pull: &'a Pull, review: &Review) -> Option<&'a Version> {
    let (before, after) = pull.versions.split_at(review.versions);
    let covered_at = after.iter().find(|version| version.sent_at.is_some()).map(|version| version.at);
    before
        .iter()
        .rfind(|version| version.sent_at.is_some() || covered_at.is_none_or(|at| at > version.at + PROMPT_WRITE))
}

/// A plan that asks is about to be applied, and no `approvedPlan` names it.
pub fn on_apply_by_review(world: &mut World, stack: &str, plan: &str) {
    // A push that is taken back between two looks leaves nothing that a watcher could see.
    let is_outdated = |it: &Approval| {
        it.pull.acknowledged.iter().any(|(at, commit)| *at > it.review.at && *commit != it.review.head)
            && it.pull.moved_at > it.review.at
    };
    let is_approved = approvals(world, stack, plan).iter().any(|approval| !is_outdated(approval));
    world.require(is_approved, Invariant::OnlyReviewedPlansAreApplied, || format!("{stack} applies {plan}"));
    world.reach("applied by a review", stack);
}

/// The pull request whose review must get this plan applied, since nothing has disturbed it.
pub fn owed_by(world: &World, stack: &str, plan: &str) -> Option<u64> {
    let is_undisturbed = |Approval { pull, review, seen, body, .. }: &Approval| {
        let Some(sent_at) = seen.sent_at else { return false };
        let later = &pull.versions[review.versions..];
        // A write that lands late might have covered up an edit, for all that the watcher can tell.
        let is_in_doubt =
            |it: &Version| it.sent_at.is_some_and(|sent| sent < it.at && sent - PROMPT_WRITE <= review.at);
        seen.at < review.at
            && !later.iter().any(is_in_doubt)
            && comment::commit(body) == pull.head()
            && pull.moved_at < sent_at
            && world.repository.lost_page_at.is_none_or(|at| at + PROMPT_WRITE < sent_at)
            && pull.versions[..review.versions].last().is_some_and(|live| live.sent_at.is_some())
            && later.iter().all(|version| version.sent_at.is_some() && version.at > review.at)
    };
    approvals(world, stack, plan).into_iter().find(is_undisturbed).map(|approval| approval.number)
}

/// For a schedule at rest.
pub fn require_that_no_approval_is_lost(world: &mut World) {
    for stack in world.api.list(Kind::Stack).iter().filter(|stack| stack.reason() == "AwaitingApproval") {
        let plan = text(&stack.json["status"]["plan"]["id"]);
        let owed = owed_by(world, &stack.name, plan);
        world.require(owed.is_none(), Invariant::NoApprovalIsLost, || {
            format!("{} asks for {plan}: {owed:?}", stack.name)
        });
    }
}
