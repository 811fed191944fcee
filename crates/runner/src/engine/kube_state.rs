//! Where the `kubernetes` backend keeps a state and its lock.

pub const KUBERNETES: &str = "kubernetes";

/// The key of the gzipped state in a `kubernetes` backend's Secret.
pub const STATE_KEY: &str = "tfstate";

pub fn state_secret(workspace: &str, suffix: &str) -> String {
    format!("tfstate-{workspace}-{suffix}")
}

pub fn lease_name(state_secret: &str) -> String {
    format!("lock-{state_secret}")
}
