//! Defines a Repository, and what its watcher writes down of Git and the forge.

mod index;
mod pulls;
mod spec;
mod status;

pub use index::*;
pub use pulls::*;
pub use spec::*;
pub use status::*;
