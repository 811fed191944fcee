//! Defines and runs the commands that need no cluster.

mod check_plan;
mod explain;
mod golden;
mod health;
mod import;
mod preview;
mod render;
mod request;
mod validate;

use clap::Subcommand;

pub(super) use self::golden::read_case;
use super::{
    json,
    output::{self, Exit},
};

#[derive(Subcommand)]
pub(super) enum Command {
    /// Check Stacks, Releases, Environments, Proposals and Repositories, misspelt fields included.
    Validate(validate::Arguments),
    /// Show which way a Release would change, and the Jobs that would run.
    Preview(preview::Arguments),
    /// Print the objects and hooks that a Release would hold. A chart needs `helm`.
    Render(render::Arguments),
    /// Turn the output of `helm template` or `kustomize build` into a Release.
    Import(import::Arguments),
    /// Try a policy on a plan from `tofu show -json`.
    CheckPlan(check_plan::Arguments),
    /// Say how healthy the objects in a file are.
    Health(health::Arguments),
    /// Answer one request from a file, as the server would.
    Sync(request::Arguments),
    /// Say in words what a request leads to, and why.
    Explain(explain::Arguments),
    /// Run a folder of golden files.
    Test(golden::Arguments),
}

pub(super) fn run(command: Command, namespace: Option<&str>) -> anyhow::Result<Exit> {
    match command {
        Command::Validate(arguments) => validate::run(arguments, namespace),
        Command::Preview(arguments) => preview::run(&arguments, namespace),
        Command::Render(arguments) => render::run(&arguments, namespace),
        Command::Import(arguments) => import::run(&arguments, namespace),
        Command::CheckPlan(arguments) => check_plan::run(&arguments),
        Command::Health(arguments) => health::run(&arguments),
        Command::Sync(arguments) => {
            output::print(&json::escape_controls(&arguments.answer()?.1.body))?;
            Ok(Exit::Done)
        }
        Command::Explain(arguments) => explain::run(arguments),
        Command::Test(arguments) => golden::run(arguments),
    }
}
