//! Decides whether a Stack that is idle starts a run now, later, or not at all.
//!
//! A run starts at once if the inputs differ from those of the last one. Otherwise the last one's outcome says when the
//! next is due.

use jiff::Timestamp;

use super::{
    decision::{CATCH_UP, Decision, PATIENCE, Step},
    hooks::Hooks,
    remains,
    retry::{failures_after, has_given_up},
    schedule,
};
use crate::{
    api::{
        duration::Duration,
        stack::{
            StackSpec, Verdict,
            record::{Ended, Order, Outcome, Phase, Purpose, Run},
        },
    },
    inputs::indexes::MadeFrom,
    stack::{
        dependencies,
        observe::{RunJob, View},
        queue, references,
    },
};

/// How often a run is tried while it meets a lock, or waits for an upstream.
const POLL: Duration = Duration::seconds(20);

pub(super) fn decide(view: &View, spec: &StackSpec, hooks: &Hooks) -> Decision {
    let ended = match last_attempt(view) {
        Some(ended) if still_stands(view, hooks, &ended) => ended,
        _ => return start(view, spec, Purpose::Change, 0),
    };
    let Some(due) = due_after(view, spec, &ended) else { return Step::Rest(Box::new(ended)).into() };
    // A run that is late because it waits in the queue has not missed its turn.
    let postponed_until = if due.recurs && !queue::is_in_line(view) {
        schedule::postponement(due.at, spec.interval, &view.previous, view.now)
    } else {
        None
    };
    let start_at = postponed_until.unwrap_or(due.at);
    let decision = if start_at <= view.now {
        start(view, spec, due.purpose, failures_after(&ended))
    } else {
        Step::Rest(Box::new(ended)).until(start_at)
    };
    Decision { postponed_until, ..decision }
}

/// How the last try at a run has ended. There is nothing if that is not known, as for a run that has died.
fn last_attempt(view: &View) -> Option<Ended> {
    match view.unclaimed() {
        Some(run) => failed_start(view, run),
        None if view.record.active.is_some() => None,
        None => view.last().cloned(),
    }
}

/// A Job that failed before it could claim the Stack counts as a failed run.
fn failed_start(view: &View, run: &RunJob) -> Option<Ended> {
    let end = run.job.end.as_ref().filter(|end| !end.succeeded)?;
    Some(Ended {
        run: Run {
            number: run.number,
            job: run.job.name().into(),
            order: run.order(),
            started_at: run.job.created_at(),
            phase: Phase::Planning,
            ..Run::default()
        },
        finished_at: end.at,
        outcome: Outcome::Failed,
        message: format!("The run could not start: {}", run.job.failure(view.related)),
    })
}

/// Whether what the run has found is still the answer, because nothing that it depends on has changed.
fn still_stands(view: &View, hooks: &Hooks, ended: &Ended) -> bool {
    let order = &ended.run.order;
    let is_ahead_of_view = order.generation > view.inputs.generation;
    // What is destroyed stays so, whatever else is edited. But only another run can clear the failure of a hook.
    let stays_destroyed = ended.outcome == Outcome::Destroyed && view.is_destroying() && hooks.after_failure.is_none();
    // The plan that follows the apply of a replan would make the Stack Ready before anyone had seen that failure.
    let shows_failed_hook = hooks.after_failure.is_some()
        && Order { epoch: order.epoch.saturating_add(1), ..order.clone() }.has_same_inputs(&view.inputs)
        && view.record.caution.is_none();
    order.has_same_inputs(&view.inputs)
        || is_ahead_of_view
        || shows_failed_hook
        || (stays_destroyed && !view.has_command)
}

struct Due {
    at: Timestamp,
    purpose: Purpose,
    /// Whether it comes again in every interval.
    recurs: bool,
}

/// When the run after `ended` is due, if the inputs stay as they are.
fn due_after(view: &View, spec: &StackSpec, ended: &Ended) -> Option<Due> {
    const AT_ONCE: Duration = Duration::seconds(0);
    let once = |delay: Duration, purpose| Some(Due { at: delay.after(ended.finished_at), purpose, recurs: false });
    // A check that is tried again stays a check, unless it had got as far as an apply.
    let was_check = ended.run.order.purpose == Purpose::Check && ended.run.phase == Phase::Planning;
    let again = if was_check { Purpose::Check } else { Purpose::Change };
    let at_next_check = |purpose| {
        let at = schedule::next_check(&view.parent.metadata.uid, spec.interval, ended.finished_at)?;
        Some(Due { at, purpose, recurs: true })
    };
    match ended.outcome {
        // The edit that made a run withdraw is on its way to this view.
        Outcome::Withdrawn | Outcome::Destroyed | Outcome::Executed => None,
        Outcome::Cancelled => at_next_check(Purpose::Change),
        // The short delay keeps a runner whose clock is behind from being started again and again.
        Outcome::Deferred if view.closed_until().is_none() => once(CATCH_UP, Purpose::Change),
        Outcome::Postponed if dependencies::has_run_since(spec, view.related, ended.run.started_at) => {
            once(AT_ONCE, again)
        }
        Outcome::Locked | Outcome::Postponed => once(POLL, again),
        Outcome::Failed | Outcome::Invalid | Outcome::Crashed | Outcome::Rescued => {
            if !has_given_up(spec, ended) {
                once(schedule::backoff(&spec.retry, failures_after(ended)), again)
            } else if spec.interval.is_zero() {
                None
            } else {
                Some(Due { at: spec.interval.after(ended.finished_at), purpose: again, recurs: true })
            }
        }
        Outcome::Applied
        | Outcome::Unchanged
        | Outcome::Planned
        | Outcome::Drifted
        | Outcome::Held
        | Outcome::Deferred
        | Outcome::Denied => {
            if is_reviewed_since(view, ended) {
                once(CATCH_UP, Purpose::Change)
            } else if is_wanted(view, ended) {
                once(AT_ONCE, Purpose::Check)
            } else if has_lost_outputs(view, spec) {
                once(CATCH_UP, Purpose::Check)
            } else {
                at_next_check(Purpose::Check)
            }
        }
    }
}

/// Whether the review of the plan that was held has reached the index after the run looked, as in a forge's outage.
fn is_reviewed_since(view: &View, ended: &Ended) -> bool {
    let asking = view.plan().filter(|plan| ended.outcome == Outcome::Held && plan.summary.verdict == Verdict::Ask);
    asking.is_some_and(|plan| view.indexes.approval(view.parent.name(), &plan.summary.id).is_some())
}

/// Whether a dependant has found a commit that this Stack must run first.
fn is_wanted(view: &View, ended: &Ended) -> bool {
    // A dependant asks for the next run. A higher number would be a mistake, and would start runs without end.
    ended.run.number < view.wanted_run && view.wanted_run <= view.record.sequence.saturating_add(1)
}

fn has_lost_outputs(view: &View, spec: &StackSpec) -> bool {
    let Some(outputs) = &view.record.outputs else { return false };
    let mut promised =
        references::output_secrets(view.parent.name(), spec).into_iter().filter(|name| outputs.secrets.contains(name));
    promised.any(|name| !view.has_secret(&name))
}

fn start(view: &View, spec: &StackSpec, purpose: Purpose, failures: u32) -> Decision {
    let purpose = if view.has_command { Purpose::Command } else { purpose };
    if let Some(following) = follow_lingering_job(view, purpose) {
        return following;
    }
    // A run that has died is closed first, by one that runs no engine and so waits for nothing.
    let is_recovering = view.record.active.is_some();
    if !is_recovering && let Some(cause) = awaited_dependency(view, spec) {
        return Step::Wait(cause).into();
    }
    let purpose = if is_recovering { Purpose::Recover } else { purpose };
    Step::Start { number: view.next_number(), order: Order { purpose, failures, ..view.inputs.clone() } }.into()
}

/// An apply waits for its upstreams, and a destroy for its dependants. Those and a command wait for the commits and
/// the outputs that they take.
fn awaited_dependency(view: &View, spec: &StackSpec) -> Option<String> {
    let missing_input = view.indexes.missing(&spec.sources).or_else(|| view.missing_output.clone());
    let missing_input = missing_input.filter(|_| !remains::needs_no_inputs(view));
    if view.has_command {
        return missing_input;
    }
    if !view.is_destroying() {
        return outdated_spec(view, spec)
            .or_else(|| dependencies::unapplied(spec, view.related))
            .or_else(|| dependencies::behind_push(spec, &view.indexes, view.related))
            .or(missing_input);
    }
    dependencies::dependants(view.parent, &view.ancestry, view.related).or(missing_input)
}

fn outdated_spec(view: &View, spec: &StackSpec) -> Option<String> {
    let (digest, labels) = (view.parent.metadata.annotations.folder.as_deref()?, view.parent.labels());
    let made = MadeFrom::of(view.parent.name(), |key| labels.get(key).map(|value| &**value), Some(digest));
    view.indexes.outdated_spec(made, &spec.sources, &spec.path)
}

/// The last run's Job outlives its result by a moment, or by much longer beside a sidecar that never exits.
fn follow_lingering_job(view: &View, next: Purpose) -> Option<Decision> {
    let last = view.last()?;
    let limit = PATIENCE.after(last.finished_at);
    let is_open = view.run(last.run.number).is_some_and(|run| run.job.end.is_none());
    if is_open && view.now < limit { Some(Step::follow(&last.run.job, next).until(limit)) } else { None }
}
