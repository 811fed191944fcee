//! Handles what both a Stack and a Release give their runner: sources, credentials, and the settings of its Pod.

pub mod address;
pub mod flux;
pub mod indexes;
pub mod references;
pub mod review;
pub(crate) mod validate;
