//! The commands that need a cluster.

mod change;
mod connection;
mod inspect;
mod kubeconfig;
mod target;

use clap::Subcommand;

use self::connection::Connection;
pub use self::connection::ConnectionArgs;
use super::output::Exit;

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Inspect(inspect::Command),
    #[command(flatten)]
    Change(change::Command),
}

pub fn run(command: Command, arguments: &ConnectionArgs) -> anyhow::Result<Exit> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(async {
        let cluster = Connection::open(arguments).await?;
        match command {
            Command::Inspect(command) => inspect::run(command, &cluster).await,
            Command::Change(command) => change::run(command, &cluster).await,
        }
    });
    // Dropping it would wait for a prompt that is still reading the terminal.
    runtime.shutdown_background();
    result
}

fn timeout(text: &str) -> Result<std::time::Duration, &'static str> {
    let parsed = text.parse::<jiff::SignedDuration>().ok().and_then(|signed| signed.try_into().ok());
    parsed.ok_or("expected a duration such as 90s, 10m or 1h30m")
}
