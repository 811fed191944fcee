//! Defines a Stack, which is an OpenTofu or Terraform root module.

mod inputs;
mod policy;
pub(crate) mod receipt;
pub mod record;
mod runner;
mod spec;
mod status;

pub use inputs::*;
pub use policy::*;
pub use runner::*;
pub use spec::*;
pub use status::*;
