//! Decides whether the reviews of a merged pull request approve a plan.
//!
//! The server and the runner both ask, with the evidence in the Repository's index. A comment is no evidence, since any
//! writer can edit it.

use crate::api::repository::{Merge, Review, Showing};

/// Who has approved a plan, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Approval {
    pub by: String,
    /// The pull request's page.
    pub url: String,
}

/// Why the reviews of a pull request do not approve a plan.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shortfall {
    /// This writer's last word was to ask for changes.
    ChangesRequested(String),
    NoApproval,
    /// The comment never showed this plan for the commit that was merged, or someone else has edited it since.
    NotShown,
    /// Each approval was given while the comment showed something else.
    NotSeen,
}

pub fn approval(merge: &Merge, stack: &str, plan: &str) -> Result<Approval, Shortfall> {
    let counts = |review: &&Review| review.is_writer && !review.by.eq_ignore_ascii_case(&merge.author);
    let (approving, objecting): (Vec<&Review>, Vec<&Review>) =
        merge.reviews.iter().filter(counts).partition(|review| review.approves);
    if let Some(objection) = objecting.first() {
        return Err(Shortfall::ChangesRequested(objection.by.clone()));
    }
    if approving.is_empty() {
        return Err(Shortfall::NoApproval);
    }
    let showings: Vec<&Showing> = merge.showings.iter().filter(|it| it.stack == stack && it.plan == plan).collect();
    if plan.is_empty() || showings.is_empty() {
        return Err(Shortfall::NotShown);
    }
    let reviewer = approving.into_iter().find(|review| {
        // A forge may move a review to a later commit, so this alone shows nothing.
        let is_of_head = review.commit.as_ref().is_none_or(|commit| *commit == merge.head);
        is_of_head && review.at <= merge.merged_at && showings.iter().any(|showing| was_before(review, showing))
    });
    reviewer.map(|review| Approval { by: review.by.clone(), url: merge.url.clone() }).ok_or(Shortfall::NotSeen)
}

/// Whether the reviewer had the showing before them. Forges count whole seconds, so one that it shares is in doubt.
pub(crate) fn was_before(review: &Review, showing: &Showing) -> bool {
    let at = review.at.as_second();
    showing.from.as_second() < at && showing.until.is_none_or(|until| at < until.as_second())
}
