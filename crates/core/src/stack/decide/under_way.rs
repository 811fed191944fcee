//! Finds a run that may be going on. Nothing else is decided beside one.
//!
//! The Jobs and the record come from different caches. So a Job that has ended is followed a little longer, until the
//! record can be expected to show how.

use jiff::Timestamp;

use super::{
    decision::{CATCH_UP, Decision, PATIENCE, Step},
    remains,
};
use crate::{
    api::{duration::Duration, stack::record::Run},
    job::{self, Job},
    stack::{
        observe::{RunJob, View},
        quota, run_job,
    },
};

/// A Pod that has not started by now is taken as stuck, even with no Pods in view to say why.
const START_LIMIT: Duration = Duration::seconds(120);

pub(super) fn follow(view: &View) -> Option<Decision> {
    if let Some(newest) = view.unclaimed()
        && let Some(following) = follow_unclaimed(view, newest)
    {
        return Some(following);
    }
    follow_active(view, view.record.active.as_ref()?)
}

/// Follows a Job that the record does not know yet.
fn follow_unclaimed(view: &View, run: &RunJob) -> Option<Decision> {
    let Some(end) = &run.job.end else { return follow_start(view, run) };
    let believed_at = CATCH_UP.after(end.at);
    if view.now >= believed_at {
        return None;
    }
    Some(Step::follow(run.job.name(), run.order().purpose).until(believed_at))
}

/// Follows the run that the record names, for as long as it may be alive. After that, another run must close it.
fn follow_active(view: &View, active: &Run) -> Option<Decision> {
    let following = Step::follow(&active.job, active.order.purpose);
    let job = view.run(active.number).map(|own| &own.job).filter(|job| job.name() == active.job);
    let has_live_pod = || job::pods_of(&active.job, view.related).any(|pod| !pod.has_ended());
    if job.is_some_and(|job| job.end.is_none()) || has_live_pod() {
        return Some(following.into());
    }
    let believed_at = CATCH_UP.after(job?.end.as_ref()?.at);
    if view.now < believed_at { Some(following.until(believed_at)) } else { None }
}

/// Follows a Job that is starting, unless it is stuck and either outdated or no longer needed.
///
/// Such a Job is not deleted, because the view may be stale. The next one shuts it out by taking a higher number.
fn follow_start(view: &View, run: &RunJob) -> Option<Decision> {
    let (job, order) = (&run.job, run.order());
    let start = Start::of(view, job);
    let obstacle = job.obstacle(view.related).or_else(|| start.obstacle(job, view.now));
    let is_outdated = !order.has_same_inputs(&view.inputs) || order.settings != view.inputs.settings;
    let is_needless =
        view.is_leaving() && (!view.must_destroy() || remains::is_blank(view) || remains::is_destroyed(view));
    if obstacle.is_some() && (is_outdated || is_needless) {
        return None;
    }
    let following = Step::Follow { job: job.name().into(), purpose: order.purpose, obstacle };
    Some(Decision { wake_at: start.look_again_at(job, view.now), ..following.into() })
}

/// How far a Job has got with its Pod, by its own status.
enum Start {
    /// It has no Pod, and this quota leaves no room for one.
    OverQuota(String),
    NoPod,
    PodPending,
    Running,
}

impl Start {
    fn of(view: &View, job: &Job) -> Self {
        if job.has_running_pod {
            return Self::Running;
        }
        if job.has_pod {
            return Self::PodPending;
        }
        let Ok(spec) = &view.spec else { return Self::NoPod };
        quota::refusing_pod(&run_job::resources(view.settings, view.related, &spec.runner), view.related)
            .map_or(Self::NoPod, Self::OverQuota)
    }

    /// What is in the way, once the wait has lasted too long to be a mere delay.
    fn obstacle(&self, job: &Job, now: Timestamp) -> Option<String> {
        let (name, has_waited) = (job.name(), |wait: Duration| now >= wait.after(job.created_at()));
        match self {
            Self::OverQuota(quota) if has_waited(CATCH_UP) => Some(quota.clone()),
            Self::NoPod if has_waited(PATIENCE) => Some(format!(
                "it has no Pod. A quota or an admission rule may be refusing it: see `kubectl describe job {name}`"
            )),
            Self::PodPending if has_waited(START_LIMIT) => {
                Some(format!("its Pod has not started: see `kubectl describe pod -l job-name={name}`"))
            }
            _ => None,
        }
    }

    /// When the next of those waits ends. No event would say so.
    fn look_again_at(&self, job: &Job, now: Timestamp) -> Option<Timestamp> {
        let waits: &[Duration] = match self {
            Self::OverQuota(_) => &[CATCH_UP, PATIENCE, START_LIMIT],
            Self::NoPod | Self::PodPending => &[PATIENCE, START_LIMIT],
            Self::Running => &[],
        };
        waits.iter().map(|wait| wait.after(job.created_at())).find(|end| now < *end)
    }
}
