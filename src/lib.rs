//! Terrace runs OpenTofu and Terraform from Kubernetes, as a stateless server that Metacontroller calls.
//!
//! The library's interface is [`hook::answer`], a pure function from a request to its response, with the
//! [`settings`] that it takes. The hidden modules are public only for the binary and the project's tests.

#![warn(unreachable_pub)]

#[doc(hidden)]
pub mod cli;
mod console;
mod explanation;
mod redaction;
mod server;

#[doc(hidden)]
pub use terrace_core::{api, api::names, health, plan, version};
pub use terrace_core::{api::settings, hook};

#[doc(hidden)]
pub mod stack {
    pub use terrace_core::stack::run::{judge, memory, precedence};

    pub mod claim {
        pub use terrace_core::stack::run::{apply::*, claim::*};
    }
}
