//! The rules by which a run takes the Stack, applies at most once, and gives the Stack up again.
//!
//! Each function changes only the record in memory. The run's machine says when that is written.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::doubt::doubt_in;
use crate::api::stack::{
    DeletionPolicy, Mode, StackSpec, Verdict,
    record::{Addresses, Crash, Ended, FailedApply, Inputs, Outcome, Phase, Purpose, Record, Run, StateIdentity},
};

/// A lock that old is long since released, or noticed by a person.
const REMEMBERED_HOSTS: usize = 5;
/// Stands for the lineage of a state that an apply has begun, and that could not be read afterwards.
const UNREAD_LINEAGE: &str = "unread";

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
    /// Its number is used up, or the hook ordered it without knowing how another run ended.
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
    use_up_triggers(record, &run);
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

/// Counts the apply before it starts, so that its approval is spent even if the run is never heard of again.
/// Returns the record as it was, for [`end_apply`], or to go back to if the engine is never started.
pub fn begin_apply(record: &mut Record, state: &StateIdentity, creates: Addresses) -> Record {
    let before = record.clone();
    if let Some(run) = &mut record.active {
        run.phase = Phase::Applying;
        run.creates = creates;
        record.last_apply = Some(run.number);
    }
    if let Some(plan) = &mut record.plan {
        plan.applied = true;
    }
    record.applies += 1;
    record.state = Some(state.clone());
    record.settled = None;
    before
}

/// Whether `found` can be the state that the active run's apply has left. Otherwise someone has deleted or replaced it
/// since the plan. The record must then go on knowing the earlier one, so that the next plan raises a doubt.
pub fn is_left_by_apply(record: &Record, found: &StateIdentity, has_succeeded: bool) -> bool {
    let lacks_what_was_made = has_succeeded && found.resources == 0 && planned_creates(record) > 0;
    let is_another = doubt_in(record.state.as_ref(), found).is_some_and(|doubt| doubt.may_hide_resources);
    !lacks_what_was_made && !is_another
}

fn planned_creates(record: &Record) -> u64 {
    record.active.as_ref().map_or(0, |run| run.creates.total as u64)
}

/// Notes that the apply has succeeded under `inputs`, and the state that it left, if that could be read.
pub fn end_apply(record: &mut Record, state: Option<StateIdentity>, inputs: Inputs) {
    let created = planned_creates(record);
    // If the record went on knowing an empty state, an empty one would raise no doubt.
    if let Some(known) = &mut record.state
        && state.is_none()
        && known.resources == 0
        && created > 0
    {
        (known.lineage, known.resources) = (UNREAD_LINEAGE.into(), created);
    }
    note_state(record, state);
    if let Some(run) = &mut record.active {
        run.has_applied = true;
    }
    let tried_before = record.failed_apply.take().map(|failed| failed.failed_creates).unwrap_or_default();
    // Whoever approved an apply after a crash was shown what to look for.
    let was_approved = record.plan.as_ref().is_some_and(|plan| plan.summary.verdict == Verdict::Ask);
    let was_looked_for = record.crash.take().is_some() && was_approved;
    record.created_again = if was_looked_for { Addresses::default() } else { tried_before };
    record.drift = None;
    record.habits = None;
    record.restored = false;
    record.settled = Some(inputs);
}

/// How an apply failed, when the engine lived to save the state.
#[derive(Default)]
pub struct ApplyFailure {
    pub message: String,
    /// What it gave an error for creating, and the state does not have.
    pub failed_creates: Addresses,
    /// Those of them that the service may have made all the same.
    pub maybe_made: Addresses,
    /// What it created and put into the state, but could not read back.
    pub unconfirmed: Addresses,
}

/// Notes that the apply has failed, and the state that it left. `before` is what [`begin_apply`] returned.
pub fn fail_apply(record: &mut Record, before: &Record, state: Option<StateIdentity>, failure: ApplyFailure) {
    let ApplyFailure { message, failed_creates, maybe_made, unconfirmed } = failure;
    let has_changed = state.is_none() || state != record.state;
    if has_changed || !maybe_made.is_empty() {
        note_state(record, state);
    } else {
        // It failed without changing anything, so its approval holds for the next attempt, and so do the doubts.
        record.applies = before.applies;
        record.plan.clone_from(&before.plan);
        record.state.clone_from(&before.state);
        record.settled.clone_from(&before.settled);
    }
    suspect(record, &maybe_made, &message);
    let earlier = record.failed_apply.take().unwrap_or_default();
    record.failed_apply = Some(FailedApply {
        job: record.active.as_ref().map(|run| run.job.clone()).unwrap_or_default(),
        message,
        partial: has_changed || earlier.partial,
        failed_creates: union(&earlier.failed_creates, &failed_creates),
        unconfirmed,
    });
}

/// A refresh drops from the state what the provider cannot read back. If a plan then `creates` that anew, the first one
/// may still exist.
pub(crate) fn suspect_unconfirmed<'a>(record: &mut Record, creates: impl Iterator<Item = &'a str>) {
    let Some(failed) = &mut record.failed_apply else { return };
    let dropped: Addresses = creates.filter(|address| failed.unconfirmed.may_contain(address)).collect();
    failed.failed_creates = union(&failed.failed_creates, &dropped);
    let cause = failed.message.clone();
    suspect(record, &dropped, &cause);
}

fn suspect(record: &mut Record, maybe_made: &Addresses, cause: &str) {
    if !maybe_made.is_empty() {
        let earlier = record.crash.take().map(|crash| crash.untracked).unwrap_or_default();
        record.crash = Some(Crash { cause: cause.into(), untracked: union(&earlier, maybe_made), in_create: true });
    }
}

/// Makes `state` the known one, if it could be read.
pub(super) fn note_state(record: &mut Record, state: Option<StateIdentity>) {
    if let Some(state) = state {
        record.resource_count = Some(state.resources);
        record.state = Some(state);
    }
}

fn union(one: &Addresses, other: &Addresses) -> Addresses {
    let listed: BTreeSet<&str> = one.listed.iter().chain(&other.listed).map(String::as_str).collect();
    let all: Addresses = listed.into_iter().collect();
    Addresses { total: all.total.max(one.total).max(other.total), ..all }
}

/// Ends the active run.
pub fn end(record: &mut Record, outcome: Outcome, message: &str, now: Timestamp) {
    let Some(mut run) = record.active.take() else { return };
    let untracked = std::mem::take(&mut run.creates);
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
            resource_count: Some(0),
            ..Record::new()
        };
    }
    record.last = Some(Ended { run, finished_at: now, outcome, message: message.into() });
}

/// Whether `run` went far enough to be owed its `afterApply` Jobs. Receipts would say it more exactly, but a
/// foreground deletion takes those away.
pub(crate) fn owes_after(run: &Run) -> bool {
    !run.after.is_empty() && (run.phase == Phase::Applying || (run.phase == Phase::Gated && !run.before.is_empty()))
}
