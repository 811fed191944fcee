//! Carries out the tasks that a Release's journal gives its runner.
//!
//! All that touches the world is behind [`World`], so the same code runs in a Pod, behind `terrace diff`, and in the
//! simulator with faults between any two calls. Each task can be done again from its start, by any runner.
//! [`serve`] is the place to start reading.

mod applying;
mod desk;
pub mod difference;
mod draft;
mod drift;
mod handing_back;
mod health;
pub mod helm_record;
mod hook_jobs;
mod hooks;
pub mod inventory;
mod marks;
pub mod pin;
pub mod pin_store;
mod preparing;
pub mod preview;
mod pruning;
mod shaping;
mod takeover;
mod tasks;
mod trial;
pub mod values;
mod worker;
mod world;

pub use tasks::serve;
pub use world::*;
