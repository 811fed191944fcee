//! Reads a parent: a Stack, a Release or an Environment.
//!
//! Everything here is read from the object's fields. A field that an older server does not write reads as its default.

mod standing;
mod writes;

pub use self::standing::{End, Mood, Standing};
pub(crate) use self::{
    standing::{Parent, namespace_of_environment},
    writes::Writes,
};
