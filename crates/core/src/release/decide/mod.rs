//! Decides a Release's next steps, by taking the recorded state as far as the request permits.
//!
//! Several steps may share an entry. That is safe because a step with an effect is followed by one that waits to see
//! it.

pub(super) mod decision;
mod heir;
mod hooks;
mod leaving;
mod outputs;
mod retarget;
mod runner;
mod stages;
mod steps;
mod windows;

use self::{
    decision::{Decision, NextEntry, Wait},
    steps::Steps,
};
use super::{damage::Damage, observe::View};

pub(super) fn decide(view: &View) -> Result<Decision, Damage> {
    let recorded = view.recorded()?;
    if view.is_leaving {
        if let Some(removal) = runner::removal::decide(view, recorded)? {
            return Ok(removal);
        }
        return match leaving::record_last_job(view, recorded)? {
            Some(last_step) => Ok(last_step),
            None => Ok(leaving::leave(view, recorded.clone())),
        };
    }
    let mut steps = Steps::starting_at(view, recorded.clone());
    let wait = steps.run()?;
    steps.withdraw_idle_task();
    if wait.is_standstill() {
        steps.stand_still();
    }
    // The journal begins with the first step that has an effect, so `adopt` can be set or mended until then.
    let has_begun = view.journal.head.is_some()
        || steps.state.task().is_some()
        || (steps.content.is_some() && !matches!(wait, Wait::Needs(_) | Wait::Confirmation(_)));
    let has_stepped = steps.state != *recorded || matches!(wait, Wait::Entry);
    // This comes after the comparison, because using up a value of `terrace.dev/run` is no step.
    steps.use_up_trigger();
    let Steps { state, content, wake_at, .. } = steps;
    let entry = if has_begun && has_stepped && runner::checks::is_routine(recorded, &state, &wait) {
        NextEntry::Bookkeeping
    } else if has_begun && has_stepped {
        NextEntry::Step
    } else if (has_begun && state.triggers != recorded.triggers) || view.needs_lasting_entry() {
        NextEntry::Bookkeeping
    } else {
        NextEntry::None
    };
    Ok(Decision { state, entry, content, wait, wake_at })
}

/// The decision where the journal cannot be followed. No step is taken, but a deleted Release can still go.
pub(crate) fn halt(view: &View, wait: Wait) -> Decision {
    let state = view.journal.state().cloned().unwrap_or_default();
    if view.is_leaving { leaving::leave(view, state) } else { Decision::waiting(state, wait) }
}
