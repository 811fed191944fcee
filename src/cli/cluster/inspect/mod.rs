//! The commands that only read.

mod doctor;
mod events;
mod history;
mod jobs;
mod logs;
mod objects;
mod screen;
mod standing;
mod status;
mod tails;
pub mod watch;

use clap::Subcommand;

use super::Connection;
use crate::cli::output::Exit;

#[derive(Subcommand)]
pub enum Command {
    /// Show Environments, Stacks, Releases and workloads as a tree, with what each waits for.
    Status(status::Arguments),
    /// Follow a Stack, a Release or an Environment until it is Ready or needs a person.
    Watch(watch::Arguments),
    /// Print the log of a Stack's or a Release's Job.
    Logs(logs::Arguments),
    /// List a Release's revisions, or a Stack's runs.
    History(history::Arguments),
    /// Check the cluster and the installation, and say how to fix what is wrong.
    Doctor(doctor::Arguments),
}

pub async fn run(command: Command, cluster: &Connection) -> anyhow::Result<Exit> {
    match command {
        Command::Status(arguments) => status::run(arguments, cluster).await,
        Command::Watch(arguments) => watch::run(arguments, cluster).await,
        Command::Logs(arguments) => logs::run(arguments, cluster).await,
        Command::History(arguments) => history::run(arguments, cluster).await,
        Command::Doctor(arguments) => doctor::run(arguments, cluster).await,
    }
}
