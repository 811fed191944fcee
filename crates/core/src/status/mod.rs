//! Holds what the statuses of all kinds share: their conditions, and how one parent reads another's.

pub(crate) mod conditions;
pub mod upstream;
