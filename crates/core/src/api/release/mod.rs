//! Defines a Release, which is an application's manifests at a version.

pub mod journal;
mod spec;
mod status;

pub use spec::*;
pub use status::*;
