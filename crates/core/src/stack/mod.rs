//! Reconciles a Stack: `observe` reads the request, `decide` chooses the next step, and `render` answers.
//!
//! The server only starts runs. Whether one may apply is decided in [`run`], inside its Pod and against the live
//! record. So a decision that is made from a stale view costs a Job, and never an apply.

pub mod command;
mod decide;
pub mod dependencies;
mod observe;
mod queue;
mod quota;
mod receipts;
pub mod references;
mod render;
pub mod run;
pub(crate) mod run_job;
pub(crate) mod validate;

use jiff::Timestamp;

pub(crate) use self::observe::read_record;
pub use self::render::message::counts;
use crate::{
    api::{settings::Settings, stack::StackStatus},
    text::json::FieldError,
    wire::{
        child::Desired,
        kinds::{self, Kind},
        observed::Request,
    },
};

/// The kinds that a Stack's CompositeController declares.
pub const CHILD_KINDS: &[Kind] = &[kinds::JOB, kinds::CONTROLLER_REVISION];

pub fn sync(request: &Request, settings: &Settings, now: Timestamp) -> Result<Desired<StackStatus>, FieldError> {
    let view = observe::View::observe(request, settings, now)?;
    let hooks = decide::hooks::advance(&view);
    let decision = decide::decide(&view, &hooks);
    render::render(&view, hooks, &decision)
}
