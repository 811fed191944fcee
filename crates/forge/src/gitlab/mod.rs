//! Does what only GitLab does its own way.

pub(crate) mod merge_requests;
pub(crate) mod reviews;
pub(crate) mod statuses;
