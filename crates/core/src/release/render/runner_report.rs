//! Says what a Release's runner is doing, and what it has found.

use super::words::{failed, named};
use crate::{
    api::{
        reason::{DriftReason, Reason},
        release::{
            Direction,
            journal::{Delegation, State},
            tasks::{Cause, Work},
        },
    },
    release::{observe::View, survey},
    status::conditions::{Conditions, Report},
    text::{self, sentence},
};

pub(super) fn at_work(view: &View, state: &State) -> Report {
    let target = state.target.as_ref();
    let revision = target.map(|target| named(&target.revision)).unwrap_or_default();
    let is_rollback = target.is_some_and(|it| it.revision.direction == Direction::Rollback);
    let (reason, doing) = match state.task().map(|task| &task.work) {
        None | Some(Work::Prepare { .. } | Work::Check { .. }) => {
            (Reason::Waiting, "The runner is trying the spec out".into())
        }
        Some(Work::Attend) => (Reason::Waiting, "A window is open, and the first step waits for a runner".into()),
        Some(Work::ApplyPrerequisites) if is_rollback => {
            (Reason::Waiting, format!("The runner is trying the rollback out, as {revision}"))
        }
        Some(Work::ApplyPrerequisites) => {
            (Reason::Waiting, format!("Before its Jobs, {revision} needs its prerequisites"))
        }
        Some(Work::CreateHook { event, .. }) => {
            (Reason::RunningHook, format!("Creating the {event} hooks of {revision}"))
        }
        Some(Work::RunHook { .. }) => {
            let job = target.and_then(|target| target.job.as_ref());
            (
                Reason::RunningHook,
                job.map(|job| format!("The hook {} (Job {}) is running", job.hook, job.name)).unwrap_or_default(),
            )
        }
        Some(Work::TidyAfter { .. }) => (Reason::RunningHook, "Following the hooks' delete policies".into()),
        Some(Work::Apply | Work::AwaitHealth) if is_rollback => {
            (Reason::RollingOut, format!("Rolling back as {revision}"))
        }
        Some(Work::Apply | Work::AwaitHealth) => (Reason::RollingOut, format!("Rolling out {revision}")),
        Some(Work::Prune) => (Reason::RollingOut, format!("Removing what {revision} no longer has")),
        Some(Work::RemoveObjects | Work::RemoveRest) => (Reason::Waiting, "Removing the Release's objects".into()),
    };
    let message = match state.task().and_then(|task| view.progress_of(task)) {
        Some(progress) => format!("{doing}, and waiting for {progress}"),
        None => doing,
    };
    let is_preparing = state.task().is_some_and(|task| matches!(task.work, Work::Prepare { .. }));
    let failure = state.failure.as_ref().filter(|_| !is_preparing).map(failed).unwrap_or_default();
    let report = Report::reconciling(reason, failure).and(&sentence(&message));
    if view.parent.is_being_deleted() {
        report.and("To leave the objects as they are, delete the Release with --cascade=orphan.")
    } else if is_preparing {
        report
    } else {
        report.and(&state.runner.as_deref().map(changed_secrets).unwrap_or_default())
    }
}

pub(super) fn refused(state: &State) -> Report {
    let Some(refusal) = state.runner.as_ref().and_then(|runner| runner.refusal.as_ref()) else {
        return Report::reconciling(Reason::Waiting, "The runner is trying the spec out.");
    };
    let message = sentence(&refusal.message);
    match refusal.cause {
        Cause::EarlierData => Report::reconciling(Reason::Waiting, message),
        Cause::Downgrade => Report::stalled(Reason::Denied, message),
        Cause::Fetch | Cause::Content => Report::stalled(Reason::Failed, message)
            .and("Nothing that runs has been changed, and this is tried again from time to time."),
    }
}

/// What a Release that is at rest has to add to its message.
pub(super) fn remarks(view: &View, state: &State) -> String {
    let Some(runner) = &state.runner else { return String::new() };
    let unfetched =
        runner.refusal.as_ref().map(|it| format!("The last look for a newer chart failed. {}", sentence(&it.message)));
    let unchecked =
        runner.check_failure.as_ref().map(|it| format!("The last look for hand edits failed: {}", sentence(it)));
    let edited = survey::of(view, state)
        .filter(|it| !it.edits.is_empty() && !it.are_edits_corrected)
        .map(|_| "Some objects have been edited by hand: see the condition Drifted.".to_string());
    let secrets = Some(changed_secrets(runner)).filter(|said| !said.is_empty() && !runner.is_removed);
    [secrets, edited, unfetched, unchecked].into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn changed_secrets(Delegation { changed_secrets: keys, .. }: &Delegation) -> String {
    if keys.is_empty() {
        String::new()
    } else {
        format!("This revision changes secret values: {}.", text::first_few(keys, keys.len()))
    }
}

pub(super) fn set_drifted(conditions: &mut Conditions, view: &View, state: &State) {
    let Some(survey) = survey::of(view, state) else { return };
    // Until the runner has looked, nobody can say that nothing has drifted.
    if (survey.edits.is_empty() || survey.are_edits_corrected) && survey::is_outdated(view, survey) {
        return;
    }
    let edits = text::first_few(&survey.edits, survey.edits.len());
    let (has_drifted, reason, message) = if survey.edits.is_empty() {
        (false, DriftReason::NoDrift, String::new())
    } else if survey.are_edits_corrected {
        (false, DriftReason::NoDrift, format!("The last check has put back {edits}."))
    } else {
        (
            true,
            DriftReason::DriftFound,
            format!("These differ from the revision: {edits}. To put them back, set spec.drift to Correct."),
        )
    };
    conditions.set("Drifted", has_drifted, reason.into(), &message);
}
