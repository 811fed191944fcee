//! Reviews a Stack's latest plan, and approves it.
//!
//! An approval names the plan that was reviewed, so it never covers one that has replaced it meanwhile.

mod approval;
mod cautions;
pub mod outline;
mod provenance;
mod review;
mod rows;
mod sheet;

pub(crate) use self::{approval::withdraw, provenance::Forge};
pub use self::{
    approval::{Approval, Outlook, approve, approve_ahead, approve_shown},
    cautions::Caution,
    provenance::{Provenance, PullRequest},
    review::Review,
    rows::Row,
    sheet::{Body, Sheet, Stage},
};
