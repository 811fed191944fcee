//! Turns a Stack's spec into a working directory: its sources, variables, credentials and backend.

mod archive;
pub mod backend;
mod credentials;
pub(crate) mod flux;
pub mod kube_backend;
mod lfs;
mod module_files;
mod named_file;
mod no_proxy;
mod prepare;
mod reach;
mod secret_sources;
mod sources;
pub mod variables;
pub(crate) mod workspace;
