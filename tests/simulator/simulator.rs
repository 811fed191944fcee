//! Runs Terrace's real decisions, and the machine that orders a run's steps, against a model of everything else,
//! on a virtual clock.
//!
//! `SCHEDULES=n` sets how many seeds are tried, and `FIRST=n` where they begin. `SEED=n` replays one, and prints
//! all that happened in it.

#![allow(clippy::unwrap_used, clippy::panic)]

mod chart;
mod environment;
mod model;
mod release;
mod repository;
mod search;
mod stack;
mod subject;

/// A long search spends a fifth of its time in the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
