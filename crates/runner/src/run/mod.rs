//! Drives a run's machine, with the real engine and the real cluster.
//!
//! The order of the steps, and every decision between them, is in [`terrace_core::stack::run`]. Here each step is only
//! carried out.

mod applying;
mod cancellation;
pub(crate) mod checks;
mod commanding;
mod driver;
mod leftovers;
pub(crate) mod planning;
mod publishing;
mod rescue;
pub(crate) mod review;
mod upstream;

pub(crate) use driver::drive;
