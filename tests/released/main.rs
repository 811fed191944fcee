//! Holds today's Terrace to what the release 40f5b33 offered and stored. README.md describes the samples.

#![allow(clippy::unwrap_used, clippy::panic)]

mod answers;
mod api_server;
mod commands;
mod compare;
mod crds;
mod flags;
// As a sample, it cannot follow later rules of style.
#[rustfmt::skip]
#[allow(warnings, clippy::all, clippy::pedantic)]
#[path = "40f5b33/library.rs"]
mod library;
mod routes;
mod samples;
mod stored;
#[allow(dead_code, unused_imports, reason = "the server's tests use the rest")]
#[path = "../server/support/mod.rs"]
mod support;
