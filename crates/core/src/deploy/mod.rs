//! Carries out the tasks that a Release's journal gives its runner.
//!
//! All that touches the world is behind [`World`], so the same code runs in a Pod, behind `terrace diff`, and in the
//! simulator with faults between any two calls. Each task can be done again from its start, by any runner.
//! [`serve`] is the place to start reading. These words recur:
//!
//! - A *site* is one Release and the world around it. A *worker* is a site together with the *order*, which is the
//!   journal's task, and the *desk*, which is the report as long as this runner holds it.
//! - A *pin* is a rendered revision. It is a *draft* until it is stored, and a *brief* is what a draft is made from.
//! - A *trial* is a dry run of a *candidate*, which is a pin with the circumstances of its rollout.
//! - A *setback* is an object that could not be written, and a *halt* is a task that ends undone.

mod adopted;
mod applying;
mod changes;
mod comparing;
mod crds;
mod desk;
pub mod difference;
mod draft;
mod drift;
mod following;
mod handing_back;
mod health;
pub mod helm_record;
mod hook_jobs;
mod hooks;
pub mod inventory;
mod marks;
mod overlays;
pub mod pin;
pub mod pin_store;
mod plain_jobs;
mod preparing;
pub mod preview;
pub mod proposing;
mod pruning;
mod secrets;
mod setback;
mod shaping;
mod takeover;
mod tasks;
mod trial;
pub mod values;
pub mod words;
mod worker;
mod world;

pub use tasks::serve;
pub use world::*;
