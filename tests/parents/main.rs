//! Releases through whole stories, under a Metacontroller that is never stale. The simulator has the stale one.

#![allow(clippy::unwrap_used, clippy::panic)]

mod release;
mod world;
