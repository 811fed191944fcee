//! A test's one Proposal, which is called `next`.

use super::{Parent, Space};

pub struct Proposal<'a>(pub &'a Space);

impl Parent for Proposal<'_> {
    const RESOURCE: &'static str = "proposals";

    fn name(&self) -> &'static str {
        "next"
    }

    fn namespace(&self) -> Option<&str> {
        Some(&self.0.name)
    }
}
