//! Talks to GitHub, GitLab and Gitea or Forgejo for a Repository's watcher.
//!
//! [`Client`] implements the core's `Forge`, and [`webhook`] takes the calls that a forge makes. Every URL is built
//! from the API's address and none is taken from an answer, so a credential goes nowhere else.

#![warn(unreachable_pub)]

mod access;
mod api;
mod app;
mod client;
mod gitea;
mod github;
mod gitlab;
mod http;
mod pages;
mod rate_limit;
mod records;
pub mod webhook;

pub use self::{access::Access, client::Client};
