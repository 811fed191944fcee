//! Handles what both a Stack and a Release give their runner: sources, credentials, and the settings of its Pod.

pub(crate) mod address;
pub mod flux;
pub mod references;
pub(crate) mod validate;
