//! The invariants, checked against Git, the forge and the cloud, and never against what the watcher has written down.

mod approvals;
mod posts;
mod stacks;

pub use self::{approvals::*, posts::*, stacks::*};
