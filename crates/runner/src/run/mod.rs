//! Carries out the steps of a run.

pub mod apply;
pub mod flow;
pub mod judging;
pub mod leftovers;
pub mod planning;
pub mod publishing;
pub mod remarks;
pub mod renewal;
pub mod rescue;
pub mod review;
pub mod second_plan;
pub mod upstream;
