//! Defines the only error of a Release's decision, which is that the journal cannot be trusted.

use crate::text::json::FieldError;

/// Why the journal cannot be trusted. Everything is then kept as it is.
#[derive(Clone, Debug)]
pub struct Damage(pub String);

impl From<FieldError> for Damage {
    fn from(error: FieldError) -> Self {
        Self(error.to_string())
    }
}
