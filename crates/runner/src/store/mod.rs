//! What a run keeps in the cluster for later runs: the record, and the Stack's own Secrets.

pub mod baseline;
pub mod debug_log;
pub mod key;
pub mod ledger;
pub mod output_secrecy;
pub mod outputs;
pub mod plan;
pub mod planned_outputs;
pub mod rescued;
pub mod saved;
pub mod teardown;
