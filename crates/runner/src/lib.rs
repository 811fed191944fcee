//! Carries out one run of a Stack, the plan of a Proposal, or the tasks of a Release, in the Pod of the Job that Terrace
//! has started for it. A Repository's watcher is here too.
//!
//! Imports point downwards through `proposal`, `run`, `release` and `watcher`, `inputs`, `store`, `engine` and `pod`. The parts that read backends, states
//! and modules are public, so that the command line treats those exactly as a run does.

#![warn(unreachable_pub)]

pub mod engine;
pub mod inputs;
pub mod pod;
pub mod proposal;
pub mod release;
mod run;
pub mod store;
pub mod watcher;

use std::{cell::RefCell, fs, path::Path, process::ExitCode};

use anyhow::Context;
use serde_json::json;
use terrace_core::stack::run::Exit;

use self::pod::{
    Assignment, Run, TERMINATION_LOG, Termination, cluster::Cluster, contact, leave_last_words, secrets::Secrets,
    stop::Stop,
};

/// Carries out the run that a Job was told to.
pub async fn run(assignment: Assignment) -> ExitCode {
    let run = match connect(assignment).await {
        Ok(run) => run,
        Err(error) => return pod::give_up(&error),
    };
    let exit = Box::pin(run::drive(&run)).await;
    match &exit {
        Exit::NothingToDo => run.secrets.log("Nothing is left for this Job to do."),
        Exit::Unrecorded(cause) => leave_last_words(cause),
        // A failed Pod's message would be taken for the cause of its death, and its Job already shows that it failed.
        Exit::Recorded(outcome) if outcome.is_failure() => {}
        Exit::Recorded(outcome) => {
            let _ = fs::write(TERMINATION_LOG, json!(Termination { outcome: *outcome }).to_string());
        }
    }
    if exit.is_success() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

pub(crate) async fn connect(assignment: Assignment) -> anyhow::Result<Run> {
    let stop = Stop::listen()?;
    let cluster = Cluster::connect(&assignment.namespace, &assignment.stack)?;
    tokio::select! {
        established = contact::establish(&cluster) => established?,
        () = stop.requested() => anyhow::bail!(stop.cause().unwrap_or_default()),
    }
    Ok(Run {
        assignment,
        cluster,
        secrets: Secrets::default(),
        stop,
        artifacts: RefCell::default(),
        indexes: RefCell::default(),
    })
}

/// Prepares the volume in `folder`, which the runner's container has at `/terrace`.
pub fn install(folder: &Path) -> anyhow::Result<()> {
    for name in ["bin", "home", "work", "private"] {
        fs::create_dir_all(folder.join(name)).with_context(|| format!("cannot write to {}", folder.display()))?;
    }
    fs::copy(std::env::current_exe()?, folder.join("bin/terrace")).context("cannot copy the binary")?;
    let (user, group) = (rustix::process::getuid().as_raw(), rustix::process::getgid().as_raw());
    let passwd = format!("terrace:x:{user}:{group}::/terrace/home:/bin/sh\nroot:x:0:0::/root:/bin/sh\n");
    Ok(fs::write(folder.join("passwd"), passwd)?)
}
