//! Says where the `kubernetes` backend keeps a state and its lock.

use k8s_openapi::api::{coordination::v1::Lease, core::v1::Secret};

pub const KUBERNETES: &str = "kubernetes";

/// The key of the gzipped state in a `kubernetes` backend's Secret.
pub const STATE_KEY: &str = "tfstate";

pub fn lease_name(state_secret: &str) -> String {
    format!("lock-{state_secret}")
}

/// The gzipped state in one of the backend's Secrets, or its part of it.
pub fn packed_in(secret: &Secret) -> Option<&[u8]> {
    Some(&secret.data.as_ref()?.get(STATE_KEY)?.0)
}

/// The id of the lock on a state, if its Lease is held.
pub fn lock_id(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref()
}

/// The Secrets of a state are `name`, and under Terraform as many more as it takes.
pub fn part_name(name: &str, index: usize) -> String {
    if index == 0 { name.into() } else { format!("{name}-part-{index}") }
}
