//! The commands that change something, and those that review a Stack for it.

mod switches;

use clap::Subcommand;

use super::{Connection, target::Target};
use crate::cli::output::Exit;

#[derive(Subcommand)]
pub enum Command {
    /// Try again now. This approves nothing.
    Retry {
        /// KIND/NAME. A bare name is a Stack's.
        target: Target,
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
        Command::Retry { target } => switches::retry(&target, cluster).await,
        Command::Suspend { target } => switches::suspend(&target, true, cluster).await,
        Command::Resume { target } => switches::suspend(&target, false, cluster).await,
    }
}
