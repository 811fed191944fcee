//! The commands that change something, and those that review a Stack for it.

mod adopt;
mod apply;
mod approve;
mod backend;
mod copies;
mod dependants;
mod destroy;
mod lock;
mod memory;
mod outputs;
mod owners;
mod plan;
mod stack;
mod state;
mod state_file;
mod store;
mod switches;
mod terminal;
mod unlock;
mod upload;
mod variables;

use clap::Subcommand;

use super::{Connection, target::Target};
use crate::cli::output::Exit;

#[derive(Subcommand)]
pub enum Command {
    /// Show a Stack's latest plan, destructive changes first.
    Plan(plan::Arguments),
    /// Show a Stack's plan, ask, and approve exactly that plan.
    Approve(approve::Arguments),
    /// Make or update a Stack from a local module, and follow its run.
    Apply(apply::Arguments),
    /// Destroy a Stack's infrastructure, and delete the Stack.
    Destroy(destroy::Arguments),
    /// Hand the live objects that a Release names over to it, with no restart and no Job.
    Adopt(adopt::Arguments),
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
    Retry {
        /// KIND/NAME. A bare name is a Stack's.
        target: Target,
        /// Count a Release's failed Job as done, and go on without running it again. With =JOB, only if it is that Job.
        #[arg(long, value_name = "JOB", num_args = 0..=1, require_equals = true, default_missing_value = "")]
        succeeded: Option<String>,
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

pub async fn run(command: Command, cluster: &Connection) -> anyhow::Result<Exit> {
    match command {
        Command::Plan(arguments) => plan::run(arguments, cluster).await,
        Command::Approve(arguments) => approve::run(arguments, cluster).await,
        Command::Apply(arguments) => Box::pin(apply::run(arguments, cluster)).await,
        Command::Destroy(arguments) => Box::pin(destroy::run(arguments, cluster)).await,
        Command::Adopt(arguments) => Box::pin(adopt::run(arguments, cluster)).await,
        Command::Confirm(arguments) => Box::pin(memory::confirm(arguments, cluster)).await,
        Command::Forget(arguments) => Box::pin(memory::forget(arguments, cluster)).await,
        Command::Outputs(arguments) => outputs::run(arguments, cluster).await,
        Command::Unlock(arguments) => unlock::run(arguments, cluster).await,
        Command::State(command) => Box::pin(state::run(command, cluster)).await,
        Command::Retry { target, succeeded: None } => switches::retry(&target, cluster).await,
        Command::Retry { target, succeeded: Some(job) } => switches::count_as_done(&target, &job, cluster).await,
        Command::Suspend { target } => switches::suspend(&target, true, cluster).await,
        Command::Resume { target } => switches::suspend(&target, false, cluster).await,
    }
}
