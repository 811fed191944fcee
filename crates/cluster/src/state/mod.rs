//! Reads and replaces a Stack's state, and releases its lock.
//!
//! This works through the API for a `kubernetes` backend in the same cluster, with either engine. For any other backend
//! it fails with the engine's command to run instead. An encrypted state is passed on as it is stored.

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
    push::{NewState, Push, PushStep, Rescue},
    unlock::{Abandoned, Held, Locking, OutOfReach, find_lock},
};
