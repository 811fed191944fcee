//! Provides what people do to a Release's revisions: see what a spec would change, go back, and move from or to Helm.
//!
//! Most of this drives [the runner's own logic](terrace_core::deploy), whose futures are not `Send`.

pub mod adopt;
pub mod diff;
pub mod eject;
pub(crate) mod journal;
pub mod rollback;
pub mod steps;
