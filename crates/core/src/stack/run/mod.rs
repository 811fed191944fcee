//! Defines one run of a Stack: the order of its steps, and the decisions between them.
//!
//! The order is a [`Machine`] that does no I/O. It names a [`Step`], a driver carries that out and says what happened,
//! and the machine names the next. The runner drives it with a real engine and cluster, and the simulator with faults.
//!
//! `steps` has the order, with one file for each stretch of a run. `claim`, `judge`, `apply` and the other modules here
//! hold the rules that those steps apply to the record.

pub mod apply;
mod cause;
pub mod claim;
mod doubt;
mod ending;
mod facts;
pub mod foresight;
pub mod history;
pub mod interventions;
pub mod judge;
mod machine;
pub mod memory;
pub mod places;
mod planned;
pub mod precedence;
mod progress;
mod remarks;
mod steps;
mod volumes;
mod workspace;

pub use self::{
    ending::{Attempt, Ending, Exit},
    facts::{
        ApplyCall, ApplyReport, Archive, Assignment, CommandCall, FailedApply, LiveStack, OutdatedPlan, PlanCall,
        Published, Push, RecordVersion, StateContents, StoredRecord,
    },
    machine::{Machine, Patience, PlanFile, Step, Then},
    planned::{Naming, Planned, Shown},
    remarks::Warnings,
    workspace::{ModuleFiles, Workspace},
};
