//! One run of a Stack, inside its Job: fetch, plan, judge, and apply that very plan.

pub mod engine;
pub mod inputs;
pub mod pod;
pub mod run;
pub mod store;

use std::{cell::RefCell, fs, path::Path, process::ExitCode};

use anyhow::Context;
use terrace_core::{api::stack::record::Outcome, text};

use self::{
    pod::{Assignment, MESSAGE_BYTES, Run, cluster::Cluster, contact, ending::Ending, secrets::Secrets, stop::Stop},
    run::flow,
    store::{debug_log, ledger::Ledger},
};

/// Begins the last line of a run's log, from which `terrace history` reads its outcome.
pub const RESULT_PREFIX: &str = "Result: ";

pub async fn run(assignment: Assignment) -> ExitCode {
    match claim_and_run(assignment).await {
        Ok(Some(outcome)) if outcome.is_failure() => ExitCode::FAILURE,
        Ok(_) => ExitCode::SUCCESS,
        Err(error) => {
            // With no record to write to, the Pod's status is the only way to the Stack's.
            let message = text::printable(&format!("{error:#}"));
            eprintln!("{message}");
            let _ = fs::write("/dev/termination-log", message);
            match error.downcast_ref::<contact::Failure>() {
                Some(failure) => ExitCode::from(failure.kind.exit_code()),
                None => ExitCode::FAILURE,
            }
        }
    }
}

async fn claim_and_run(assignment: Assignment) -> anyhow::Result<Option<Outcome>> {
    let stop = Stop::listen()?;
    let cluster = Cluster::connect(&assignment.namespace, &assignment.stack)?;
    tokio::select! {
        established = contact::establish(&cluster) => established?,
        () = stop.requested() => anyhow::bail!(stop.cause().unwrap_or_default()),
    }
    let run = Run { assignment, cluster, secrets: Secrets::default(), stop, artifacts: RefCell::default() };
    let Some(mut ledger) = Ledger::claim(&run).await? else {
        run.secrets.log("Nothing is left for this Job to do.");
        return Ok(None);
    };
    let Ending { outcome, message } =
        Box::pin(flow::carry_out(&run, &mut ledger)).await.unwrap_or_else(|ending| ending);
    // A rescue's message is a command to paste, which a chance match must not garble. What it quotes is scrubbed.
    let message = if outcome == Outcome::Rescued { message } else { run.secrets.scrub(&message) };
    let message = text::shorten(&message, MESSAGE_BYTES);
    debug_log::keep(&run, outcome).await;
    println!("{RESULT_PREFIX}{outcome}. {message}");
    ledger.end(outcome, &message).await?;
    Ok(Some(outcome))
}

/// Prepares the volume that the runner's container shares with this one.
pub fn install(folder: &Path) -> anyhow::Result<()> {
    for name in ["bin", "home", "work", "private"] {
        fs::create_dir_all(folder.join(name)).with_context(|| format!("cannot write to {}", folder.display()))?;
    }
    fs::copy(std::env::current_exe()?, folder.join("bin/terrace")).context("cannot copy the binary")?;
    let (user, group) = (rustix::process::getuid().as_raw(), rustix::process::getgid().as_raw());
    let home = folder.join("home");
    let passwd = format!("terrace:x:{user}:{group}::{}:/bin/sh\nroot:x:0:0::/root:/bin/sh\n", home.display());
    Ok(fs::write(folder.join("passwd"), passwd)?)
}
