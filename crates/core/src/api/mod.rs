//! Defines the kinds' types, from which the CRDs are generated, and the formats that are stored beside them.

pub mod common;
pub mod crd;
pub mod decision;
pub mod duration;
pub mod environment;
pub mod health;
pub mod names;
pub mod proposal;
pub mod reason;
pub mod release;
pub mod repository;
pub mod settings;
pub mod signature;
pub mod stack;
pub(crate) mod triggers;
pub mod verbatim;
pub mod window;

pub const API_VERSION: &str = "terrace.dev/v1alpha1";
