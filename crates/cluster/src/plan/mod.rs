//! Reviews a Stack's latest plan, and approves it.
//!
//! An approval names the plan that was reviewed, so it never covers one that has replaced it meanwhile.

mod approval;
mod review;

pub use self::{
    approval::{Approval, Outlook, approve},
    review::Review,
};
