//! Decides how a Terragrunt unit is run. The runner calls Terragrunt, and these functions judge what it has said.
//!
//! Terragrunt only prepares a folder for the engine. The runner then plans and applies there as for any module, so
//! whatever a unit wants done around those commands is either carried over or refused by name.

pub mod arguments;
pub mod choice;
pub mod complaint;
pub mod dependencies;
mod evaluate;
pub mod reads;
pub mod repository;
pub mod unit;
pub mod upstream;
