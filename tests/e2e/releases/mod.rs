//! The Release kind.

mod existing;
mod failures;
mod live;
mod order;
mod settled;
mod shop;
mod waits;
pub mod windows;
