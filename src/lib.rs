//! Terrace runs OpenTofu and Terraform from Kubernetes, as a stateless Metacontroller hook.
//!
//! The library's interface is [`hook::answer`], a pure function from a request to its response, with the
//! [`settings`] that it takes. The hidden modules are public only for the binary and the project's tests.

#[doc(hidden)]
pub mod api;
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod health;
pub mod hook;
#[doc(hidden)]
pub mod names;
#[doc(hidden)]
pub mod plan;
pub mod settings;
#[doc(hidden)]
pub mod stack;
#[doc(hidden)]
pub mod version;

mod builtin;
mod child;
mod conditions;
mod draft;
mod environment;
mod hook_jobs;
mod indexed;
mod jobs;
mod json;
mod kinds;
mod lint;
mod manifest;
mod merge;
mod observed;
mod pods;
mod quantity;
mod related;
mod release;
mod runner;
mod server;
mod text;
mod upstream;
