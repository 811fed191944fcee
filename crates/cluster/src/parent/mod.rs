//! Reads a parent: a Stack, a Release or an Environment.
//!
//! Everything here is read from the object's fields. A field that an older server does not write reads as its default.

mod standing;
mod sync_doubt;
mod writes;

pub use self::standing::{End, Mood, Standing};
pub(crate) use self::{
    standing::{Parent, namespace_of_environment},
    sync_doubt::SyncDoubt,
    writes::Writes,
};
