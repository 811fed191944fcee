//! Defines and runs the commands that need a cluster.
//!
//! `terrace_cluster` does the work. These files have the flags, the questions, the words and the colours.

mod adopt;
mod apply;
mod approve;
mod destroy;
mod diff;
mod doctor;
mod eject;
mod exec;
mod flags;
mod history;
mod logs;
mod memory;
mod outputs;
mod plan;
mod plan_text;
mod propose;
mod pull_requests;
mod refusals;
mod replan;
mod review;
mod rollback;
mod screen;
mod state;
mod status;
mod switches;
mod takeover;
mod terminal;
mod unlock;
mod watch;

use std::time::Duration;

use anyhow::anyhow;
use clap::Subcommand;
use terrace_cluster::{Cluster, Target};

pub(super) use self::{flags::ConnectionArgs, refusals::explain};
use super::output::Exit;

#[derive(Subcommand)]
pub(super) enum Command {
    /// Show Environments, Repositories, Stacks, Releases and workloads as a tree, with what each waits for.
    Status(status::Arguments),
    /// Follow a Stack, a Release, an Environment or a Repository until it is Ready or needs a person.
    Watch(watch::Arguments),
    /// Print the log of a Stack's or a Release's Job, or of a Repository's watcher.
    Logs(logs::Arguments),
    /// List a Release's revisions, or a Stack's runs.
    History(history::Arguments),
    /// Check the cluster and the installation, and say how to fix what is wrong.
    Doctor(doctor::Arguments),
    /// Show a Stack's latest plan, an earlier one, or what it would do with other sources.
    Plan(plan::Arguments),
    /// Show a Stack's plan, ask, and approve exactly that plan.
    Approve(approve::Arguments),
    /// Ask a Stack for one plan with options, such as --replace, and see it through.
    Replan(replan::Arguments),
    /// Stop a Stack's run gracefully, or withdraw its replan.
    Cancel {
        /// The Stack.
        #[arg(value_name = "NAME", value_parser = flags::stack)]
        target: Target,
    },
    /// Run one of the engine's own commands, such as `state mv` or `import`, as a run of a Stack.
    Exec(exec::Arguments),
    /// Make or update a Stack from a local module, and follow its run.
    Apply(apply::Arguments),
    /// Destroy a Stack's infrastructure, and delete the Stack.
    Destroy(destroy::Arguments),
    /// Show the fields that a Release's manifest would change, and the Jobs that would run.
    Diff(diff::Arguments),
    /// Send a Release that has a runner back to an earlier revision.
    Rollback(rollback::Arguments),
    /// Hand a Helm release, or the live objects that a Release names, over to a Release, with no restart and no Job.
    Adopt(adopt::Arguments),
    /// Hand a Release's chart back to Helm, with no restart and no Job.
    Eject(eject::Arguments),
    /// Carry on from a backup that was restored, or from what an earlier Release of the same name has left.
    Confirm(memory::Confirm),
    /// Forget what a deleted Release or Stack has left, so that the next one of its name starts afresh.
    Forget(memory::Forget),
    /// Print a Stack's outputs.
    Outputs(outputs::Arguments),
    /// Show who holds the lock on a Stack's state, ask, and release it.
    Unlock(unlock::Arguments),
    /// Read or replace a Stack's state.
    #[command(subcommand)]
    State(state::Command),
    /// Try again now. This approves nothing.
    Retry(switches::Retry),
    /// Let a Stack or a Release start changes outside its windows, for a while.
    OpenWindow {
        /// KIND/NAME. A bare name is a Stack's.
        target: Target,
        /// For how long, up to 24h. 0s closes it again.
        #[arg(long = "for", value_name = "DURATION", default_value = "1h", value_parser = flags::timeout)]
        length: Duration,
    },
    /// Have a Stack or a Release start nothing further.
    Suspend {
        /// KIND/NAME. A bare name is a Stack's.
        target: Target,
    },
    /// Undo `suspend`.
    Resume {
        /// KIND/NAME. A bare name is a Stack's.
        target: Target,
    },
}

pub(super) fn run(command: Command, arguments: &ConnectionArgs) -> anyhow::Result<Exit> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(async { dispatch(command, &Cluster::connect(&arguments.access()).await?).await });
    // Dropping it would wait for a prompt that is still reading the terminal.
    runtime.shutdown_background();
    result.map_err(|error| anyhow!(explain(&error)))
}

async fn dispatch(command: Command, cluster: &Cluster) -> anyhow::Result<Exit> {
    match command {
        Command::Status(arguments) => status::run(arguments, cluster).await,
        Command::Watch(arguments) => watch::run(arguments, cluster).await,
        Command::Logs(arguments) => logs::run(arguments, cluster).await,
        Command::History(arguments) => history::run(arguments, cluster).await,
        Command::Doctor(arguments) => doctor::run(arguments, cluster).await,
        Command::Plan(arguments) => Box::pin(plan::run(arguments, cluster)).await,
        Command::Approve(arguments) => approve::run(arguments, cluster).await,
        Command::Apply(arguments) => Box::pin(apply::run(arguments, cluster)).await,
        Command::Destroy(arguments) => Box::pin(destroy::run(arguments, cluster)).await,
        Command::Diff(arguments) => Box::pin(diff::run(arguments, cluster)).await,
        Command::Rollback(arguments) => Box::pin(rollback::run(arguments, cluster)).await,
        Command::Eject(arguments) => Box::pin(eject::run(arguments, cluster)).await,
        Command::Adopt(arguments) => Box::pin(adopt::run(arguments, cluster)).await,
        Command::Confirm(arguments) => Box::pin(memory::confirm(arguments, cluster)).await,
        Command::Forget(arguments) => Box::pin(memory::forget(arguments, cluster)).await,
        Command::Outputs(arguments) => outputs::run(arguments, cluster).await,
        Command::Unlock(arguments) => Box::pin(unlock::run(arguments, cluster)).await,
        Command::State(command) => Box::pin(state::run(command, cluster)).await,
        Command::Replan(arguments) => Box::pin(replan::run(arguments, cluster)).await,
        Command::Cancel { target } => Box::pin(replan::cancel(&target, cluster)).await,
        Command::Exec(arguments) => Box::pin(exec::run(arguments, cluster)).await,
        Command::Retry(arguments) => switches::retry(arguments, cluster).await,
        Command::OpenWindow { target, length } => switches::open_window(&target, length, cluster).await,
        Command::Suspend { target } => switches::suspend(&target, true, cluster).await,
        Command::Resume { target } => switches::suspend(&target, false, cluster).await,
    }
}
