//! Puts a report on its pull request: one comment that is edited in place, and a commit status.
//!
//! An edit takes three steps. The watcher checks that nobody has touched the comment, writes down what it is about to
//! post, and posts that. A successor that finds the note looks at the comment, and so neither repeats the write nor
//! forgets what it showed. A commit status is written down first too.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::json;

use super::{
    comment, evidence,
    forge::{CommitStatus, Forge, ForgeResult},
    pages::Pages,
    world::{Cluster, Outcome, Site},
};
use crate::{
    api::{
        duration::Duration,
        names,
        repository::{CheckState, Intent, Pull, PullReport, PullState, Pulls},
    },
    text,
};

/// How long a write whose answer has not come may still land.
const IN_FLIGHT: Duration = Duration::seconds(45);
/// The least time between two edits that only tell of progress. Forges limit how much may be written in an hour.
const PROGRESS_EVERY: Duration = Duration::seconds(30);
const AFTER_FAILURE: Duration = Duration::seconds(30);
/// How soon the status catches up with a Proposal that has moved on.
const CATCH_UP: Duration = Duration::seconds(2);

#[derive(Default)]
pub(super) struct Memory {
    /// When each comment was last written, for which commit and in which state.
    written: BTreeMap<u64, (Timestamp, String, PullState)>,
    /// When each post that has failed is tried again, and why it has failed.
    failures: BTreeMap<u64, (Timestamp, String)>,
}

/// When to go on, if it is not done. The outer error is the cluster's.
type Progress = Outcome<ForgeResult<Option<Timestamp>>>;

/// Hands a forge's error on, inside the cluster's result.
macro_rules! forge {
    ($call:expr) => {
        match $call.await {
            Ok(answer) => answer,
            Err(error) => return Ok(Err(error)),
        }
    };
}

impl Memory {
    pub(super) async fn post<G, F: Forge, C: Cluster>(
        &mut self,
        site: &Site<'_, G, F, C>,
        forge: &F,
        pages: &mut Pages,
        report: &PullReport,
    ) -> Progress {
        let number = report.number;
        if !pages.pulls.pulls.get(&number).is_some_and(|pull| pull.head == report.head && pull.state == report.state) {
            return Ok(Ok(None));
        }
        if let Some((retry_at, _)) = self.failures.get(&number).filter(|(at, _)| site.cluster.now() < *at) {
            return Ok(Ok(Some(*retry_at)));
        }
        // Success waits for the comment, which is what a reviewer then reads. Any other state must not.
        let is_open = report.state == PullState::Open;
        let is_status_first = is_open && report.check != CheckState::Success;
        let early = if is_status_first { set_status(site, forge, pages, report).await? } else { Ok(None) };
        let Some(pull) = pages.pulls.pulls.get(&number) else { return Ok(Ok(None)) };
        let has_comment = pull.posted.comment.is_some() || pull.posted.intent.is_some();
        // A pull request that is nothing to Terrace gets a commit status, so that one can be required, and no comment.
        let has_news = !report.parts.is_empty() || !report.notes.is_empty();
        let digest = names::digest([json!([report, site.spec.pull_requests]).to_string()], 16);
        if (has_comment || has_news) && (pull.posted.report != digest || pull.posted.intent.is_some()) {
            let later = self.write_comment(site, forge, pages, report, digest).await?;
            if later != Ok(None) {
                return Ok(early.and(later));
            }
        }
        let later = if is_status_first {
            early
        } else if is_open {
            set_status(site, forge, pages, report).await?
        } else {
            // It may be reopened, and only its entry knows of a status that is under way.
            let pull = pages.pulls.pulls.get(&number).filter(|_| report.is_final);
            Ok(pull.and_then(|pull| status_may_land_until(pull, site.cluster.now())))
        };
        if later == Ok(None) {
            self.failures.remove(&number);
            if report.is_final {
                pages.pulls.pulls.remove(&number);
            }
        }
        Ok(later)
    }

    async fn write_comment<G, F: Forge, C: Cluster>(
        &mut self,
        site: &Site<'_, G, F, C>,
        forge: &F,
        pages: &mut Pages,
        report: &PullReport,
        digest: String,
    ) -> Progress {
        let (number, cluster) = (report.number, site.cluster);
        let Some(pull) = pages.pulls.pulls.get_mut(&number) else { return Ok(Ok(None)) };
        let last = self.written.get(&number).filter(|(_, head, state)| *head == report.head && *state == report.state);
        let is_progress = report.check == CheckState::Pending && !pull.posted.report.is_empty();
        if let Some(due) =
            last.map(|(at, ..)| PROGRESS_EVERY.after(*at)).filter(|due| is_progress && cluster.now() < *due)
        {
            return Ok(Ok(Some(due)));
        }
        let Some(written) = comment::write(site, report, pull.posted.pushes).await? else {
            return Ok(Ok(Some(CATCH_UP.after(cluster.now()))));
        };

        let reviews_approve = site.spec.pull_requests.as_ref().is_some_and(|own| own.reviews_approve);
        forge!(evidence::drop_unreviewed(forge, reviews_approve, number, &mut pull.posted));
        let live = forge!(evidence::check_comment(forge, &comment::marker(&site.title()), number, pull));
        let landed_by = pull.posted.intent.as_ref().map(|intent| IN_FLIGHT.after(intent.at));
        if let Some(due) = landed_by.filter(|due| cluster.now() < *due) {
            return Ok(Ok(Some(due)));
        }
        let intent =
            Intent { at: cluster.now(), report: digest, body: evidence::digest(&written.body), plans: written.plans };
        if let Some(same) = live.as_ref().filter(|live| evidence::digest(&live.body) == intent.body) {
            evidence::note_written(&mut pull.posted, intent, same);
            return Ok(Ok(None));
        }

        pull.posted.intent = Some(intent.clone());
        pages.write_pulls(cluster).await?;
        let comment = match live {
            Some(live) => forge!(forge.edit_comment(number, live.id, &written.body)),
            None => forge!(forge.create_comment(number, &written.body)),
        };
        cluster.log(&format!("Pull request {number}: {}.", report.summary));
        self.written.insert(number, (cluster.now(), report.head.clone(), report.state));
        if let Some(pull) = pages.pulls.pulls.get_mut(&number) {
            evidence::note_written(&mut pull.posted, intent, &comment);
        }
        pages.write_pulls(cluster).await?;
        Ok(Ok(None))
    }

    /// Returns when to try again.
    pub(super) fn note_failure(&mut self, number: u64, cause: String, now: Timestamp) -> Timestamp {
        let retry_at = AFTER_FAILURE.after(now);
        self.failures.insert(number, (retry_at, cause));
        retry_at
    }

    /// What keeps the pull requests that are still listed from being told.
    pub(super) fn troubles(&mut self, pulls: &Pulls) -> Vec<String> {
        self.written.retain(|number, _| pulls.pulls.contains_key(number));
        self.failures.retain(|number, _| pulls.pulls.contains_key(number));
        self.failures
            .iter()
            .map(|(number, (_, cause))| format!("Nothing can be posted on pull request {number}: {cause}"))
            .collect()
    }
}

fn status_may_land_until(pull: &Pull, now: Timestamp) -> Option<Timestamp> {
    pull.posted.status_sent_at.map(|at| IN_FLIGHT.after(at)).filter(|due| now < *due)
}

async fn set_status<G, F: Forge, C: Cluster>(
    site: &Site<'_, G, F, C>,
    forge: &F,
    pages: &mut Pages,
    report: &PullReport,
) -> Progress {
    let Some(pull) = pages.pulls.pulls.get_mut(&report.number) else { return Ok(Ok(None)) };
    let (context, head) = (format!("terrace/{}", site.title()), &report.head);
    let digest_of = |it: &CommitStatus| names::digest([&context, head, &it.state.to_string(), &it.description], 16);
    let words = if report.check == CheckState::Pending { "Planning" } else { &report.summary };
    let wanted = CommitStatus { state: report.check, description: text::shorten(words, 135) };
    let digest = digest_of(&wanted);
    if pull.posted.status == digest && pull.posted.status_sent_at.is_none() {
        return Ok(Ok(None));
    }
    let live = forge!(forge.status(head, &context));
    // A write that lands late would repeat this one, or put an outdated status in its place for good.
    let has_landed = live.as_ref().is_some_and(|live| digest_of(live) == pull.posted.status);
    if let Some(due) = status_may_land_until(pull, site.cluster.now()).filter(|_| !has_landed) {
        return Ok(Ok(Some(due)));
    }
    if live.as_ref() != Some(&wanted) {
        let branch = if pull.is_fork { String::new() } else { pull.branch.clone() };
        (pull.posted.status, pull.posted.status_sent_at) = (digest.clone(), Some(site.cluster.now()));
        pages.write_pulls(site.cluster).await?;
        forge!(forge.set_status(head, &branch, &context, &wanted));
    }
    if let Some(pull) = pages.pulls.pulls.get_mut(&report.number) {
        (pull.posted.status, pull.posted.status_sent_at) = (digest, None);
    }
    Ok(Ok(None))
}
