//! One run of a Stack.

pub mod cause;
pub mod claim;
pub mod doubt;
pub mod judge;
pub mod memory;
pub mod precedence;
