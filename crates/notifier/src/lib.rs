//! Tells people and programs what has happened to Terrace's objects, through Kubernetes Events and messages.
//!
//! [`decide`] makes every decision, as pure functions and one state machine. [`live`] drives that machine against a
//! cluster and real receivers. `clippy.toml` is the core's, so it bans clocks, files and the network outside [`live`].

#![warn(unreachable_pub)]

pub mod decide;
#[allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "this is the part that does I/O")]
pub mod live;
