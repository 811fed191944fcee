//! The command line.

mod cluster;
mod input;
mod output;
mod serve;
mod settings;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Context;
use clap::{Parser, Subcommand, ValueEnum};
use jiff::Timestamp;

use self::settings::SettingsArgs;
use crate::{
    hook::{self, Route},
    runner, text,
};

/// Runs infrastructure and upgrades from Kubernetes, as a stateless Metacontroller hook.
#[derive(Parser)]
#[command(name = "terrace", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    connection: cluster::ConnectionArgs,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Cluster(cluster::Command),
    /// Serve the hook over HTTP.
    Serve(serve::ServeArgs),
    /// Answer one request from a file, as the server would.
    Sync {
        /// The request's JSON, or - for standard input.
        file: PathBuf,
        /// The time to answer at, in RFC 3339. The default is the present.
        #[arg(long, value_name = "TIME")]
        now: Option<Timestamp>,
        /// The hook to call.
        #[arg(long, value_enum, default_value = "sync")]
        route: RouteArg,
        #[command(flatten)]
        settings: SettingsArgs,
    },
    /// Carry out one run of a Stack. The hook's Jobs call this.
    Run(runner::Assignment),
    /// Copy this binary into a runner's Pod.
    #[command(hide = true)]
    InstallRunner { folder: PathBuf },
}

#[derive(Clone, Copy, ValueEnum)]
enum RouteArg {
    Sync,
    Finalize,
    Customize,
}

pub fn main() -> ExitCode {
    execute(Cli::parse()).unwrap_or_else(|error| {
        eprintln!("terrace: {}", text::printable(&format!("{error:#}")));
        ExitCode::FAILURE
    })
}

fn execute(Cli { command, connection }: Cli) -> anyhow::Result<ExitCode> {
    match command {
        Command::Cluster(command) => return cluster::run(command, &connection).map(Into::into),
        Command::Serve(arguments) => serve::run(arguments)?,
        Command::Sync { file, now, route, settings } => {
            let route = match route {
                RouteArg::Sync => Route::Sync,
                RouteArg::Finalize => Route::Finalize,
                RouteArg::Customize => Route::Customize,
            };
            let request = input::read(&file)?;
            let answer = hook::answer(route, request.as_bytes(), &settings.into(), now.unwrap_or_else(Timestamp::now));
            output::print(&answer.with_context(|| file.display().to_string())?.body)?;
        }
        Command::Run(assignment) => {
            return Ok(tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()?
                .block_on(runner::run(assignment)));
        }
        Command::InstallRunner { folder } => runner::install(&folder)?,
    }
    Ok(ExitCode::SUCCESS)
}
