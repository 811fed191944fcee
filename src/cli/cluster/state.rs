//! Implements `terrace state pull` and `terrace state push`.

use std::{
    io,
    path::{Path, PathBuf},
};

use clap::Subcommand;
use terrace_cluster::{
    Cluster, Stack, Target,
    state::{self, NewState, Push, PushStep, Route, Source},
};

use super::{
    exec,
    flags::{self, Consent},
    switches,
    terminal::{self, Interruptions, say},
};
use crate::cli::{input, output::Exit};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Print the state, secrets and all. While a rescued state waits, it is that one.
    Pull {
        /// The Stack.
        #[arg(value_name = "NAME", value_parser = flags::stack)]
        target: Target,
        /// Print the backend's state even while a rescued one waits.
        #[arg(long)]
        backend: bool,
        /// Print the state that the last push or `terrace exec` replaced, or with =COPY an earlier one.
        #[arg(long, value_name = "COPY", num_args = 0..=1, require_equals = true, default_missing_value = "", conflicts_with = "backend")]
        replaced: Option<String>,
    },
    /// Replace the state, and keep a copy of the old one. This also ends a rescue.
    Push {
        /// The Stack.
        #[arg(value_name = "NAME", value_parser = flags::stack)]
        target: Target,
        /// The new state, or - for standard input.
        file: PathBuf,
        /// Push it even if it is older than the present state, or unrelated to it.
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        consent: Consent,
    },
}

pub(super) async fn run(command: Command, cluster: &Cluster) -> anyhow::Result<Exit> {
    match command {
        Command::Pull { target, backend, replaced } => {
            let source = match replaced {
                Some(copy) if copy.is_empty() => Source::Replaced(None),
                Some(copy) => Source::Replaced(Some(copy)),
                None if backend => Source::Backend,
                None => Source::Latest,
            };
            pull(cluster, &target, &source).await?;
            Ok(Exit::Done)
        }
        Command::Push { target, file, force, consent } => push(cluster, &target, &file, force, consent).await,
    }
}

async fn pull(cluster: &Cluster, target: &Target, source: &Source) -> anyhow::Result<()> {
    let pulled = Box::pin(state::pull(&Stack::read(cluster, target).await?, source, exec::tell_of_wait)).await?;
    if pulled.is_rescued {
        terminal::tell("This is the rescued state, which the backend does not have. --backend gives the backend's.");
    }
    if pulled.is_encrypted {
        terminal::tell("This state is encrypted, and is printed as it is stored. Only OpenTofu has its key.");
    }
    Ok(terminal::dump(&pulled.text)?)
}

async fn push(cluster: &Cluster, target: &Target, file: &Path, force: bool, consent: Consent) -> anyhow::Result<Exit> {
    let new = NewState::parse(&file.display().to_string(), input::read(file)?)?;
    let stack = Stack::read(cluster, target).await?;
    let route = Push::prepare(&stack, new, force).await?;

    if let Route::Direct(push) = &route
        && let Some(rule) = push.broken_rule().await?
    {
        terminal::warn(format!("This goes against {rule}, which does not bind a push to the `kubernetes` backend."));
        if terminal::can_ask() && !terminal::may_change("Push it anyway?", consent.yes).await? {
            return Ok(Exit::No);
        }
    }

    // Being stopped from here on would leave the state locked, or half written. So a failure to print waits too.
    let _held_off = Interruptions::catch()?;
    let mut printed = Vec::new();
    let report = |step| printed.push(show(&stack, step));
    let retried = match route {
        Route::Direct(push) => push.carry_out(report).await?,
        Route::Command(input, new) => {
            let reply = match exec::carry_out(&stack, &input, consent).await? {
                Ok(reply) => reply,
                Err(exit) => return Ok(exit),
            };
            state::require_pushed(&reply)?;
            terminal::tell("The backend now has the state.");
            exec::tell_of_copy(&stack, &reply);
            new.end_rescues(&stack, report).await?
        }
    };
    printed.into_iter().collect::<io::Result<()>>()?;
    switches::report_retry(target, &retried)?;
    Ok(Exit::Done)
}

fn show(stack: &Stack, step: PushStep) -> io::Result<()> {
    let pull = |copy: String| stack.command("state pull", &format!("--replaced={copy}"));
    match step {
        PushStep::LockLeft { id, cause } => {
            terminal::warn(format!("{cause:#}. Run {}.", stack.command("unlock", &format!("--lock {id}"))));
        }
        PushStep::Stored { secret, namespace, serial } => {
            say(format!("Secret {secret} in {namespace} now has serial {serial} of the state."))?;
        }
        PushStep::ReplacedKept { copy } => say(format!("The state that it replaced is kept: {}.", pull(copy)))?,
        PushStep::RescuedKept { copy } => {
            say(format!("The rescued state differs from this one, and is kept: {}.", pull(copy)))?;
        }
        PushStep::RescueEnded => say("The rescued state is recovered, and its Secrets are deleted.")?,
        PushStep::RescueRemains(rescue) => terminal::warn(format!(
            "This is neither the rescued state nor a later version of it, so nothing runs yet. To give that one up, {}.",
            rescue.how_to_end(stack)
        )),
    }
    Ok(())
}
