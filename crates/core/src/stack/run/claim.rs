//! Gives the Stack to one run at a time, and takes it back when that run has ended or died.
//!
//! Each function changes only the record in memory. The run's machine says when that is written.

use jiff::Timestamp;

use super::history;
use crate::api::stack::{
    DeletionPolicy, Mode, StackSpec,
    record::{Crash, Ended, Outcome, Phase, Purpose, Record, Run},
};

/// A lock that old is long since released, or noticed by a person.
const REMEMBERED_HOSTS: usize = 5;

pub fn is_destroying(spec: &StackSpec, deleted: bool) -> bool {
    if deleted { spec.deletion_policy == DeletionPolicy::Destroy } else { spec.mode == Mode::Destroy }
}

/// Whether the Stack has only ever looked at a state, which may well be another's. Its deletion then destroys nothing.
pub fn is_onlooker(spec: &StackSpec, record: &Record) -> bool {
    spec.mode == Mode::Plan && record.has_only_planned()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    Claimed,
    /// Its number is used up, or the server ordered it without knowing how another run ended.
    Void,
}

/// Gives the Stack to `run` if its order still stands. No other run may be active: see [`close_dead`].
pub fn claim(record: &mut Record, run: Run) -> Admission {
    let is_number_used = run.number <= record.sequence;
    if record.active.is_some() || is_number_used {
        return Admission::Void;
    }
    // From here on the number is used up, even if the run goes no further.
    record.sequence = run.number;
    let is_order_stale = record.last.as_ref().is_some_and(|last| last.run.number > run.order.follows);
    // A run that was ordered to close a dead one has done all its work by now.
    if is_order_stale || run.order.purpose == Purpose::Recover {
        return Admission::Void;
    }
    // A command makes no plan, so it is no answer to a request to try again.
    if run.order.purpose != Purpose::Command {
        use_up_triggers(record, &run);
    }
    record.active = Some(run);
    Admission::Claimed
}

/// Notes the value of `terrace.dev/run` that this run answers, and the last run's, which an older record has not listed.
fn use_up_triggers(record: &mut Record, run: &Run) {
    let last_run = record.last.as_ref().map(|last| &last.run);
    for Run { order, .. } in last_run.into_iter().chain([run]) {
        if !order.trigger.is_empty() {
            record.triggers.add(&order.trigger);
        }
    }
}

/// Notes whether the active run is to destroy, which it returns.
pub(crate) fn note_direction(record: &mut Record, spec: &StackSpec, deleted: bool) -> bool {
    let destroying = is_destroying(spec, deleted);
    if let Some(run) = &mut record.active {
        (run.destroying, run.for_deletion) = (destroying, deleted);
    }
    destroying
}

/// Whether the active run has nothing to do but give the record its [`owner`], as the deleted Stack is destroyed already.
pub(crate) fn only_hands_over(record: &Record) -> bool {
    let (Some(run), Some(last)) = (&record.active, &record.last) else { return false };
    run.for_deletion && last.outcome == Outcome::Destroyed && last.run.stack_uid == run.stack_uid
}

/// The UID of the Stack that the record is to go with, if it no longer has to outlive that Stack.
///
/// A foreground deletion removes what a Stack owns before the server may start a Job. So a record that says which Jobs
/// are owed gets no owner until the deletion has come, and one more run then hands it over.
pub fn owner(record: &Record) -> Option<&str> {
    let (None, Some(Ended { run, outcome: Outcome::Destroyed, .. })) = (&record.active, &record.last) else {
        return None;
    };
    if owes_after(run) && !run.for_deletion { None } else { Some(&run.stack_uid) }
}

/// Ends the active run on its behalf, once its Pod is known to be dead. That is a crash only in the middle of an apply.
pub(crate) fn close_dead(record: &mut Record, cause: &str, now: Timestamp) {
    let Some(dead) = &record.active else { return };
    let is_finished = dead.has_applied || record.emptied;
    let outcome = if dead.phase == Phase::Applying && !is_finished { Outcome::Crashed } else { Outcome::Failed };
    suspect_lock(record);
    end(record, outcome, cause, now);
}

/// Notes that the active run may leave the state locked, which entitles a later run to release that lock.
pub(crate) fn suspect_lock(record: &mut Record) {
    if let Some(run) = &record.active
        && !record.dead_hosts.contains(&run.host)
    {
        record.dead_hosts.insert(0, run.host.clone());
        record.dead_hosts.truncate(REMEMBERED_HOSTS);
    }
}

/// Pins the hooks that the run is owed. Returns whether it must now wait for `status.gate`.
pub(crate) fn reach_gate(record: &mut Record, spec: &StackSpec) -> bool {
    let gated = !spec.hooks.before_apply.is_empty() || !spec.wait_for.is_empty();
    if let Some(run) = &mut record.active {
        run.before = spec.hooks.before_apply.iter().map(|hook| hook.name.clone()).collect();
        run.after = spec.hooks.after_apply.iter().map(|hook| hook.name.clone()).collect();
        if gated {
            run.phase = Phase::Gated;
        }
    }
    gated
}

/// Ends the active run.
pub fn end(record: &mut Record, outcome: Outcome, message: &str, now: Timestamp) {
    let Some(mut run) = record.active.take() else { return };
    let (untracked, account) = (std::mem::take(&mut run.creates), std::mem::take(&mut run.account));
    let ended = Ended { run, finished_at: now, outcome, message: message.into() };
    history::add(record, &ended, account);
    // How the Stack stands is still what the run before a command has found.
    if ended.run.order.purpose == Purpose::Command {
        return;
    }
    if outcome == Outcome::Crashed {
        record.crash = Some(Crash { cause: message.into(), untracked, in_create: false });
    }
    if outcome == Outcome::Destroyed {
        *record = Record {
            sequence: record.sequence,
            applies: record.applies,
            last_apply: record.last_apply,
            plan: record.plan.take(),
            sources: std::mem::take(&mut record.sources),
            triggers: std::mem::take(&mut record.triggers),
            history: std::mem::take(&mut record.history),
            replans: record.replans,
            commands: record.commands,
            epoch: record.epoch,
            resource_count: Some(0),
            ..Record::new()
        };
    }
    record.last = Some(ended);
}

/// Whether `run` went far enough to be owed its `afterApply` Jobs. Receipts would say it more exactly, but a
/// foreground deletion takes those away.
pub(crate) fn owes_after(run: &Run) -> bool {
    !run.after.is_empty() && (run.phase == Phase::Applying || (run.phase == Phase::Gated && !run.before.is_empty()))
}
