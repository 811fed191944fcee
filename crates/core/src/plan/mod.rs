//! What a plan does, why, whether it may, and what it is called. All from the engine's `show -json`.

pub mod baseline;
pub mod compare;
pub mod declarations;
pub mod document;
pub mod identity;
pub mod origin;
pub mod pattern;
pub mod shape;
pub mod summary;
pub mod verdict;
