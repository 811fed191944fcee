//! Keeps the last plan in a Secret: its text for people, and digests of its values for the next run.

pub(crate) const ROLE: &str = "plan";

pub const TEXT_KEY: &str = "plan.txt";

pub const ID_ANNOTATION: &str = "terrace.dev/plan";

/// How the text of a plan that is not whole begins.
pub(crate) const CUT_SHORT: &str = "This plan was cut short";

/// The most of a plan's text that is kept. With its notices, a text that was cut short is longer than this, and no
/// other is.
pub const TEXT_BYTES: usize = 600 * 1024;
