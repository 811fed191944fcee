//! One run of a Stack, inside its Job: fetch, plan, judge, and apply that very plan.

mod apply;
mod archive;
mod backend;
mod baseline;
mod cloud;
mod cluster;
mod contact;
mod credentials;
mod debug_log;
mod diagnostics;
mod encryption;
mod engine;
mod failed_creates;
mod flow;
mod flux;
mod judging;
mod kube_backend;
mod ledger;
mod leftovers;
mod lfs;
mod lock_file;
mod module;
mod module_files;
mod no_proxy;
mod objects;
mod output_secrecy;
mod outputs;
mod planned_outputs;
mod planning;
mod prepare;
mod process;
mod publishing;
mod reach;
mod remarks;
mod renewal;
mod rescue;
mod review;
mod saved;
mod second_plan;
mod secret_sources;
mod secrets;
mod sources;
mod state;
mod stop;
mod teardown;
mod tree;
mod upstream;
mod variables;
mod volumes;
mod workspace;

use std::{fs, path::Path, process::ExitCode};

use anyhow::Context;

use self::{cluster::Cluster, ledger::Ledger, secrets::Secrets, stop::Stop};
use crate::{
    api::stack::record::{Order, Outcome},
    text,
};

/// What the command line reads and writes as a run does.
pub mod shared {
    pub use super::{
        backend::{KUBERNETES, STATE_KEY, lease_name, state_secret},
        cluster::{data_of, is_race},
        diagnostics::Lock,
        encryption::Envelope,
        engine::program,
        kube_backend::ELSEWHERE,
        ledger::death,
        module::{Module, configuration_files, read_as_json},
        outputs::read_index,
        rescue::{FORMAT, PART_BYTES, PART_KEY},
        review::{CUT_SHORT, ID_ANNOTATION, TEXT_KEY},
        tree::{gunzip, gzip, write},
        variables::{convert, expectation},
    };
}

/// Holds what must not lie among the sources: credentials, the plan file, downloads.
const PRIVATE_DIR: &str = "/terrace/private";
const MESSAGE_BYTES: usize = 3000;
/// Begins the last line of a run's log, from which `terrace history` reads its outcome.
pub(crate) const RESULT_PREFIX: &str = "Result: ";

/// What the Job tells its Pod.
#[derive(clap::Args)]
pub struct Assignment {
    #[arg(long, env = "TERRACE_NAMESPACE")]
    namespace: String,
    #[arg(long, env = "TERRACE_STACK")]
    stack: String,
    #[arg(long, env = "TERRACE_STACK_UID")]
    stack_uid: String,
    #[arg(long, env = "TERRACE_RUN")]
    number: u64,
    #[arg(long, env = "TERRACE_ORDER", value_parser = |text: &str| serde_json::from_str::<Order>(text))]
    order: Order,
    #[arg(long, env = "TERRACE_POD")]
    pod: String,
    #[arg(long, env = "TERRACE_POD_UID")]
    pod_uid: String,
}

/// What every part of a run works with.
struct Run {
    assignment: Assignment,
    cluster: Cluster,
    secrets: Secrets,
    stop: Stop,
    artifacts: flux::Artifacts,
}

/// How a run ends, well or badly.
#[derive(Debug)]
struct Ending {
    outcome: Outcome,
    message: String,
}

type Attempt<T> = Result<T, Ending>;

impl Ending {
    fn new(outcome: Outcome, message: impl Into<String>) -> Self {
        Self { outcome, message: message.into() }
    }

    fn failed(message: impl Into<String>) -> Self {
        Self::new(Outcome::Failed, message)
    }

    fn invalid(message: impl Into<String>) -> Self {
        Self::new(Outcome::Invalid, message)
    }

    fn within(self, place: &str) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }
}

impl From<anyhow::Error> for Ending {
    fn from(error: anyhow::Error) -> Self {
        Self::failed(format!("{error:#}"))
    }
}

impl From<std::io::Error> for Ending {
    fn from(error: std::io::Error) -> Self {
        Self::failed(error.to_string())
    }
}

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
    let run = Run { assignment, cluster, secrets: Secrets::default(), stop, artifacts: flux::Artifacts::default() };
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
