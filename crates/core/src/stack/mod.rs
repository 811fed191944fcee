//! The Stack's reconciler: observe the request, decide, and render children and a status.
//!
//! The hook only starts runs. Whether one may apply is settled by [`claim`] and [`judge`], which the runner evaluates
//! against the live record, so a decision made from a stale view costs a Job and never an apply.

pub mod address;
pub mod observe;
pub mod run;

pub mod children;
pub mod decide;
pub mod dependencies;
pub mod drift;
pub mod flux;
pub mod hooks;
pub mod job;
pub mod message;
pub mod notes;
pub mod quota;
pub mod references;
pub mod schedule;
pub mod status;
pub mod validate;

use jiff::Timestamp;

use crate::{
    api::{settings::Settings, stack::StackStatus},
    text::json::FieldError,
    wire::{
        child::Desired,
        kinds::{self, Kind},
        observed::Request,
    },
};

pub use job::{CONTAINER, WORK_DIR};
pub use message::counts;

/// The kinds that a Stack's CompositeController declares.
pub const CHILD_KINDS: &[Kind] = &[kinds::JOB, kinds::CONTROLLER_REVISION];

pub fn sync(request: &Request, settings: &Settings, now: Timestamp) -> Result<Desired<StackStatus>, FieldError> {
    let view = observe::View::observe(request, settings, now)?;
    let mut hooks = hooks::advance(&view).unwrap_or_else(hooks::Hooks::damaged);
    let decision = decide::decide(&view, &hooks);
    let report = message::report(&view, &hooks, &decision);
    Ok(Desired {
        children: children::render(&view, &mut hooks, &decision)?,
        status: status::render(&view, &hooks, &decision, &report),
        wake_at: decision.wake_at,
        finalized: matches!(decision.step, decide::Step::LetGo),
        reason: report.reason,
        decision: decision.step.name(),
    })
}
