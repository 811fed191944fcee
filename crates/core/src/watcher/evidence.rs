//! Keeps the evidence of which plans a comment has shown, and when.
//!
//! Any writer can edit the bot's comment. So the evidence counts only while the comment is exactly as the watcher has
//! left it, which is checked before each edit and at the merge.

use std::collections::BTreeMap;

use super::{
    forge::{Comment, Forge, ForgeResult},
    pages::Pages,
    world::{Cluster, Site},
};
use crate::{
    api::{
        duration::Duration,
        names,
        repository::{Intent, OwnComment, Posted, Pull, Showing},
    },
    inputs::review::was_before,
};

/// How long a merge's reviews stay in the index, and its comment follows what becomes of it.
const MERGES_LAST: Duration = Duration::seconds(14 * 86_400);
const KEPT_MERGES: usize = 200;
const KEPT_SHOWINGS: usize = 2000;
const SHOWINGS_OF_A_STACK: usize = 4;
/// With this many, those that no reviewer has had before them are dropped.
const CROWDED_SHOWINGS: usize = 3;
/// A comment with the intended text that is dated later than this was put back by someone. It allows for two clocks.
const WRITE_LANDS_WITHIN: Duration = Duration::seconds(120);
/// Nobody can forge a comment and have it reviewed within this time.
const PROMPT_WRITE: Duration = Duration::seconds(2);

/// Forges trim a body, and some change its line ends.
pub(super) fn digest(body: &str) -> String {
    names::digest([body.replace('\r', "").trim()], 32)
}

fn as_own(comment: &Comment) -> OwnComment {
    OwnComment { id: comment.id, body: digest(&comment.body), updated_at: comment.updated_at }
}

/// A push voids every review before it, even if it gives the same plans.
pub(super) fn note_push(posted: &mut Posted) {
    posted.pushes = posted.pushes.saturating_add(1);
    posted.showings.clear();
    posted.report.clear();
    // A write that is under way was meant for the commit before.
    if let Some(intent) = &mut posted.intent {
        (intent.report, intent.plans) = (String::new(), BTreeMap::new());
    }
}

/// Reads the comment, and brings the evidence in line with it. Returns it, if there is one.
pub(super) async fn check_comment(
    forge: &impl Forge,
    marker: &str,
    number: u64,
    pull: &mut Pull,
) -> ForgeResult<Option<Comment>> {
    let posted = &mut pull.posted;
    let known = match &posted.comment {
        Some(own) => forge.comment(number, own.id).await?,
        None => None,
    };
    let found = match known {
        Some(comment) => Some(comment),
        None => forge.find_comment(number, marker).await?,
    };
    let live = found.as_ref().map(as_own);
    if live == posted.comment {
        return Ok(found);
    }
    let landed = posted.intent.take_if(|intent| live.as_ref().is_some_and(|live| live.body == intent.body));
    if let (Some(comment), Some(intent)) = (&found, landed) {
        // The watcher's own write has landed, and its answer was lost.
        if comment.updated_at > WRITE_LANDS_WITHIN.after(intent.at) {
            posted.showings.clear();
        }
        note_written(posted, intent, comment);
    } else {
        (posted.comment, posted.showings, posted.report) = (live, Vec::new(), String::new());
    }
    Ok(found)
}

/// Makes room for the showings of the next edit. Otherwise plans that are made again would push out one that is approved.
pub(super) async fn drop_unreviewed(
    forge: &impl Forge,
    reviews_approve: bool,
    number: u64,
    posted: &mut Posted,
) -> ForgeResult<()> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for showing in &posted.showings {
        *counts.entry(&showing.stack).or_default() += 1;
    }
    if counts.values().all(|count| *count < CROWDED_SHOWINGS) {
        return Ok(());
    }
    let mut reviews = if reviews_approve { forge.reviews(number).await? } else { Vec::new() };
    reviews.retain(|review| review.approves && review.is_writer);
    posted.showings.retain(|showing| showing.until.is_none() || reviews.iter().any(|it| was_before(it, showing)));
    Ok(())
}

/// Notes that `comment` has shown what `intent` says since it was last written.
pub(super) fn note_written(posted: &mut Posted, intent: Intent, comment: &Comment) {
    let (mut plans, at) = (intent.plans, comment.updated_at);
    // A slow write may have covered up someone's edit, so nobody can say what the comment showed since it was checked.
    let is_slow = at > PROMPT_WRITE.after(intent.at);
    for showing in posted.showings.iter_mut().filter(|showing| showing.until.is_none()) {
        if is_slow {
            showing.until = Some(intent.at);
        } else if plans.get(&showing.stack) == Some(&showing.plan) {
            plans.remove(&showing.stack);
        } else {
            showing.until = Some(at);
        }
    }
    for (stack, plan) in plans {
        let mut own = posted.showings.iter().enumerate().filter(|(_, showing)| showing.stack == stack);
        if let Some((oldest, _)) = own.nth_back(SHOWINGS_OF_A_STACK - 1) {
            posted.showings.remove(oldest);
        }
        posted.showings.push(Showing { stack, plan, from: at, until: None });
    }
    (posted.comment, posted.report, posted.intent) = (Some(as_own(comment)), intent.report, None);
}

pub(super) fn forget_old_merges<G, F, C: Cluster>(site: &Site<'_, G, F, C>, pages: &mut Pages) {
    let is_recent = |merged_at| site.cluster.now() < MERGES_LAST.after(merged_at);
    let reviews_approve = site.spec.pull_requests.as_ref().is_some_and(|own| own.reviews_approve);
    pages.pulls.pulls.retain(|_, pull| pull.merged_at.is_none_or(is_recent));
    let merges = &mut pages.index.merges;
    merges.retain(|merge| reviews_approve && is_recent(merge.merged_at));
    if merges.iter().map(|merge| merge.showings.len()).sum::<usize>() > KEPT_SHOWINGS {
        // The others only explain why a Stack asks, and must not push an approval out.
        for merge in merges.iter_mut() {
            let reviews = &merge.reviews;
            merge.showings.retain(|showing| reviews.iter().any(|review| was_before(review, showing)));
        }
    }
    while merges.len() > KEPT_MERGES
        || (merges.len() > 1 && merges.iter().map(|it| it.showings.len()).sum::<usize>() > KEPT_SHOWINGS)
    {
        merges.remove(0);
    }
}
