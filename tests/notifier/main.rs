//! The notifier without a cluster: its notices, routes, formats and ledger, its HTTP client, and a simulation of it all.
//!
//! `UPDATE=1` renews `notices.txt` and `bodies.json`. Read the diff before you commit it.

#![allow(clippy::unwrap_used, clippy::panic)]

mod config;
mod formats;
mod golden;
#[path = "../e2e/support/https.rs"]
#[allow(dead_code, reason = "the end-to-end tests use the rest")]
mod https;
mod ledger;
mod notices;
mod objects;
#[allow(dead_code, reason = "the end-to-end tests use the rest")]
mod repositories;
mod services;
mod simulation;
mod webhooks;
