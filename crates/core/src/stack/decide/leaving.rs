//! Decides when a Stack that is going has nothing left to wait for.
//!
//! It may still owe a destroy, or the `afterApply` Jobs of its last run. The record says which, but the record in view
//! may be behind. So where a run can still start, one is started to read the live record before the Stack goes.

use jiff::Timestamp;

use super::{
    decision::{CATCH_UP, Decision, Step},
    remains,
};
use crate::{
    api::{
        duration::Duration,
        names,
        stack::record::{Order, Purpose},
    },
    stack::{observe::View, references, run::claim},
};

/// How long a deletion that destroys nothing waits for a record that seems to be behind.
const RECORD_LIMIT: Duration = Duration::seconds(60);

/// Whether one more run can start.
#[derive(Clone, Copy, PartialEq, Eq)]
enum NextRun {
    /// The spec is invalid or suspended, something that a run needs is missing, or the namespace is going.
    Impossible,
    /// One was ordered for this very generation, and ended or got stuck before it could take the Stack.
    TriedInVain,
    Possible,
}

impl NextRun {
    fn of(view: &View) -> Self {
        let Ok(spec) = &view.spec else { return Self::Impossible };
        let lacks_something = references::missing(spec, view.related, true).is_some();
        if spec.suspend || lacks_something || view.is_namespace_deleted() || view.record_error.is_some() {
            Self::Impossible
        } else if view.unclaimed().is_some_and(|run| run.order().generation == view.inputs.generation) {
            Self::TriedInVain
        } else {
            Self::Possible
        }
    }
}

/// Returns nothing if the Stack needs its next run as any other Stack does: a destroy, or one that closes a dead run.
pub(super) fn decide(view: &View) -> Option<Decision> {
    let next_run = NextRun::of(view);
    // A destroyed Stack's record must get the Stack as its owner, or it would stay behind.
    let would_leave_record = view.is_deleted() && remains::is_destroyed(view) && claim::owner(&view.record).is_none();
    if would_leave_record && view.record.active.is_none() && next_run == NextRun::Possible {
        return Some(start_last_run(view));
    }
    if view.must_destroy() { after_destroy(view, next_run) } else { after_hooks(view, next_run) }
}

/// A Stack that leaves its infrastructure goes once its last run has had its `afterApply` Jobs.
fn after_hooks(view: &View, next_run: NextRun) -> Option<Decision> {
    if next_run == NextRun::Impossible {
        return Some(Step::Finalize.into());
    }
    let has_hooks = view.spec.as_ref().is_ok_and(|spec| !spec.hooks.after_apply.is_empty());
    // A run that has died gets those Jobs only once another has recorded its end.
    if view.record.active.as_ref().is_some_and(|run| has_hooks || claim::owes_after(run)) {
        return None;
    }
    let deadline = RECORD_LIMIT.after(deleted_at(view));
    if !has_hooks || view.now >= deadline {
        return Some(Step::Finalize.into());
    }
    // A run whose Job was deleted leaves no sign in a stale view. One more run brings the record up to date. If that
    // one has died too, only time can.
    let is_unchecked = remains::predates_deletion(view);
    if remains::may_be_behind(view) || view.awaits_record() || (is_unchecked && next_run == NextRun::TriedInVain) {
        let waiting = "Waiting for the record of the last run, which may be owed its afterApply Jobs.";
        return Some(Step::Wait(waiting.into()).until(deadline));
    }
    if is_unchecked {
        return Some(start_last_run(view));
    }
    Some(Step::Finalize.into())
}

/// A Stack that must destroy goes once a run has done so, or has found nothing to destroy.
fn after_destroy(view: &View, next_run: NextRun) -> Option<Decision> {
    // A run whose end the record does not show may have applied since.
    if view.record.active.is_none() {
        if remains::is_destroyed(view) && !remains::may_be_behind(view) {
            return Some(Step::Finalize.into());
        }
        if remains::is_blank(view) && next_run != NextRun::Possible {
            return Some(believe_blank_record(view));
        }
    }
    if !view.is_namespace_deleted() {
        return None;
    }
    let stuck = "The namespace is being deleted, so no destroy can start in it. Set spec.deletionPolicy to Orphan to let \
                 the Stack go, and remove its infrastructure by other means.";
    Some(Step::Stop(stuck.into()).into())
}

/// No run can check the live record, and the deletion must not hang. So the one in view is believed after a while.
fn believe_blank_record(view: &View) -> Decision {
    // Inputs are saved just before an apply. Beside a blank record, they suggest that the record in view is behind.
    let has_saved_inputs = view.has_own_secret(&names::inputs_secret(view.parent.name()));
    let patience = if view.awaits_record() || has_saved_inputs { RECORD_LIMIT } else { CATCH_UP };
    let believed_at = patience.after(deleted_at(view));
    if view.now < believed_at {
        Step::Wait("Making sure that there is nothing to destroy.".into()).until(believed_at)
    } else {
        Step::Finalize.into()
    }
}

fn start_last_run(view: &View) -> Decision {
    let order = Order { purpose: Purpose::Change, ..view.inputs.clone() };
    Step::Start { number: view.next_number(), order }.into()
}

/// A Stack that has only left the controller's selector has no such time, so none of its waits apply.
fn deleted_at(view: &View) -> Timestamp {
    view.parent.metadata.deletion_timestamp.unwrap_or_default()
}
