//! Turns a Stack's spec into a working directory: its sources, variables, credentials and backend.

mod archive;
pub mod backend;
pub(crate) mod credentials;
pub(crate) mod flux;
pub(crate) mod followed;
pub(crate) mod git;
mod init;
pub mod kube_backend;
mod lfs;
mod loaded;
mod module_files;
mod named_file;
pub(crate) mod no_proxy;
pub(crate) mod partial;
mod prepare;
pub(crate) mod provider_cache;
mod reach;
pub(crate) mod secret_sources;
pub(crate) mod sources;
pub(crate) mod survey;
pub(crate) mod terragrunt;
pub mod variables;
pub(crate) mod workspace;
