//! What a plan does, whether it may, and what it is called. All from the engine's `show -json`.

pub mod document;
pub mod identity;
mod pattern;
pub mod summary;
pub mod verdict;
