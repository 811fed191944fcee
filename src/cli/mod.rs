//! Parses the command line, and runs the command that it names.

mod cluster;
mod documents;
mod files;
mod input;
mod json;
mod notify;
mod output;
mod pick;
mod serve;
mod settings;
mod ui;
mod yaml;

use std::{path::PathBuf, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use terrace_core::hook::{self, Answerer};
use terrace_runner::{self, pod, proposal, release, watcher};

/// Runs infrastructure and application upgrades from Kubernetes.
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
    #[command(flatten)]
    Files(files::Command),
    /// Open the console in a browser: what needs you, the graph, plans to approve, and logs.
    Ui(ui::Arguments),
    /// Answer Metacontroller's requests over HTTP.
    Serve(serve::ServeArgs),
    /// Write Events, and send messages about held plans, failures, drift and finished changes.
    Notify(notify::NotifyArgs),
    /// Carry out one run of a Stack. A Stack's Jobs call this.
    Run(pod::Assignment),
    /// Carry out one stage of a Proposal's plan. Its Jobs call this.
    #[command(hide = true)]
    Propose(proposal::Assignment),
    /// Carry out the tasks of a Release that has a runner. Its Jobs call this.
    Deploy(release::Assignment),
    /// Look at a Repository's Git server and forge, and post on its pull requests. Its Deployment calls this.
    #[command(hide = true)]
    WatchRepository(watcher::Assignment),
    /// Print a script that completes `terrace` in a shell.
    #[command(alias = "completions")]
    Completion { shell: Shell },
    /// Copy this binary into a runner's Pod.
    #[command(hide = true)]
    InstallRunner { folder: PathBuf },
    /// Copy `helm` into a runner's Pod.
    #[command(hide = true)]
    InstallHelm { folder: PathBuf },
}

pub fn main() -> ExitCode {
    main_with(hook::answer)
}

/// Lets a benchmark measure the server around another function.
pub fn main_with(answer: Answerer) -> ExitCode {
    execute(Cli::parse(), answer).unwrap_or_else(|error| {
        output::note(&format!("terrace: {}", output::safe(format!("{error:#}"))));
        ExitCode::FAILURE
    })
}

fn execute(Cli { command, connection }: Cli, answer: Answerer) -> anyhow::Result<ExitCode> {
    match command {
        Command::Cluster(command) => return cluster::run(command, &connection).map(Into::into),
        Command::Files(command) => return files::run(command, connection.namespace.as_deref()).map(Into::into),
        Command::Ui(arguments) => ui::run(arguments, &connection)?,
        Command::Serve(arguments) => serve::run(arguments, answer)?,
        Command::Notify(arguments) => notify::run(arguments)?,
        Command::Run(assignment) => return Ok(one_thread()?.block_on(terrace_runner::run(assignment))),
        Command::Propose(assignment) => return Ok(one_thread()?.block_on(proposal::carry_out(assignment))),
        Command::Deploy(assignment) => return Ok(one_thread()?.block_on(release::deploy(assignment))),
        Command::WatchRepository(assignment) => return Ok(one_thread()?.block_on(watcher::watch(assignment))),
        Command::Completion { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "terrace", &mut script);
            output::print(String::from_utf8(script)?.trim_end())?;
        }
        Command::InstallRunner { folder } => terrace_runner::install(&folder)?,
        Command::InstallHelm { folder } => release::install_helm(&folder)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn one_thread() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}
