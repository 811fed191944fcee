//! The command line.

mod input;
mod serve;
mod settings;

use std::{
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::Context;
use clap::{Parser, Subcommand, ValueEnum};
use jiff::Timestamp;

use self::settings::SettingsArgs;
use crate::{
    hook::{self, Route},
    runner, text,
};

/// Runs OpenTofu and Terraform from Kubernetes, as a stateless Metacontroller hook.
#[derive(Parser)]
#[command(name = "terrace", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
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
    execute(Cli::parse().command).unwrap_or_else(|error| {
        eprintln!("terrace: {}", text::printable(&format!("{error:#}")));
        ExitCode::FAILURE
    })
}

fn execute(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Serve(arguments) => serve::run(arguments)?,
        Command::Sync { file, now, route, settings } => {
            let route = match route {
                RouteArg::Sync => Route::Sync,
                RouteArg::Finalize => Route::Finalize,
                RouteArg::Customize => Route::Customize,
            };
            let request = input::read(&file)?;
            let answer = hook::answer(route, request.as_bytes(), &settings.into(), now.unwrap_or_else(Timestamp::now));
            print(&answer.with_context(|| file.display().to_string())?.body)?;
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

/// A reader that has seen enough, such as `head`, is no error.
fn print(line: &str) -> io::Result<()> {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}
