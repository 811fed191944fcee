//! The Environment kind.

mod entries;
mod lifetime;
mod namespaces;
mod teardown;
