//! Everything around the hook, for any kind of parent.

pub mod admission;
mod api;
pub mod apply;
mod cache;
mod children;
pub mod collector;
pub mod deployments;
mod faults;
pub mod jobs;
mod kind;
mod kubernetes;
pub mod metacontroller;
pub mod namespaces;
pub mod overlay;
pub mod pods;
pub mod shards;
mod simulation;
mod wire;
mod world;

pub use self::{
    api::{Api, NAMESPACE, Object, items, push, text},
    cache::Caches,
    kind::Kind,
    simulation::{Script, Simulation},
    world::{Weather, World},
};
