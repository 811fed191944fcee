//! The real binary: `terrace serve` over loopback, and `terrace sync`.
#![allow(clippy::unwrap_used, clippy::panic)]

mod capture;
mod limits;
mod platforms;
mod refusals;
mod routes;
mod stop;
mod support;
mod sync_command;
mod tls;
mod token;
