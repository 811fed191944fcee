//! Reads a plan from the engine's `show -json`, and works out what a run needs to know about it.
//!
//! `summary` says what the plan does, `origin` why it does that, `verdict` whether the policy allows it, and `identity`
//! gives it its id.

pub mod address;
pub mod baseline;
mod compare;
pub(crate) mod declarations;
pub mod document;
pub mod identity;
pub mod origin;
mod pattern;
mod shape;
pub mod summary;
pub mod text;
pub mod verdict;
