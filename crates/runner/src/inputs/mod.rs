//! Turns a Stack's spec into a working directory: its sources, variables, credentials and backend.

pub mod archive;
pub mod backend;
pub mod credentials;
pub mod flux;
pub mod kube_backend;
pub mod lfs;
pub mod module_files;
pub mod named_file;
pub mod no_proxy;
pub mod prepare;
pub mod reach;
pub mod secret_sources;
pub mod sources;
pub mod variables;
pub mod workspace;
