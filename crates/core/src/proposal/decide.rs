//! Decides whether a Proposal has its answer, waits for one, or needs a Job.

use jiff::Timestamp;

use super::{
    observe::View,
    subject::{Obstacle, Subject},
};
use crate::{
    api::{
        duration::Duration,
        proposal::{ProposalOrder, ProposalResult},
    },
    job::Job,
};

/// How long the result is given to come into view after its Job has ended.
const CATCH_UP: Duration = Duration::seconds(10);
/// How long a Job may lack a Pod before the status says so.
const PATIENCE: Duration = Duration::seconds(30);

pub(super) enum Decision<'a> {
    Blocked(&'a Obstacle),
    /// The result is that of what would be ordered now.
    Rest(&'a ProposalResult),
    Follow {
        job: &'a Job<'a>,
        obstacle: Option<String>,
        wake_at: Option<Timestamp>,
    },
    /// Its Job has died without a result.
    Died(&'a Job<'a>),
    /// The result is out of date, and so would the next one be.
    AwaitApply(&'a Subject),
    /// Any earlier Job is deleted, even if it runs. It holds nothing.
    Start(&'a Subject, ProposalOrder),
}

pub(super) fn decide<'a>(view: &'a View<'a>) -> Decision<'a> {
    let subject = match &view.subject {
        Ok(subject) => subject,
        Err(obstacle) => return Decision::Blocked(obstacle),
    };
    let wanted = &subject.order;
    let newest = view.job.as_ref().map_or(0, |(_, order)| order.number);
    // A newer Job is about to replace the result, even one that has become right again.
    let result = view.result.as_ref().filter(|result| result.order.number >= newest);
    if let Some(result) = result.filter(|result| result.order.asks_the_same(wanted)) {
        return Decision::Rest(result);
    }
    let latest = result.map(|result| &result.order).or(view.job.as_ref().map(|(_, order)| order));
    // A new question is planned beside the Stack's apply. An old one is asked again only once that has ended.
    let is_early = subject.is_applying && latest.is_some_and(|latest| latest.question == wanted.question);
    if let Some((job, order)) = view.job.as_ref().filter(|_| result.is_none())
        && order.asks_the_same(wanted)
        && let Some(decision) = follow(view, job)
    {
        return decision;
    }
    if is_early {
        return Decision::AwaitApply(subject);
    }
    Decision::Start(subject, ProposalOrder { number: view.next_number(), ..wanted.clone() })
}

/// Gives nothing for a Job that has succeeded, and whose result someone must have deleted.
fn follow<'a>(view: &View, job: &'a Job<'a>) -> Option<Decision<'a>> {
    let Some(end) = &job.end else {
        let is_late = PATIENCE.after(job.created_at());
        let lacks_pod = (!job.has_pod && view.now >= is_late).then(|| {
            format!(
                "it has no Pod. Its ServiceAccount may be missing, or a quota full: see `kubectl describe job {}`",
                job.name()
            )
        });
        let wake_at = Some(is_late).filter(|at| !job.has_pod && view.now < *at);
        return Some(Decision::Follow { job, obstacle: job.obstacle(view.related).or(lacks_pod), wake_at });
    };
    let believed_at = CATCH_UP.after(end.at);
    if !end.succeeded {
        Some(Decision::Died(job))
    } else if view.now < believed_at {
        Some(Decision::Follow { job, obstacle: None, wake_at: Some(believed_at) })
    } else {
        None
    }
}
