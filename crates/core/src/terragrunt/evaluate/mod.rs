//! Evaluates expressions in a unit's files as Terragrunt would, without running anything.
//!
//! Only what is asked for is evaluated, so a local that needs a command or the environment harms only what uses it.
//! The files may be a stranger's, so their size, the depth of an evaluation and its work are all bounded.

mod expression;
mod file;
mod functions;
mod names;
mod places;
mod scope;
mod value;

pub use self::file::Tree;
pub(super) use self::{
    file::{Block, Shelf},
    places::{folder_of, join},
    scope::{Evaluation, Merge},
    value::{Fault, Outcome, Value},
};
