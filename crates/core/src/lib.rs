//! Makes Terrace's decisions, as pure functions.
//!
//! [`hook::answer`] turns one of Metacontroller's requests into its response, and [`stack::run`] tells a run what to do
//! next. Nothing here can read a clock, a file or the environment, or reach the network: no dependency is a runtime or
//! a client, and `clippy.toml` bans what the standard library offers. The time is always an argument.
//!
//! Programs should depend on the package `terrace`, whose interface is stable. This one's is not.

#![warn(unreachable_pub)]
#![deny(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]

pub mod api;
pub mod deploy;
pub mod environment;
pub mod health;
pub mod hook;
pub mod inputs;
pub mod job;
pub mod lint;
pub mod manifest;
pub mod plan;
pub mod proposal;
pub mod release;
pub mod repository;
pub mod shard;
pub mod stack;
pub mod status;
pub mod terragrunt;
pub mod text;
pub mod version;
pub mod watcher;
pub mod windows;
pub mod wire;
