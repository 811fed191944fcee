//! The Stack's reconciler: observe the request, decide, and render children and a status.
//!
//! The hook only starts runs. Whether one may apply is settled by [`claim`] and [`judge`], which the runner evaluates
//! against the live record, so a decision made from a stale view costs a Job and never an apply.

mod address;
pub mod cause;
pub mod claim;
pub mod judge;
pub mod memory;

mod children;
mod decide;
pub(crate) mod dependencies;
mod doubt;
mod drift;
pub(crate) mod flux;
mod hooks;
mod job;
mod message;
mod notes;
pub mod precedence;
mod quota;
pub(crate) mod references;
mod schedule;
mod status;
pub(crate) mod validate;
mod view;

use jiff::Timestamp;

use crate::{
    api::stack::StackStatus,
    child::Desired,
    json::FieldError,
    kinds::{self, Kind},
    observed::Request,
    settings::Settings,
};

pub(crate) use job::{CONTAINER, WORK_DIR};
pub(crate) use message::counts;

/// The kinds that a Stack's CompositeController declares.
pub(crate) const CHILD_KINDS: &[Kind] = &[kinds::JOB, kinds::CONTROLLER_REVISION];

pub(crate) fn sync(request: &Request, settings: &Settings, now: Timestamp) -> Result<Desired<StackStatus>, FieldError> {
    let view = view::View::observe(request, settings, now)?;
    let mut hooks = hooks::advance(&view).unwrap_or_else(hooks::Hooks::damaged);
    let decision = decide::decide(&view, &hooks);
    let report = message::report(&view, &hooks, &decision);
    Ok(Desired {
        children: children::render(&view, &mut hooks, &decision)?,
        status: status::render(&view, &hooks, &decision, &report),
        wake_at: decision.wake_at,
        finalized: matches!(decision.step, decide::Step::LetGo),
        reason: report.reason.as_str(),
        decision: decision.step.name(),
    })
}
