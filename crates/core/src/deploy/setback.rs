//! Tells a write that may work a little later from one that will not.

use super::world::{Api, ApiError, Site};
use crate::api::release::tasks::Address;

/// Why an object has not been written.
pub(super) enum Setback {
    /// It may work a little later.
    Passing(String),
    Lasting(String),
}

impl Setback {
    pub(super) fn into_cause(self) -> String {
        let (Self::Passing(cause) | Self::Lasting(cause)) = self;
        cause
    }
}

impl From<String> for Setback {
    fn from(message: String) -> Self {
        Self::Lasting(message)
    }
}

impl<W: Api> Site<'_, W> {
    pub(super) fn setback(&self, address: &Address, error: &ApiError) -> Setback {
        let message = self.about(address, error);
        if error.may_pass() { Setback::Passing(message) } else { Setback::Lasting(message) }
    }
}
