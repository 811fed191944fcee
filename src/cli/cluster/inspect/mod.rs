//! The commands that only read.

mod events;
mod history;
mod screen;
mod standing;
mod tails;
pub mod watch;

use clap::Subcommand;

use super::Connection;
use crate::cli::output::Exit;

#[derive(Subcommand)]
pub enum Command {
    /// Follow a Stack, a Release or an Environment until it is Ready or needs a person.
    Watch(watch::Arguments),
    /// List a Release's revisions.
    History(history::Arguments),
}

pub async fn run(command: Command, cluster: &Connection) -> anyhow::Result<Exit> {
    match command {
        Command::Watch(arguments) => watch::run(arguments, cluster).await,
        Command::History(arguments) => history::run(arguments, cluster).await,
    }
}
