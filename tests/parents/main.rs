//! Stacks, Releases and Environments through whole stories, under a Metacontroller that is stale only where one says so.

#![allow(clippy::unwrap_used, clippy::panic)]

mod environment;
mod fixtures;
mod release;
mod stack;
mod world;
