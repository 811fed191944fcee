//! Holds what every part of a run works with: its assignment, the cluster, the known secrets, and the signal to stop.

pub mod cluster;
pub(crate) mod contact;
pub(crate) mod copies;
pub(crate) mod hcl_blocks;
pub mod ownership;
pub(crate) mod process;
pub(crate) mod secrets;
pub(crate) mod shell;
pub(crate) mod stop;
pub(crate) mod transcript;
pub mod tree;

use std::{cell::RefCell, collections::BTreeMap, fs, process::ExitCode};

use terrace_core::{
    api::{
        names,
        stack::{
            FluxSource,
            record::{self, Order},
        },
    },
    inputs::{flux::Artifact, indexes::Indexes},
    stack::run,
    text,
};

use self::{cluster::Cluster, secrets::Secrets, stop::Stop};

/// Holds what must not lie among the sources: credentials, the plan file, downloads.
pub(crate) const PRIVATE_DIR: &str = "/terrace/private";

pub(crate) const MESSAGE_BYTES: usize = 3000;

/// What the Job tells its Pod.
#[derive(clap::Args)]
pub struct Assignment {
    #[arg(long, env = "TERRACE_NAMESPACE")]
    pub namespace: String,
    #[arg(long, env = "TERRACE_STACK")]
    pub stack: String,
    #[arg(long, env = "TERRACE_STACK_UID")]
    pub stack_uid: String,
    #[arg(long, env = "TERRACE_RUN")]
    pub number: u64,
    #[arg(long, env = "TERRACE_ORDER", value_parser = |text: &str| serde_json::from_str::<Order>(text))]
    pub order: Order,
    #[arg(long, env = "TERRACE_POD")]
    pub pod: String,
    #[arg(long, env = "TERRACE_POD_UID")]
    pub pod_uid: String,
}

/// What every part of a run works with.
pub(crate) struct Run {
    pub assignment: Assignment,
    pub cluster: Cluster,
    pub secrets: Secrets,
    pub stop: Stop,
    /// Each Flux source is read once, so that a run records the very artifacts that it fetches.
    pub artifacts: RefCell<BTreeMap<FluxSource, Artifact>>,
    /// So is each Repository's index.
    pub indexes: RefCell<Indexes>,
}

/// Begins the last line of a run's log.
pub(crate) const RESULT_PREFIX: &str = "Result: ";

/// The termination message of a run that did not fail, as JSON. It keeps the outcome for as long as the Pod exists.
#[derive(serde::Deserialize, serde::Serialize)]
pub struct Termination {
    pub outcome: record::Outcome,
}

impl Assignment {
    pub(crate) fn job(&self) -> String {
        format!("{}{}", names::child_prefix("Stack", &self.stack, &self.stack_uid), self.number)
    }

    pub(crate) fn for_machine(&self) -> run::Assignment {
        let entry = record::Run {
            number: self.number,
            job: self.job(),
            stack_uid: self.stack_uid.clone(),
            order: self.order.clone(),
            pod: self.pod.clone(),
            pod_uid: self.pod_uid.clone(),
            host: host_name(),
            ..record::Run::default()
        };
        run::Assignment { stack: self.stack.clone(), namespace: self.namespace.clone(), run: entry }
    }
}

/// For a variable with which a Stack's `runner.env` changes what the runner does.
pub(crate) fn is_switched_on(variable: &str) -> bool {
    !["", "0", "false"].contains(&std::env::var(variable).unwrap_or_default().to_lowercase().trim())
}

/// The engines name the holder of a lock by this.
pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// The kubelet copies this file into the Pod's status.
pub(crate) const TERMINATION_LOG: &str = "/dev/termination-log";

/// With no record to write to, the Pod's status is the only way to its parent's.
pub(crate) fn leave_last_words(cause: &str) {
    let message = text::printable(cause);
    eprintln!("{message}");
    let _ = fs::write(TERMINATION_LOG, message);
}

/// Ends a runner that has had no way to report.
pub(crate) fn give_up(error: &anyhow::Error) -> ExitCode {
    leave_last_words(&format!("{error:#}"));
    error
        .downcast_ref::<contact::Failure>()
        .map_or(ExitCode::FAILURE, |failure| ExitCode::from(failure.kind.exit_code()))
}
