//! Says what a Stack is doing or waiting for, and what a person can do about it.

use super::notes;
use crate::{
    api::{
        reason::Reason,
        stack::{
            PlanStatus, SavedInputs, StackSpec, Verdict,
            record::{Crash, Ended, Order, Outcome, Phase, PlanRecord, Purpose},
        },
    },
    stack::{
        decide::{
            decision::{Decision, Step},
            hooks::{GateWait, Hooks},
            retry,
        },
        observe::View,
        references,
    },
    status::conditions::{Report, Standing},
    text::{self, plural, sentence},
};

/// A Stack's report. For this kind, the reason alone says whether it is Ready, or needs a person.
fn say(reason: Reason, message: impl Into<String>) -> Report {
    let standing = match reason {
        Reason::Applied | Reason::Planned | Reason::Destroyed => Standing::Ready,
        Reason::Waiting | Reason::Running | Reason::Retrying => Standing::Reconciling,
        Reason::Suspended => Standing::Paused,
        _ => Standing::Stalled,
    };
    Report::new(reason, standing, message)
}

const ABANDON: &str = "To delete the Stack without destroying, set spec.deletionPolicy to Orphan.";

/// The command to paste.
fn command(view: &View, verb: &str) -> String {
    format!("`terrace {verb} {} -n {}`", view.parent.name(), view.parent.metadata.namespace)
}

fn try_again(view: &View) -> String {
    format!("To try again now, run {}, or set the annotation terrace.dev/run to a new value.", command(view, "retry"))
}

pub(crate) fn report(view: &View, hooks: &Hooks, decision: &Decision) -> Report {
    let kept_open = view.runs.iter().rev().find_map(|run| Some((run.job.name(), run.job.sidecar(view.related)?)));
    let note = kept_open.map(|(job, sidecar)| {
        let advice = format!("{} Or delete the Job, as its runner has ended.", sidecar.advice);
        format!("Job {job} has not ended: {}. {advice}", sidecar.situation)
    });
    report_step(view, hooks, decision).and(&note.unwrap_or_default())
}

fn report_step(view: &View, hooks: &Hooks, decision: &Decision) -> Report {
    let spec = match (&view.spec, &decision.step) {
        (_, Step::Finalize) if view.must_destroy() => return say(Reason::Destroyed, "Nothing is left to destroy."),
        (_, Step::Finalize) => {
            return say(Reason::Suspended, "Terrace has let go of this Stack. Its infrastructure and state stay.");
        }
        (Err(error), _) => return say(Reason::InvalidSpec, error.to_string()),
        (Ok(spec), _) => spec,
    };
    match &decision.step {
        Step::Invalid(cause) => say(Reason::InvalidSpec, cause),
        Step::Wait(cause) if view.must_destroy() && decision.wake_at.is_none() => {
            say(Reason::Waiting, cause).and(ABANDON)
        }
        Step::Wait(cause) => say(Reason::Waiting, cause),
        Step::Stop(cause) => say(Reason::Failed, cause),
        Step::Suspend if view.is_deleted() => say(
            Reason::Suspended,
            "The destroy waits while spec.suspend is set. Clear it, or set spec.deletionPolicy to Orphan.",
        ),
        Step::Suspend | Step::Finalize => suspended(view),
        Step::Queue { purpose, cause } => {
            in_run(view, spec, hooks, *purpose).unwrap_or_else(|| say(Reason::Waiting, cause))
        }
        Step::Hook => say(Reason::Running, hooks.unfinished.clone().unwrap_or_default()),
        Step::Rest(ended) => at_rest(view, spec, hooks, ended, decision.wake_at.is_some()),
        Step::Follow { job, obstacle: Some(obstacle), .. } => {
            say(Reason::Waiting, format!("Job {job} cannot run: {}", sentence(obstacle)))
        }
        Step::Follow { job, purpose, .. } => {
            in_run(view, spec, hooks, *purpose).unwrap_or_else(|| running(view, hooks, job))
        }
        Step::Start { number, order } => in_run(view, spec, hooks, order.purpose).unwrap_or_else(|| {
            let job = view.job_name(*number);
            if let Some(full) = crate::stack::quota::refusing_job(view.related) {
                return say(Reason::Waiting, format!("Job {job} cannot be created: {full}."));
            }
            say(Reason::Running, format!("Starting Job {job}. If it does not appear, this Stack's Events say why."))
        }),
    }
}

fn suspended(view: &View) -> Report {
    say(Reason::Suspended, format!("No run starts while spec.suspend is set. {} clears it.", command(view, "resume")))
}

/// What outranks the plain news that a Job is running.
fn in_run(view: &View, spec: &StackSpec, hooks: &Hooks, purpose: Purpose) -> Option<Report> {
    let active = view.record.active.as_ref();
    if let Some(dead) =
        active.filter(|run| purpose == Purpose::Recover && run.phase == Phase::Applying && !run.has_applied)
    {
        // Only a Job that is in view and has failed shows that the apply is dead, and not merely out of sight.
        let job = &view.run(dead.number).filter(|own| own.job.end.as_ref().is_some_and(|end| !end.succeeded))?.job;
        let crash = Crash { cause: job.failure(view.related), untracked: dead.creates.clone(), in_create: false };
        return Some(say(Reason::Interrupted, notes::about_crash(&crash)));
    }
    // A command leaves the status as it is, unless it changes the state.
    if purpose == Purpose::Command {
        let inputs = Order { request: String::new(), ..view.inputs.clone() };
        let last = view.last().filter(|last| last.run.order.has_same_inputs(&inputs));
        let will_retry = !spec.interval.is_zero();
        return if spec.suspend { Some(suspended(view)) } else { Some(at_rest(view, spec, hooks, last?, will_retry)) };
    }
    // A check leaves the status as it is until it has something to say.
    let quiet = purpose == Purpose::Check && active.is_none_or(|run| run.phase == Phase::Planning);
    let last = view.last().filter(|last| quiet && last.run.order.has_same_inputs(&view.inputs))?;
    (!last.outcome.is_failure()).then(|| at_rest(view, spec, hooks, last, true))
}

fn running(view: &View, hooks: &Hooks, job: &str) -> Report {
    let active = view.record.active.as_ref();
    if let Some(other) = active.filter(|run| run.job != job) {
        return say(Reason::Running, format!("Job {job} waits for Pod {} of an earlier run to end.", other.pod));
    }
    if view.record.last.as_ref().is_some_and(|last| last.run.job == job) {
        return say(Reason::Running, format!("The next run starts once Job {job}, whose run has ended, is complete."));
    }
    match (active.map(|run| (run.phase, run.destroying)), &hooks.gate_waits) {
        (Some((Phase::Gated, _)), Some(GateWait::Health(waits))) => say(Reason::Waiting, waits),
        (Some((Phase::Gated, _)), Some(GateWait::Job(waits))) => say(Reason::Running, waits),
        (Some((Phase::Applying, true)), _) => say(Reason::Running, format!("Job {job} is destroying.")),
        (Some((Phase::Applying, false)), _) => say(Reason::Running, format!("Job {job} is applying.")),
        _ => say(Reason::Running, format!("Job {job} is running.")),
    }
}

fn at_rest(view: &View, spec: &StackSpec, hooks: &Hooks, ended: &Ended, will_retry: bool) -> Report {
    let no_plan = PlanRecord::default();
    let plan = view.record.plan.as_ref().unwrap_or(&no_plan);
    let about_plan = notes::about_plan(&plan.summary, &command(view, "plan"));
    let about_apply = notes::about_failed_apply(&view.record);
    let report = match ended.outcome {
        Outcome::Applied | Outcome::Unchanged | Outcome::Drifted => applied(view, spec, ended).and(&about_plan),
        Outcome::Planned => say(Reason::Planned, planned(&plan.summary)).and(&about_plan).and(&about_apply),
        Outcome::Destroyed => say(Reason::Destroyed, "Every resource is destroyed."),
        Outcome::Held => held(view, spec, plan).and(&about_plan),
        Outcome::Denied => say(
            Reason::Denied,
            format!(
                "The plan ({}) is denied by {}, and cannot be approved. Change the module or the policy.",
                counts(&plan.summary),
                plan.summary.held_by
            ),
        )
        .and(&about_apply),
        Outcome::Deferred => deferred(view, &plan.summary).and(&about_plan).and(&about_apply),
        Outcome::Cancelled => say(Reason::Cancelled, &ended.message).and(&notes::about_remains(&view.record)).and(
            &format!("The next plan with changes asks for approval. To make it now, run {}.", command(view, "retry")),
        ),
        Outcome::Withdrawn | Outcome::Executed => {
            say(Reason::Running, "The last run withdrew, because the Stack was changed. Another follows.")
        }
        Outcome::Locked | Outcome::Postponed => say(Reason::Waiting, &ended.message).and(&about_apply),
        Outcome::Failed | Outcome::Invalid | Outcome::Crashed | Outcome::Rescued => {
            failed(view, spec, ended, will_retry)
        }
    };
    let report = report.and(&about_replan(view));
    match &hooks.after_failure {
        Some(failure) if report.standing == Standing::Ready => say(Reason::Failed, failure)
            .and("The apply itself succeeded, and the hook is not run again. The next run clears this."),
        Some(failure) => report.and(&sentence(failure)),
        None if view.is_deleted() && report.standing == Standing::Stalled => report.and(ABANDON),
        None => report,
    }
}

fn applied(view: &View, spec: &StackSpec, ended: &Ended) -> Report {
    let name = view.parent.name();
    let is_foreign = |secret: &String| view.has_secret(secret) && !view.has_own_secret(secret);
    let foreign = references::output_secrets(name, spec).into_iter().find(is_foreign);
    if let Some(secret) = foreign {
        return say(
            Reason::Waiting,
            format!(
                "Applied, but Secret {secret} belongs to someone else, so the outputs were not written to it. Delete it, or use another name."
            ),
        );
    }
    // A run that succeeded has a message only if its outputs fell short of the spec.
    if !ended.message.is_empty() {
        return say(Reason::Failed, format!("Applied, but {}", ended.message));
    }
    let count = plural(view.record.resource_count.unwrap_or(0), "resource");
    let mut report = say(Reason::Applied, format!("The state has {count}."));
    if view.record.saved_inputs == Some(SavedInputs::CommitOnly) {
        report = report.and(
            "The sources are too large to save, so a destroy will fetch them again, Git sources at the saved commit.",
        );
    }
    report
        .and(view.record.warning.as_deref().unwrap_or_default())
        .and(&notes::about_failed_apply(&view.record))
        .and(&notes::about_repeated_creates(&view.record))
        .and(&about_restore(view))
}

fn about_restore(view: &View) -> String {
    if !view.record.restored {
        return String::new();
    }
    format!("The Stack was restored from a backup, so every change asks until {} is run.", command(view, "confirm"))
}

fn about_replan(view: &View) -> String {
    if view.record.replan.is_none() {
        return String::new();
    }
    format!(
        "Every plan has the options in status.replan until one is applied, or {} withdraws them.",
        command(view, "cancel")
    )
}

fn deferred(view: &View, plan: &PlanStatus) -> Report {
    let Some(opens_at) = view.closed_until() else {
        return say(Reason::Running, "A window is open, so a run follows.");
    };
    let message = format!(
        "The plan ({}) waits for the next window, which opens at {opens_at}. To apply it before that, run {}.",
        counts(plan),
        command(view, "open-window")
    );
    say(Reason::Waiting, message)
}

fn planned(plan: &PlanStatus) -> String {
    if plan.id.is_empty() { "No changes.".into() } else { format!("Planned, and not applied: {}.", counts(plan)) }
}

fn held(view: &View, spec: &StackSpec, plan: &PlanRecord) -> Report {
    let summary = &plan.summary;
    let (reason, background) = match view.record.crash.as_ref().filter(|_| !spec.retry.after_crash) {
        Some(found) => (Reason::Interrupted, notes::about_crash(found)),
        None => (Reason::AwaitingApproval, notes::about_failed_apply(&view.record)),
    };
    let outdated = plan.outdated.as_ref().filter(|outdated| outdated.id == spec.approved_plan);
    let mut report = say(reason, outdated.map_or("", |outdated| &outdated.explanation)).and(&background);
    report = report.and(&format!("The plan ({}) is held by {}.", counts(summary), summary.held_by));
    if summary.destructive.len() > 1 {
        let listed: Vec<String> =
            summary.destructive.iter().map(|change| format!("{} {}", change.action, change.address)).collect();
        let total = listed.len().saturating_add(usize::try_from(summary.destructive_omitted.unwrap_or(0)).unwrap_or(0));
        report = report.and(&format!("It would {}.", text::first_few(&listed, total)));
    }
    let hand_edit = view.record.drift.as_ref().map(notes::about_hand_edit).unwrap_or_default();
    report.and(&hand_edit).and(&about_restore(view)).and(&approval(view, summary))
}

pub(crate) fn approval(view: &View, plan: &PlanStatus) -> String {
    match plan.verdict {
        Verdict::Deny => format!("Its plan is denied by {}.", plan.held_by),
        _ => format!("To apply it, run {}, or set spec.approvedPlan to {}.", command(view, "approve"), plan.id),
    }
}

fn failed(view: &View, spec: &StackSpec, ended: &Ended, will_retry: bool) -> Report {
    let given_up = retry::has_given_up(spec, ended);
    let is_of_apply = view.record.failed_apply.as_ref().is_some_and(|failed| failed.job == ended.run.job);
    let is_of_this_run = |crash: &&Crash| ended.outcome == Outcome::Crashed || (is_of_apply && crash.in_create);
    if let Some(found) = view.record.crash.as_ref().filter(is_of_this_run) {
        let report = say(Reason::Interrupted, notes::about_crash(found));
        return match (spec.retry.after_crash, given_up) {
            (true, false) => say(Reason::Retrying, report.message),
            (false, false) => report.and("A fresh plan follows, and will wait for approval."),
            (_, true) => report.and(&try_again(view)),
        };
    }
    let mut cause = text::shorten(&ended.message, 3000);
    if is_of_apply {
        cause = format!("{} {}", sentence(&cause), notes::about_remains(&view.record));
    }
    // A later run has failed in another way, which must not hide that the module is applied only in part.
    let earlier = if is_of_apply { String::new() } else { notes::about_failed_apply(&view.record) };
    let failures = retry::failures_after(ended);
    if !given_up {
        return say(Reason::Retrying, cause)
            .and(&format!("That was attempt {failures} of {}.", spec.retry.max_attempts))
            .and(&earlier);
    }
    let report = say(Reason::Failed, cause);
    let report = if will_retry { report.and(&format!("It tries again every {}.", spec.interval)) } else { report };
    report.and(&try_again(view)).and(&earlier)
}

pub fn counts(plan: &PlanStatus) -> String {
    let all = [
        (plan.add, "add"),
        (plan.change, "change"),
        (plan.destroy, "destroy"),
        (plan.import, "import"),
        (plan.forget, "forget"),
        (plan.moved, "move"),
        (plan.invoke.unwrap_or(0), "invoke"),
        (plan.refresh.unwrap_or(0), "refresh"),
    ];
    let listed: Vec<String> =
        all.iter().filter(|(count, _)| *count > 0).map(|(count, verb)| format!("{count} to {verb}")).collect();
    match (listed.is_empty(), plan.outputs_changed) {
        (false, _) => listed.join(", "),
        (true, true) => "only outputs change".into(),
        (true, false) => "no resource changes".into(),
    }
}
