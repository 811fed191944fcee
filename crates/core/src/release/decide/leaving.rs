//! What a Release that is being deleted still waits for. It starts nothing.

use super::{
    decision::{Decision, Wait},
    steps::Steps,
};
use crate::{
    api::{duration::Duration, release::journal::State},
    job::Job,
    release::{damage::Damage, jobs, journal::Journal, observe::View},
};

/// How long a deletion waits for a Job that has no Pod, and for an entry that cannot be written.
const PATIENCE: Duration = Duration::seconds(30);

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
    Ok(Some(Decision { state: steps.state, is_new: true, is_step: true, content: None, wait, wake_at: Some(deadline) }))
}

/// A migration is not cut short by a deletion, unless it cannot start anyway.
pub(super) fn leave(view: &View, state: State) -> Decision {
    // After an orphaning deletion, the journal and the Jobs are in view only as related objects.
    let orphaned = Journal::read(view.related, &view.prefix, 0);
    let latest = orphaned.state().ok().filter(|_| orphaned.head > view.journal.head).unwrap_or(&state);
    let related = view.related.of_kind("batch/v1", "Job").filter(|job| job.name().starts_with(&view.prefix));
    let related: Vec<Job> = related.filter_map(|job| Job::read(job).ok()).collect();
    let chosen = jobs::active(latest).and_then(|(_, job)| job.uid.as_deref());
    let patience = PATIENCE.after(view.parent.metadata.deletion_timestamp.unwrap_or_default());
    let running = view.jobs.iter().map(|(_, job)| job).chain(&related).find(|job| {
        let is_stuck = job.obstacle(view.related).is_some() || (!job.has_pod && view.now >= patience);
        job.end.is_none() && !is_stuck && (!job.is_suspended() || chosen == Some(&job.object.metadata.uid))
    });
    let wake_at = if running.is_some() && view.now < patience { Some(patience) } else { None };
    Decision { wake_at, ..Decision::waiting(state, Wait::Leaving(running.map(|job| job.name().into()))) }
}
