//! Terrace on a real cluster, under the real Metacontroller, with the shipped manifests. `tests/run e2e` runs these.

#![allow(clippy::unwrap_used, clippy::panic, clippy::needless_pass_by_value)]

mod admission;
mod approval;
#[path = "../commands/awkward.rs"]
mod awkward;
mod backends;
mod bare_kinds;
mod basics;
mod charts;
mod cli_change;
mod cli_inspect;
mod cloud;
mod console;
mod costs;
mod debug_log;
mod deletion;
mod dependencies;
mod disruptive;
mod drift;
mod encryption;
mod environments;
mod failed_applies;
mod failures;
mod guides;
mod habits;
mod hooks;
mod importing;
mod inputs;
mod interruptions;
mod kube_variables;
mod leaks;
mod lfs;
mod memory;
mod monorepo;
mod networks;
mod no_contact;
mod notify;
mod outputs;
mod plain_values;
mod previews;
mod private_sources;
mod reapplying;
mod releases;
mod repositories;
mod review;
mod state_moves;
mod support;
mod terragrunt;
