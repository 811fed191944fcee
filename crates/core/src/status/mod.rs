//! What the statuses of all kinds share: their conditions, and how one parent reads another's.

pub mod conditions;
pub mod upstream;
