//! Each kind of parent through whole stories, under a Metacontroller that is stale only where one says so.

#![allow(clippy::unwrap_used, clippy::panic)]

mod environment;
mod fixtures;
mod proposal;
mod release;
mod repository;
mod shards;
mod stack;
mod world;
