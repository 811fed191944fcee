//! Tests the clients against a real Gitea, and against small models of GitHub and GitLab whose every exchange is
//! checked against the published descriptions.
#![expect(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail as the test does")]

mod access;
mod address;
mod apps;
mod descriptions;
mod fakes;
mod faults;
mod gitea;
mod github;
mod gitlab;
mod modelled;
mod support;
mod webhook;
