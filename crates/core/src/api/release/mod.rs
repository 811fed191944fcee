//! Defines a Release, which is an application's manifests at a version.

mod chart;
pub mod journal;
pub mod report;
mod runner;
mod spec;
mod status;
pub mod tasks;

pub use chart::*;
pub use runner::*;
pub use spec::*;
pub use status::*;
