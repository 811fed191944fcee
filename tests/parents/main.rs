//! Releases and Environments through whole stories, under a Metacontroller that is never stale.

#![allow(clippy::unwrap_used, clippy::panic)]

mod environment;
mod release;
mod world;
