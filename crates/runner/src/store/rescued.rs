//! Keeps a copy of a state that the backend has not taken, in Secrets.

pub const PART_KEY: &str = "part";

/// The annotation with the format's version.
pub const FORMAT: (&str, &str) = ("terrace.dev/format", "1");

pub const PART_BYTES: usize = 900 * 1024;
