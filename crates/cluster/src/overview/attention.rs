//! Says whether one object needs a person, why, and what they can do next.

use jiff::SignedDuration;
use serde_json::Value;
use terrace_core::{
    api::{reason::Reason, repository::FolderProblem},
    text,
};

use super::item::{Attention, Concern, Look};
use crate::{advice::without_commands, objects::read, parent::Parent, target::Kind};

/// How long a rollout or a wait may last before a person should look.
const PATIENCE: SignedDuration = SignedDuration::from_mins(3);
/// A migration may well be slow. A Stack's run has no such limit, since creating a database takes longer still.
const PATIENCE_WITH_HOOKS: SignedDuration = SignedDuration::from_mins(15);

type NextStep = (&'static str, Look);

pub(super) fn of(kind: Kind, parent: &Parent, status: &Value) -> Option<Attention> {
    // What becomes of a Proposal is for its author to see, in the pull request or the terminal.
    if kind == Kind::Proposal {
        return None;
    }
    let message = parent.standing().message;
    let (concern, cause, (next, look)) = if parent.needs_approval() {
        (Concern::Approval, message, approval_step(parent))
    } else if parent.awaits_confirmation() {
        (Concern::Confirmation, message, ("Check which version the data has, and confirm it as above.", Look::Object))
    } else if parent.is_stalled() || parent.reason() == Some(Reason::Retrying) {
        (Concern::Failure, message, failure_step(kind, parent.reason(), status))
    } else if let Some(drift) = parent.drift().filter(|_| parent.is_ready()) {
        (Concern::Drift, drift.into(), drift_step(kind, parent))
    } else {
        let problems: Vec<FolderProblem> = read(&status["problems"]);
        let first = problems.first().map(|it| format!("{}: {}", it.folder, it.message))?;
        (Concern::Failure, text::first_few(&[first], problems.len()), ("Mend each folder that it lists.", Look::Object))
    };
    Some(Attention { concern, cause: without_commands(cause), next, look })
}

fn approval_step(parent: &Parent) -> NextStep {
    if parent.reason() == Some(Reason::Interrupted) {
        ("Look for what the apply may have left behind. Then review the fresh plan.", Look::Plan)
    } else {
        ("Review the plan, and approve it if it is right.", Look::Plan)
    }
}

fn failure_step(kind: Kind, reason: Option<Reason>, status: &Value) -> NextStep {
    match (kind, reason) {
        (_, Some(Reason::InvalidSpec)) => ("Correct the field that the message names.", Look::Object),
        (Kind::Stack, Some(Reason::Denied)) => ("See what is denied, and change the module or the policy.", Look::Plan),
        (Kind::Stack, Some(Reason::Cancelled)) => ("See how far the run got, and retry for a fresh plan.", Look::Log),
        (Kind::Stack, Some(Reason::Interrupted)) => ("Look for what the apply may have left behind.", Look::Log),
        (Kind::Stack | Kind::Repository, Some(Reason::Retrying)) => {
            ("It tries again by itself. If that will not help, mend the cause.", Look::Log)
        }
        (Kind::Stack, _) => ("Read the log, mend the cause, and retry.", Look::Log),
        (Kind::Release, Some(Reason::Denied)) => ("Raise the version, or allow the downgrade.", Look::Object),
        (Kind::Release, _) if status["failedJob"].is_string() => {
            ("Read the failed Job's log. Then change the spec, or retry to run the Job again.", Look::Log)
        }
        (Kind::Release, Some(Reason::RolledBack)) => {
            ("It does not run its spec. Change the spec, or retry to roll that out again.", Look::Object)
        }
        (Kind::Release, _) => ("See which step failed. Then change the spec, or retry.", Look::Object),
        _ => ("Mend what the message names.", Look::Object),
    }
}

fn drift_step(kind: Kind, parent: &Parent) -> NextStep {
    if kind == Kind::Release {
        ("Put the edits in the spec, or set spec.drift to Correct.", Look::Object)
    } else if parent.has_plan_to_approve() {
        ("Approve the plan that undoes it, or change the module to match.", Look::Plan)
    } else {
        ("Change the module or the real world, so that they match.", Look::Plan)
    }
}

/// How long its present state may last. There is no limit on what is settled, or waits for a window or in a queue.
pub(super) fn patience(kind: Kind, parent: &Parent, status: &Value) -> Option<SignedDuration> {
    let is_scheduled = !status["nextWindow"].is_null() || !status["queue"].is_null();
    match parent.reason() {
        _ if kind == Kind::Proposal || parent.is_ready() || parent.is_stalled() => None,
        Some(Reason::Waiting) if is_scheduled => None,
        // A run whose Job cannot be written is `Running` too.
        Some(Reason::Running) if !parent.awaits_write() => None,
        Some(Reason::Suspended | Reason::Expired) => None,
        Some(Reason::RunningHook) => Some(PATIENCE_WITH_HOOKS),
        _ => Some(PATIENCE),
    }
}

pub(super) fn of_overdue(message: &str, sync_error: Option<&str>) -> Attention {
    let (cause, next) = match sync_error {
        Some(error) => (format!("Metacontroller cannot sync it: {error}"), "Mend what the error names."),
        None => (message.into(), "It is taking long. Provide or mend what it waits for."),
    };
    Attention { concern: Concern::Stuck, cause, next, look: Look::Object }
}
