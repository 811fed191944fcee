//! Reads and writes the annotation `terrace.dev/rollback`, with which a person sends a Release back to a revision.
//!
//! It names the Release's life and its last revision. The rollback is itself a new revision, so the annotation is void
//! from then on, wherever it is kept or restored.

use std::fmt;

use crate::api::names;

const NO_HOOKS: &str = " without hooks";

#[derive(Debug, PartialEq, Eq)]
pub struct RollbackRequest {
    pub to: u64,
    pub skips_hooks: bool,
    from: u64,
    life: String,
}

impl RollbackRequest {
    pub fn new(release_uid: &str, last_revision: u64, to: u64, skips_hooks: bool) -> Self {
        Self { to, skips_hooks, from: last_revision, life: names::life(release_uid) }
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (to, rest) = text.trim_end_matches(NO_HOOKS).split_once(" from ")?;
        let (from, life) = rest.split_once('@')?;
        Some(Self {
            to: to.parse().ok()?,
            skips_hooks: text.ends_with(NO_HOOKS),
            from: from.parse().ok()?,
            life: life.into(),
        })
    }

    pub(crate) fn is_for(&self, release_uid: &str, last_revision: u64) -> bool {
        self.from == last_revision && self.life == names::life(release_uid)
    }
}

impl fmt::Display for RollbackRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} from {}@{}{}", self.to, self.from, self.life, if self.skips_hooks { NO_HOOKS } else { "" })
    }
}
