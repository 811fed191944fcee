//! Keeps the record's account of an apply, so that a plan is applied at most once and nothing it has made is forgotten.
//!
//! An apply is counted before the engine starts. It is taken back only if it has failed and provably changed nothing.
//! Each function changes only the record in memory. The run's machine says when that is written.

use std::collections::BTreeSet;

use super::doubt::doubt_in;
use crate::api::stack::{
    Verdict,
    record::{Addresses, Crash, FailedApply, Inputs, Phase, Record, StateIdentity},
};

/// Stands for the lineage of a state that an apply has begun, and that could not be read afterwards.
const UNREAD_LINEAGE: &str = "unread";

/// Counts the apply before it starts, so that its approval is spent even if the run is never heard of again.
/// Returns the record as it was, for [`fail_apply`], or to go back to if the engine is never started.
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
    record.end_replan();
    record.state = Some(state.clone());
    record.settled = None;
    before
}

/// Whether `found` can be the state that the active run's apply has left. Otherwise someone has deleted or replaced it
/// since the plan. The record must then go on knowing the earlier one, so that the next plan raises a doubt.
///
/// `has_made_changes` is true of an apply that has succeeded, and of one that created something before it failed.
pub fn is_left_by_apply(record: &Record, found: &StateIdentity, has_made_changes: bool) -> bool {
    let lacks_what_was_made = has_made_changes && found.resources == 0 && planned_creates(record) > 0;
    let is_another = doubt_in(record.state.as_ref(), found).is_some_and(|doubt| doubt.may_hide_resources);
    !lacks_what_was_made && !is_another
}

fn planned_creates(record: &Record) -> u64 {
    record.active.as_ref().map_or(0, |run| run.creates.total as u64)
}

/// Notes that the apply has succeeded under `inputs`, and the state that it left, if that could be read.
pub fn end_apply(record: &mut Record, state: Option<StateIdentity>, inputs: Inputs) {
    if state.is_none() {
        assume_unread_state(record, planned_creates(record));
    }
    note_state(record, state);
    if let Some(run) = &mut record.active {
        run.has_applied = true;
    }
    close_earlier_failures(record);
    record.drift = None;
    record.habits = None;
    record.restored = false;
    record.caution = None;
    record.settled = Some(inputs);
}

/// Counts what the apply has created into a known state that is empty. Otherwise an empty one would raise no doubt.
pub(super) fn assume_unread_state(record: &mut Record, created: u64) {
    if let Some(known) = &mut record.state
        && known.resources == 0
        && created > 0
    {
        (known.lineage, known.resources) = (UNREAD_LINEAGE.into(), created);
    }
}

/// Forgets a failed or crashed apply, except for the resources that it tried to create and that may now exist twice.
fn close_earlier_failures(record: &mut Record) {
    let tried_before = record.failed_apply.take().map(|failed| failed.failed_creates).unwrap_or_default();
    // Whoever approved an apply after a crash was shown what to look for.
    let was_approved = record.plan.as_ref().is_some_and(|plan| plan.summary.verdict == Verdict::Ask);
    let was_looked_for = record.crash.take().is_some() && was_approved;
    record.created_again = if was_looked_for { Addresses::default() } else { tried_before };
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
        record.epoch = before.epoch;
        record.replan.clone_from(&before.replan);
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

/// Notes what may be missing from a rescued state, because its apply had also failed in another way.
///
/// The person who recovers that state takes it for the whole truth, so the next plan must tell them otherwise.
pub(super) fn suspect_beside_rescue(record: &mut Record, failure: &ApplyFailure, crash: Option<String>) {
    if let Some(cause) = crash {
        let untracked = record.active.as_ref().map(|run| run.creates.clone()).unwrap_or_default();
        record.crash = Some(Crash { cause, untracked, in_create: false });
    } else {
        suspect(record, &failure.maybe_made, &failure.message);
    }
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
