//! What a plan does, why, whether it may, and what it is called. All from the engine's `show -json`.

pub mod baseline;
mod compare;
pub(crate) mod declarations;
pub mod document;
pub mod identity;
pub mod origin;
mod pattern;
mod shape;
pub mod summary;
pub mod verdict;
