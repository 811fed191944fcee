//! Defines a Stack, which is an OpenTofu or Terraform root module.

mod history;
mod inputs;
mod policy;
pub(crate) mod receipt;
pub mod record;
mod request;
mod runner;
mod spec;
mod status;

pub use history::*;
pub use inputs::*;
pub use policy::*;
pub use request::*;
pub use runner::*;
pub use spec::*;
pub use status::*;
