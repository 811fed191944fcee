//! The command line.

mod input;

use std::{
    io::{self, Write},
    net::SocketAddr,
    path::PathBuf,
    process::ExitCode,
};

use anyhow::Context;
use clap::{Args, Parser, Subcommand, ValueEnum};
use jiff::Timestamp;
use tracing_subscriber::EnvFilter;

use crate::{
    hook::{self, Route},
    runner, server,
    settings::{self, RelatedKind, Settings},
    text,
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
    Serve {
        /// The address to listen on.
        #[arg(long, env = "TERRACE_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:8080")]
        listen: SocketAddr,
        #[command(flatten)]
        settings: SettingsArgs,
    },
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

#[derive(Args)]
struct SettingsArgs {
    /// Terrace's own image, from which a runner's Pod copies the binary.
    #[arg(long, env = "TERRACE_IMAGE", default_value = settings::DEFAULT_IMAGE)]
    image: String,
    /// The image of a Stack that runs OpenTofu and names none.
    #[arg(long, env = "TERRACE_OPENTOFU_IMAGE", value_name = "IMAGE", default_value = settings::DEFAULT_OPENTOFU_IMAGE)]
    opentofu_image: String,
    /// The image of a Stack that runs Terraform and names none.
    #[arg(long, env = "TERRACE_TERRAFORM_IMAGE", value_name = "IMAGE", default_value = settings::DEFAULT_TERRAFORM_IMAGE)]
    terraform_image: String,
    /// The kinds that `waitFor` may name, each as APIVERSION/KIND=RESOURCE. Metacontroller must be allowed to list and
    /// watch them.
    #[arg(long, env = "TERRACE_RELATED_KINDS", value_name = "KINDS", value_delimiter = ',')]
    #[arg(default_value = settings::DEFAULT_RELATED_KINDS)]
    related_kinds: Vec<RelatedKind>,
}

impl From<SettingsArgs> for Settings {
    fn from(SettingsArgs { image, opentofu_image, terraform_image, related_kinds }: SettingsArgs) -> Self {
        Self { image, opentofu_image, terraform_image, related_kinds }
    }
}

pub fn main() -> ExitCode {
    execute(Cli::parse().command).unwrap_or_else(|error| {
        eprintln!("terrace: {}", text::printable(&format!("{error:#}")));
        ExitCode::FAILURE
    })
}

fn execute(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Serve { listen, settings } => {
            let filter = EnvFilter::try_from_env("TERRACE_LOG").unwrap_or_else(|_| EnvFilter::new("info"));
            tracing_subscriber::fmt()
                .json()
                .flatten_event(true)
                .with_target(false)
                .with_env_filter(filter)
                .with_writer(io::stderr)
                .init();
            tokio::runtime::Runtime::new()?
                .block_on(server::serve(server::Options { listen, settings: settings.into() }))?;
        }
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
