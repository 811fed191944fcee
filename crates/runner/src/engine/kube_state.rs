//! Where the `kubernetes` backend keeps a state and its lock.

pub use terrace_core::api::names::state_secret;

pub const KUBERNETES: &str = "kubernetes";

/// The key of the gzipped state in a `kubernetes` backend's Secret.
pub const STATE_KEY: &str = "tfstate";

pub fn lease_name(state_secret: &str) -> String {
    format!("lock-{state_secret}")
}
