//! Reviews a Stack's latest plan, and approves it.
//!
//! An approval names the plan that was reviewed, so it never covers one that has replaced it meanwhile.

mod approval;
mod review;

pub(crate) use self::approval::withdraw;
pub use self::{
    approval::{Approval, Outlook, approve, approve_ahead},
    review::Review,
};
