//! Chooses the reason and the message that say how a Release is doing.

use jiff::Timestamp;

use super::{
    runner_report,
    words::{failed, named},
};
use crate::{
    api::{
        reason::Reason,
        release::{
            Direction,
            journal::{Failure, Stage, State},
        },
    },
    health::Health,
    job::{Job, Sidecar},
    release::{
        damage::Damage,
        decide::decision::{Decision, NextEntry, Wait},
        jobs,
        observe::View,
        readiness::{self, SEE_EVENTS},
        survey,
        verdict::Verdict,
    },
    status::conditions::{Report, Standing},
    text::{self, sentence},
    wire::{id::Id, observed::Object},
};

pub(super) fn report(view: &View, decision: &Decision, verdicts: &[Verdict]) -> Report {
    let state = &decision.state;
    let still_running = jobs::active(state).map(|(_, job)| format!(" Job {} runs to its end.", job.name));
    let still_running = still_running.unwrap_or_default();
    let target = state.target.as_ref().map(|target| named(&target.revision)).unwrap_or_default();
    match &decision.wait {
        Wait::Invalid(error) => {
            Report::stalled(Reason::InvalidSpec, format!("{}{still_running}", sentence(&error.to_string())))
        }
        Wait::Suspended => Report {
            reason: Reason::Suspended,
            standing: Standing::Paused,
            message: format!("Nothing moves until spec.suspend is unset.{still_running}"),
        },
        Wait::Denied(from) => Report::stalled(
            Reason::Denied,
            format!(
                "spec.image is lower than {from}, to which the database was migrated. Raise it, or set spec.downgrade \
                 to Allow.{still_running}"
            ),
        ),
        Wait::Damaged(Damage(cause)) => Report::stalled(
            Reason::Failed,
            format!(
                "The Release's journal cannot be used, so everything is kept as it is: {cause}. If a newer Terrace \
                 wrote it, upgrade. Otherwise delete the ControllerRevisions {}*, and set spec.adopt.image.",
                view.prefix
            ),
        ),
        Wait::Needs(message) | Wait::Confirmation(message) => Report::reconciling(Reason::Waiting, message.clone()),
        Wait::CleanSlate => Report::reconciling(
            Reason::Waiting,
            "The Release's journal is gone. Waiting to see whether the Release is being deleted.",
        ),
        Wait::Window(opens_at) => outside_window(view, state, *opens_at),
        Wait::Prerequisite(cause) => {
            Report::reconciling(Reason::Waiting, sentence(&format!("Before its Jobs, {target} waits for {cause}")))
        }
        Wait::Rollout(cause) => {
            let message = match &state.failure {
                Some(failure) => format!("{} Rolling back as {target}, and waiting for {cause}", failed(failure)),
                None => format!("Rolling out {target}, and waiting for {cause}"),
            };
            Report::reconciling(Reason::RollingOut, sentence(&message))
        }
        Wait::Job if jobs::active(state).is_some() => Report::reconciling(Reason::RunningHook, running(view, state)),
        Wait::Job | Wait::Runner => runner_report::at_work(view, state),
        Wait::Refused => runner_report::refused(state),
        Wait::Leaving(Some(job)) => Report::reconciling(
            Reason::RunningHook,
            format!("The Release goes once Job {job} has ended. Delete the Job to give it up."),
        ),
        Wait::Leaving(None) => Report::reconciling(Reason::Waiting, "The Release is going away."),
        Wait::Entry => recording(view),
        Wait::Nothing if decision.entry == NextEntry::Step => recording(view),
        Wait::Nothing => settled(view, state, verdicts).and(&runner_report::remarks(view, state)),
    }
}

fn outside_window(view: &View, state: &State, opens_at: Timestamp) -> Report {
    let what = if view.is_leaving { "deletion" } else { "next change" };
    let message = format!(
        "The {what} waits for a window, which opens at {opens_at}. To begin it before that, run {}.",
        view.command("open-window")
    );
    // The wait must not hide that the last change has failed.
    let failure = state.failure.as_ref().filter(|failure| !failure.by_hand).map(failed).unwrap_or_default();
    Report::reconciling(Reason::Waiting, message).and(&failure)
}

fn running(view: &View, state: &State) -> String {
    let Some((_, named)) = jobs::active(state) else { return String::new() };
    let subject = format!("The hook {} (Job {})", named.hook, named.name);
    let job = view.job(&named.name);
    if let Some(cause) = job.filter(|_| named.uid.is_some()).and_then(Job::cannot_be_started) {
        return format!("{subject} is stuck: {cause}.");
    }
    let Some(job) = job.filter(|job| !job.is_suspended()) else {
        return format!("{subject} is starting. {SEE_EVENTS}.");
    };
    if let Some(Sidecar { situation, advice, has_succeeded }) = job.sidecar(view.related) {
        let then = if has_succeeded { "`terrace retry --succeeded` then goes on" } else { "it then counts as failed" };
        return format!("{subject} has not ended: {situation}. {advice} You can also delete the Job: {then}.");
    }
    match job.obstacle(view.related) {
        Some(obstacle) => format!("{subject} is stuck: {} Delete the Job to give it up.", sentence(&obstacle)),
        None if job.has_pod => format!("{subject} is running."),
        None => format!("{subject} has no Pod running. If that lasts, `kubectl describe job {}` says why.", job.name()),
    }
}

/// An end is announced only once it is recorded, since people and pipelines act on it.
fn recording(view: &View) -> Report {
    let stage = view.journal.state().ok().and_then(|state| state.target.as_ref()).map(|target| target.stage);
    let reason = match stage {
        Some(Stage::PreJobs | Stage::EarlyJobs | Stage::PostJobs) => Reason::RunningHook,
        Some(Stage::Rollout | Stage::Pruning) => Reason::RollingOut,
        _ => Reason::Waiting,
    };
    Report::reconciling(
        reason,
        format!("Recording a step in ControllerRevision {}{}. {SEE_EVENTS}.", view.prefix, view.journal.next),
    )
}

fn settled(view: &View, state: &State, verdicts: &[Verdict]) -> Report {
    let current = state.current.as_ref().map(named).unwrap_or_default();
    if let Some(failure) = &state.failure {
        let (failed, retry) = (failed(failure), ways_on(view, failure));
        return match &state.target {
            None => Report::stalled(Reason::RolledBack, format!("{failed} Rolled back as {current}. {retry}")),
            Some(target) if target.revision.direction == Direction::Rollback => {
                let cause = state.history.first().map_or("", |ending| &ending.message);
                Report::stalled(Reason::Failed, format!("{failed} The rollback failed too. {cause} {retry}"))
            }
            Some(_) => Report::stalled(Reason::Failed, format!("{failed} {retry}")),
        };
    }
    if state.is_served_by_runner() && survey::of(view, state).is_none() {
        return Report::reconciling(
            Reason::Waiting,
            format!("Deployed {current}, and waiting for the runner to look at its objects."),
        );
    }
    match readiness::blocker(verdicts) {
        None => {
            let message = format!("Running {current}.{}", borrowed_claims(view, verdicts));
            Report { reason: Reason::Deployed, standing: Standing::Ready, message }
        }
        Some(blocker) => {
            let message = sentence(&format!("Deployed {current}, and now waiting for {}", blocker.describe()));
            if blocker.health == Health::Failed {
                Report::stalled(Reason::Failed, message)
            } else {
                Report::reconciling(Reason::Waiting, message)
            }
        }
    }
}

fn ways_on(view: &View, failure: &Failure) -> String {
    let retry = view.command("retry");
    if failure.revision.direction == Direction::Removal {
        return format!(
            "Run {retry} to try again, with --succeeded to skip that hook, or delete the Release with --cascade=orphan to leave its objects."
        );
    }
    format!("Change the spec, or run {retry} to try again.")
}

/// Names the claims that are used by name, since an edit of their manifests has no effect.
fn borrowed_claims(view: &View, verdicts: &[Verdict]) -> String {
    let claims = verdicts.iter().filter(|verdict| verdict.id.is_claim()).filter_map(|claim| view.foreign(claim.id));
    let is_free = |claim: &&Object| claim.controller().is_none();
    let free = claims.map(|(claim, _)| claim).filter(is_free);
    let names: Vec<String> = free.map(|claim| Id::observed(claim).to_string()).collect();
    if names.is_empty() {
        return String::new();
    }
    format!(
        " It uses {} by name, and applies no edit there. The label controller-uid={} hands a claim over.",
        text::first_few(&names, names.len()),
        view.parent.metadata.uid
    )
}
