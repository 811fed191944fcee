//! The invariants of queues, windows, single runs and the history.

use terrace_core::api::stack::record::{Record, Run};

use crate::{
    model::{Kind, World},
    stack::{
        team::{self, APPROVER},
        witness::facts,
    },
    subject::Invariant,
};

/// The most seconds between a run's last look at the clock and the start of its engine.
const LAST_STEPS: i64 = 12;

/// A run has begun to fetch, which is the first of its work.
pub fn on_work(world: &mut World, stack: &str, run: &Run) {
    if let Some(holder) = facts(world, stack).holders.get_mut(&run.pod) {
        holder.is_working = true;
    }
    let Some(limit) = world.stack.wishes.team.and_then(|team| team.limit) else { return };
    // The others know of the first Stack's smaller limit only while it is there, and once they have seen it.
    let larger = limit + usize::from(limit > 1);
    let holders = world.stack.stacks.values().flat_map(|facts| facts.holders.values());
    let working = holders.filter(|holder| holder.is_working).count();
    world.require(working <= larger, Invariant::QueueKeepsItsLimit, || format!("{} is one of {working}", run.job));
    if working == limit {
        world.reach("filled the queue", &run.job);
    }
}

/// An apply, or a command that changes the state, is about to start.
pub fn on_irreversible_step(world: &mut World, stack: &str, run: &Run) {
    if world.api.get(Kind::Stack, stack).is_none_or(|stack| stack.json["spec"]["windows"][0].is_null()) {
        return;
    }
    let now = world.api.now;
    let is_in_window = (now - LAST_STEPS..=now).any(team::is_in_window);
    let is_opened = world.stack.wishes.opened_until.get(stack).is_some_and(|until| now - LAST_STEPS < *until);
    world.require(is_in_window || is_opened, Invariant::WindowsAreKept, || run.job.clone());
    if !is_in_window {
        world.reach("applied in a window that a person opened", &run.job);
    }
}

/// The replan or the command `request` has had its effect in `run`.
pub fn on_request_carried_out(world: &mut World, stack: &str, run: &Run, request: &str) {
    let holder = facts(world, stack).holders.get_mut(&run.pod).unwrap();
    if !std::mem::replace(&mut holder.has_carried_out_request, true) {
        let is_first = world.stack.wishes.carried_out.insert(request.into());
        world.require(is_first, Invariant::RequestsRunOnce, || format!("{} with request {request}", run.job));
    }
}

/// A command has taken a resource out of the state, which every policy here asks for. `id` is what its run called that.
pub fn on_forget(world: &mut World, stack: &str, run: &Run, id: &str, has_copy: bool) {
    world.reach("edited the state", &run.job);
    let is_approved = world.stack.wishes.approved.contains(id);
    world.require(is_approved, Invariant::OnlyAllowedOrApproved, || format!("{} forgets", run.job));
    let is_fresh = world.stack.spent_plans.insert(id.into());
    world.require(is_fresh, Invariant::ApprovalsAreUsedOnce, || format!("{} with {id}", run.job));
    world.require(has_copy, Invariant::StateIsCopiedFirst, || run.job.clone());
    on_intervention(world, stack);
}

/// A person has cancelled a run or edited the state, so the next change is theirs to approve.
pub fn on_intervention(world: &mut World, stack: &str) {
    facts(world, stack).has_intervention = !world.stack.wishes.may_forget;
}

/// `run` has written down its end.
pub fn on_entry(world: &mut World, stack: &str, run: &Run, record: &Record) {
    let Some(holder) = facts(world, stack).holders.get(&run.pod).filter(|holder| holder.is_applying) else { return };
    let has_approver = holder.has_signed_approval;
    let entry = record.history.first().filter(|entry| entry.job == run.job);
    let is_true = entry.is_some_and(|entry| (entry.account.approved_by == APPROVER) == has_approver);
    world.require(is_true, Invariant::HistoryIsTrue, || format!("{} is listed as {entry:?}", run.job));
}
