//! Implements `terrace unlock`, which shows who holds the lock on a state, asks, and releases it.

use anyhow::{bail, ensure};
use clap::Args;
use terrace_cluster::{
    Cluster, Stack, Target,
    state::{self, Locking, OutOfReach},
};
use terrace_core::api::stack::record::MetLock;

use super::{exec, flags, terminal};
use crate::cli::output::Exit;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The Stack.
    #[arg(value_name = "NAME", value_parser = flags::stack)]
    target: Target,
    /// Do not ask.
    #[arg(short, long)]
    yes: bool,
    /// Release the lock only if it has this id.
    #[arg(long, value_name = "ID")]
    lock: Option<String>,
}

pub(super) async fn run(Arguments { target, yes, lock: wanted }: Arguments, cluster: &Cluster) -> anyhow::Result<Exit> {
    let stack = Stack::read(cluster, &target).await?;
    let held = match state::find_lock(&stack).await? {
        Locking::Held(held) => held,
        Locking::Free => {
            terminal::say(format!("The state of {target} is not locked."))?;
            return Ok(Exit::Done);
        }
        Locking::OutOfReach(backend) => return release_in_run(&stack, &backend, wanted, yes).await,
    };
    terminal::say(format!("The state of {target} is {}.", held.lock))?;
    let id = held.lock.id.clone();
    if let Some(wanted) = wanted {
        ensure!(wanted == id, "the lock is {id}, not {wanted}, so it was not released");
    }
    let abandoned = held.check_holder().await?;
    if !yes && !ask(&id).await? {
        return Ok(Exit::No);
    }
    abandoned.release().await?;
    terminal::say("The lock is released.")?;
    Ok(Exit::Done)
}

/// No command of the engines shows a lock. So it is the one that the last run has met, unless the person names another.
async fn release_in_run(
    stack: &Stack,
    backend: &OutOfReach,
    wanted: Option<String>,
    yes: bool,
) -> anyhow::Result<Exit> {
    let met = backend.met.as_ref().filter(|met| wanted.as_ref().is_none_or(|wanted| *wanted == met.id));
    match met {
        Some(MetLock { id, who: Some(who), since: Some(since) }) => {
            terminal::say(format!("The state is locked by {who}, since {since} (lock {id})."))?;
        }
        Some(MetLock { id, .. }) => terminal::say(format!("The workspace is locked (lock {id})."))?,
        None => {}
    }
    let Some(id) = wanted.or_else(|| met.map(|met| met.id.clone())) else {
        bail!(
            "the last run has met no lock that has an id. Give --lock, or run {} to have a run look",
            stack.command("retry", "")
        );
    };
    if !yes && !ask(&id).await? {
        return Ok(Exit::No);
    }
    backend.release(&id, exec::tell_of_wait).await?;
    terminal::say("The lock is released.")?;
    Ok(Exit::Done)
}

async fn ask(id: &str) -> anyhow::Result<bool> {
    ensure!(terminal::can_ask(), "there is no terminal to ask on. If the holder is dead, add `--yes --lock {id}`");
    let agreed =
        terminal::confirm("If that holder is still running, it can corrupt the state. Release its lock?").await?;
    if !agreed {
        terminal::tell("The lock was not released.");
    }
    Ok(agreed)
}
