//! Reads requests and writes responses in Metacontroller's format.
//!
//! Every request passes through here, so this is the one place where code may trade plainness for speed.

pub(crate) mod child;
pub(crate) mod controller;
pub mod id;
pub mod kinds;
pub(crate) mod nesting;
pub mod observed;
pub(crate) mod related;
pub(crate) mod response;
