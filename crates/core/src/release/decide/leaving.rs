//! Decides what a Release that is being deleted still waits for, and records how its last Job ended. It starts nothing.

use super::{
    decision::{Decision, NextEntry, Wait},
    steps::Steps,
    windows,
};
use crate::{
    api::{duration::Duration, names, release::journal::State},
    job::Job,
    release::{annotations::outlives_release, damage::Damage, jobs, journal::Journal, observe::View},
    wire::observed::Object,
};

/// How long a deletion waits for a Job that has no Pod, and for an entry that cannot be written.
pub(super) const PATIENCE: Duration = Duration::seconds(30);

/// Writes down how the last Job has ended, since the Job goes with the Release and the journal stays.
pub(crate) fn record_last_job(view: &View, recorded: &State) -> Result<Option<Decision>, Damage> {
    // Metacontroller creates nothing once the garbage collector has the parent.
    if view.parent.has_finalizer("foregroundDeletion") || view.parent.has_finalizer("orphan") {
        return Ok(None);
    }
    let Some((_, named)) = jobs::active(recorded) else { return Ok(None) };
    let Some(Job { end: Some(end), .. }) = view.job(&named.name) else { return Ok(None) };
    let deadline = PATIENCE.after(end.at.max(view.parent.metadata.deletion_timestamp.unwrap_or_default()));
    if view.now >= deadline {
        return Ok(None);
    }
    let mut steps = Steps::starting_at(view, recorded.clone());
    steps.follow_job()?;
    let wait = Wait::Entry;
    Ok(Some(Decision { state: steps.state, entry: NextEntry::Step, content: None, wait, wake_at: Some(deadline) }))
}

/// A migration is not cut short by a deletion, unless it cannot start anyway.
pub(super) fn leave(view: &View, state: State) -> Decision {
    let started = started_job_uid(view, &state);
    let deadline = PATIENCE.after(view.parent.metadata.deletion_timestamp.unwrap_or_default());
    let is_patient = view.now < deadline;
    let orphans = orphaned_jobs(view);
    let mut jobs = view.jobs.iter().map(|(_, job)| job).chain(&orphans);
    let Some(running) = jobs.find(|job| holds_up_deletion(view, job, started.as_deref(), is_patient)) else {
        let held = windows::deletion_held(view).filter(|_| would_take_objects(view, &state));
        return Decision::waiting(state, held.unwrap_or(Wait::Leaving(None)));
    };
    let wake_at = if is_patient { Some(deadline) } else { None };
    Decision { wake_at, ..Decision::waiting(state, Wait::Leaving(Some(running.name().into()))) }
}

/// Whether objects would go with the Release that stay for as long as it does. That is so only in a background deletion.
fn would_take_objects(view: &View, state: &State) -> bool {
    let parent = view.parent;
    let is_in_background =
        parent.is_being_deleted() && !parent.has_finalizer("foregroundDeletion") && !parent.has_finalizer("orphan");
    let is_removed = state.runner.as_ref().is_some_and(|runner| runner.is_removed);
    let would_go = |child: &Object| view.mark_of(child).is_some() && !outlives_release(&child.last_applied());
    is_in_background && !is_removed && !view.is_namespace_being_deleted() && view.children.iter().any(would_go)
}

/// `started` is the UID of the one Job that may run. While `is_patient`, a Job may still get its Pod.
fn holds_up_deletion(view: &View, job: &Job, started: Option<&str>, is_patient: bool) -> bool {
    if job.end.is_some() || job.obstacle(view.related).is_some() {
        return false;
    }
    // A stale view may show a Job as suspended that has been started since.
    let may_run = !job.is_suspended() || started == Some(&job.object.metadata.uid);
    may_run && (job.has_pod || is_patient)
}

/// The UID of the Job that the latest entry allows to run.
fn started_job_uid(view: &View, recorded: &State) -> Option<String> {
    // After an orphaning deletion, the journal is in view only as related objects.
    let orphaned = Journal::read(view.related, &view.prefix, 0);
    let latest = match orphaned.state() {
        Ok(state) if orphaned.head > view.journal.head => state,
        _ => recorded,
    };
    let (_, job) = jobs::active(latest)?;
    job.uid.clone()
}

/// The Release's Jobs that an orphaning deletion has taken out of its children.
fn orphaned_jobs<'a>(view: &View<'a>) -> Vec<Job<'a>> {
    let own =
        view.related.of_kind("batch/v1", "Job").filter(|job| names::number_after(&view.prefix, job.name()).is_some());
    own.filter_map(|job| Job::read(job).ok()).collect()
}
