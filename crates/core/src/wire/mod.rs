//! Metacontroller's format: how a request is read and a response is written.
//!
//! Every request passes through here, so this is the one place where code may trade plainness for speed.

pub mod child;
pub mod draft;
pub mod id;
pub mod kinds;
pub mod nesting;
pub mod observed;
pub mod related;
