//! Keeps the record's account of what people ask of single runs: a replan, a command, or a cancellation.
//!
//! Each function changes only the record in memory. The run's machine says when that is written.

use super::{ending::Ending, facts::LiveStack, history, planned::Planned};
use crate::{
    api::{
        names,
        signature::Deed,
        stack::{
            Action, PlanOptions, Request,
            record::{Inputs, Outcome, Purpose, Record, Replan},
        },
    },
    plan::address::Address,
};

const MOST_ADDRESSES: usize = 100;
const REQUEST_BYTES: usize = 300;

/// Says what is wrong with the options of a replan.
pub fn check_options(options: &PlanOptions) -> Result<(), String> {
    if options.refresh_only && !options.replace.is_empty() {
        return Err("a plan that only refreshes cannot replace anything".into());
    }
    if options.replace.len() + options.target.len() > MOST_ADDRESSES {
        return Err(format!("at most {MOST_ADDRESSES} addresses are allowed"));
    }
    let read = |text: &String| text.parse::<Address>().map_err(|cause| format!("{text}: {cause}"));
    for replaced in &options.replace {
        if read(replaced)?.managed_kind().is_none() {
            return Err(format!("{replaced}: only an instance of a managed resource can be replaced"));
        }
    }
    options.target.iter().try_for_each(|target| read(target).map(drop))
}

/// Has the run that has just claimed the Stack take its request, in the same write as the claim. Returns whether it has
/// anything to do: a run for a command has nothing without one.
pub(super) fn take_request(record: &mut Record, stack: &LiveStack, record_uid: &str) -> bool {
    let Some(order) = record.active.as_ref().map(|run| run.order.clone()) else { return false };
    let annotations = &stack.metadata.annotations;
    if order.purpose == Purpose::Command {
        let open = Request::open_in(annotations, names::COMMAND_ANNOTATION, record_uid, record.commands);
        let Some(request) = open.filter(|request| request.id == order.request) else { return false };
        record.commands = request.number;
        history::note(record, |account| {
            account.request = "exec".into();
            account.requested_by = stack.signer(Deed::Command, &request.subject()).unwrap_or_default();
        });
        return true;
    }
    // Even a run that was ordered before this request takes it, or it could apply a replan that has been withdrawn.
    if let Some(request) = Request::open_in(annotations, names::REPLAN_ANNOTATION, record_uid, record.replans) {
        let by = stack.signer(Deed::Replan, &request.subject()).unwrap_or_default();
        record.replans = request.number;
        record.replan = (!request.withdraw).then_some(Replan { id: request.id, options: request.options, by });
        record.epoch += 1;
    }
    answer_for_epoch(record);
    true
}

/// Notes that the active run's result will hold for the record's present epoch, so that no other run need follow it.
fn answer_for_epoch(record: &mut Record) {
    if let Some(run) = &mut record.active {
        run.order.epoch = record.epoch;
    }
}

/// The options that the active run plans with. They are noted for its entry in the history.
pub(super) fn begin_replan(record: &mut Record, is_destroying: bool) -> Result<Option<PlanOptions>, Ending> {
    // A destroy is of everything, whatever was asked for before it.
    let Some(Replan { options, by, .. }) = record.replan.clone().filter(|_| !is_destroying) else {
        record.replan = None;
        return Ok(None);
    };
    history::note(record, |account| {
        (account.request, account.requested_by) =
            (history::shorten_unscrubbed(&options.to_string(), REQUEST_BYTES), by);
    });
    if let Err(cause) = check_options(&options) {
        record.end_replan();
        return Err(Ending::invalid(format!("The replan is dropped: {cause}.")));
    }
    Ok(Some(options))
}

/// How a replan ends whose plan is not worth approving. The engines pass over an address that names nothing.
pub(super) fn in_vain(options: &PlanOptions, planned: &Planned) -> Option<Ending> {
    let made_anew: Vec<&str> = planned.summary.addresses(&[Action::Replace, Action::Create]).collect();
    let is_missed = |address: &&String| address.parse().is_ok_and(|it: Address| !made_anew.contains(&it.as_str()));
    if let Some(missed) = options.replace.iter().find(is_missed) {
        return Some(Ending::invalid(format!(
            "The replan is dropped: its plan would not replace {missed}. Name one instance that the module has, with its \
             key if it has one, and within any --target."
        )));
    }
    let about_target =
        if options.target.is_empty() { "" } else { " If you expected some, check the targets' spelling." };
    (!planned.has_changes).then(|| Ending::new(Outcome::Unchanged, format!("The plan has no changes.{about_target}")))
}

/// Takes back what the success of a partial apply has seemed to settle. `before` is the record from before the apply.
pub(super) fn after_partial_apply(record: &mut Record, before: &Record, inputs: &Inputs, had_doubt: bool) {
    record.settled = before.settled.clone().map(|mut settled| {
        // The real world now matches neither the earlier inputs nor these, so going back to those is a change too.
        if settled.content != inputs.content {
            settled.content = "partly applied".into();
        }
        settled
    });
    record.crash.clone_from(&before.crash);
    record.failed_apply.clone_from(&before.failed_apply);
    record.drift.clone_from(&before.drift);
    record.habits.clone_from(&before.habits);
    record.caution.clone_from(&before.caution);
    record.restored = before.restored;
    if had_doubt {
        record.settled = None;
        record.caution = Some("a doubt about the state, of which only a partial plan was approved".into());
    }
}

/// Notes that a person has stopped the active run. What it was to do must not come back by itself.
pub(super) fn cancel(record: &mut Record, by: &str) {
    history::note(record, |account| account.cancelled_by = by.into());
    let Some(run) = record.active.as_ref().filter(|run| run.order.purpose != Purpose::Command) else { return };
    record.caution = Some(format!("the cancellation of run {} by {by}", run.number));
    record.replan = None;
    record.epoch += 1;
    answer_for_epoch(record);
}

/// Notes that the active run's command is about to change the state, and returns the record as it was.
///
/// Between a `state rm` and the `import` that is to follow it, a plan would create the resource a second time.
pub(super) fn begin_edit_of_state(record: &mut Record) -> Record {
    let before = record.clone();
    let number = record.active.as_ref().map_or(0, |run| run.number);
    record.caution = Some(format!("the edit of the state in run {number}"));
    record.settled = None;
    record.epoch += 1;
    // This also outdates the baseline, against which a resource that was only forgotten would seem deleted by hand.
    record.applies += 1;
    record.edits += 1;
    before
}

/// Takes back [`begin_edit_of_state`], since the state is as it was.
pub(super) fn undo_edit_of_state(record: &mut Record, before: &Record) {
    record.caution.clone_from(&before.caution);
    record.settled.clone_from(&before.settled);
    (record.epoch, record.applies, record.edits) = (before.epoch, before.applies, before.edits);
}
