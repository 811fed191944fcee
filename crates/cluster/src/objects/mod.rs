//! Lists objects of any kind, untyped, so that one odd object cannot hide the rest.
//!
//! Whoever needs an object's fields declares a small type with just those, and fills it with [`read`].

pub(crate) mod events;
pub(crate) mod jobs;
pub(crate) mod nodes;
mod reading;

pub(crate) use self::reading::*;
