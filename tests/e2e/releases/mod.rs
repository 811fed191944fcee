//! The Release kind.

mod existing;
mod failures;
mod order;
mod settled;
mod shop;
mod waits;
