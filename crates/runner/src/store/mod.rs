//! Keeps in the cluster what later runs need: the record, and the Stack's own Secrets.

pub mod archive;
pub(crate) mod baseline;
pub(crate) mod debug_log;
pub(crate) mod key;
pub mod ledger;
mod output_secrecy;
pub mod outputs;
pub mod parcel;
pub(crate) mod places;
pub mod plan;
pub(crate) mod planned_outputs;
pub mod rescued;
pub(crate) mod saved;
pub(crate) mod teardown;
