//! Reads and replaces a Stack's state, and releases its lock.
//!
//! This works through the API for a `kubernetes` backend in the same cluster, and passes an encrypted state on as it is
//! stored. For any other backend, a run of the Stack carries out the engine's own command.

pub(crate) mod backend;
pub(crate) mod copies;
mod lease;
mod pull;
mod push;
mod store;
mod unlock;

pub use terrace_runner::engine::diagnostics::Lock;

pub use self::{
    pull::{Pulled, Source, pull},
    push::{NewState, Push, PushStep, Rescue, Route, require_pushed},
    unlock::{Abandoned, Held, Locking, OutOfReach, find_lock},
};
