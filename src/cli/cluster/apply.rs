//! Implements `terrace apply`, which makes or updates a Stack from a local module, and follows its run.

use std::{io, path::PathBuf, time::Duration};

use clap::Args;
use terrace_cluster::{
    Cluster, Target,
    apply::{self, Apply, Change, Losses, VariablesFile, Written},
    watch,
};
use terrace_core::{
    api::stack::EngineName,
    text::{self, plural},
};

use super::{approve, flags, terminal};
use crate::cli::{input, output::Exit};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The Stack.
    #[arg(value_name = "NAME", value_parser = flags::stack)]
    target: Target,
    /// The root module's folder. The local modules that it calls come along.
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Also send this file or folder, from outside DIR.
    #[arg(long, value_name = "PATH")]
    include: Vec<PathBuf>,
    #[command(flatten)]
    variables: Variables,
    /// OpenTofu or Terraform. The default is the Stack's, or else OpenTofu.
    #[arg(long, value_parser = engine)]
    engine: Option<EngineName>,
    /// Leave the Stack suspended, so that a state can be pushed or the spec completed before it runs.
    #[arg(long)]
    suspend: bool,
    /// Replace the sources even if they came from somewhere else.
    #[arg(long)]
    force: bool,
    /// Stop following after this long, such as 90s or 10m. The run goes on.
    #[arg(long, value_name = "DURATION", value_parser = flags::timeout)]
    timeout: Option<Duration>,
}

#[derive(Args)]
struct Variables {
    /// Set a variable in spec.vars, where anyone who can read the Stack sees it.
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = assignment)]
    values: Vec<(String, String)>,
    /// Read variables from a .tfvars or .tfvars.json file. Later files win, and --var wins over all.
    #[arg(long = "var-file", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Drop spec.vars, and the files of an earlier --var-file.
    #[arg(long)]
    reset_vars: bool,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("expected NAME=VALUE")
}

fn engine(text: &str) -> Result<EngineName, &'static str> {
    match text.to_lowercase().as_str() {
        "opentofu" | "tofu" => Ok(EngineName::OpenTofu),
        "terraform" => Ok(EngineName::Terraform),
        _ => Err("expected OpenTofu or Terraform"),
    }
}

impl Variables {
    fn read(self) -> anyhow::Result<apply::Variables> {
        let mut files = Vec::new();
        for path in &self.files {
            let name =
                if path == "-" { "stdin".into() } else { path.file_name().unwrap_or_default().to_string_lossy() };
            files.push(VariablesFile { name: name.into(), text: input::read(path)? });
        }
        Ok(apply::Variables { values: self.values, files, reset: self.reset_vars })
    }
}

pub(super) async fn run(arguments: Arguments, cluster: &Cluster) -> anyhow::Result<Exit> {
    let Arguments { target, folder, include, variables, engine, suspend, force, timeout } = arguments;
    let mut apply =
        Apply::prepare(cluster, &target, apply::Options { folder, include, engine, suspend, force }).await?;
    warn_of_files(apply.losses());
    apply.set_variables(variables.read()?)?;
    if let Some(exposed) = listed(&apply.exposed_variables()) {
        terminal::warn(format!(
            "Anyone who can read the Stack will see the value of {exposed}. A Secret in spec.varsFrom keeps it hidden."
        ));
    }
    if let states @ [first, ..] = &apply.losses().states[..] {
        terminal::warn(format!(
            "The local state {} is left out, so the Stack does not know its resources and may make them again. To bring \
             it along, apply with --suspend, run `terrace state push {} -n {} {first}`, and resume.",
            text::first_few(states, states.len()),
            target.name,
            cluster.namespace()
        ));
        let starts_afresh = apply.is_new() && !suspend;
        if starts_afresh && terminal::can_ask() && !terminal::confirm("Go on without it?").await? {
            return Ok(Exit::No);
        }
    }
    if let Some(engine) = apply.engine_that_image_may_lack() {
        terminal::warn(format!("spec.engine.image is kept, and must have {engine} in it."));
    }

    let written = apply.write().await?;
    report(&written)?;
    if written.is_suspended {
        terminal::say(format!("It is suspended, so nothing runs until {}.", written.stack.command("resume", "")))?;
        return Ok(Exit::done_if(suspend));
    }
    approve::see_through(cluster, &target, watch::Options { timeout, until_gone: false }, terminal::can_ask()).await
}

/// The first few of the `names`, if there are any.
fn listed(names: &[String]) -> Option<String> {
    (!names.is_empty()).then(|| text::first_few(names, names.len()))
}

pub(super) fn warn_of_files(losses: &Losses) {
    if let Some(scripts) = listed(&losses.scripts) {
        terminal::warn(format!("These will not be executable in the run, so call them through `sh`: {scripts}."));
    }
    if let Some(ignored) = listed(&losses.ignored) {
        terminal::warn(format!("The engine would load these here, but they are left out: {ignored}."));
    }
}

fn report(written: &Written) -> io::Result<()> {
    let outcome = match written.change {
        Change::Created => "is created",
        Change::Updated => "is updated",
        Change::Unchanged => "is unchanged, and plans again",
    };
    terminal::say(format!("{} {outcome}, with {}.", written.stack.target(), plural(written.files as u64, "file")))?;
    if let Some(kept) = listed(&written.kept_variables) {
        terminal::tell(format!("It keeps these variables from before: {kept}. --reset-vars drops them."));
    }
    terminal::warn_of(&written.rivals);
    Ok(())
}
