//! The commands that only read.

mod history;

use clap::Subcommand;

use super::Connection;
use crate::cli::output::Exit;

#[derive(Subcommand)]
pub enum Command {
    /// List a Release's revisions.
    History(history::Arguments),
}

pub async fn run(command: Command, cluster: &Connection) -> anyhow::Result<Exit> {
    match command {
        Command::History(arguments) => history::run(arguments, cluster).await,
    }
}
