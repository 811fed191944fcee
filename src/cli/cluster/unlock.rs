//! Implements `terrace unlock`, which shows who holds the lock on a state, asks, and releases it.

use anyhow::{bail, ensure};
use clap::Args;
use terrace_cluster::{
    Cluster, Stack, Target,
    state::{self, Locking},
};
use terrace_core::api::stack::record::MetLock;

use super::{flags, terminal};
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
    let held = match state::find_lock(&Stack::read(cluster, &target).await?).await? {
        Locking::Held(held) => held,
        Locking::Free => {
            terminal::say(format!("The state of {target} is not locked."))?;
            return Ok(Exit::Done);
        }
        Locking::OutOfReach(backend) => {
            match &backend.met {
                Some(MetLock { who: Some(who), since: Some(since), .. }) => {
                    terminal::say(format!("The state is locked by {who}, since {since}"))?;
                }
                Some(_) => terminal::say("The workspace is locked")?,
                None => {}
            }
            bail!("{}", backend.instructions(wanted.as_deref()));
        }
    };
    terminal::say(format!("The state of {target} is {}.", held.lock))?;
    let id = held.lock.id.clone();
    if let Some(wanted) = wanted {
        ensure!(wanted == id, "the lock is {id}, not {wanted}, so it was not released");
    }
    let abandoned = held.check_holder().await?;
    if !yes {
        ensure!(terminal::can_ask(), "there is no terminal to ask on. If the holder is dead, add `--yes --lock {id}`");
        if !terminal::confirm("If that holder is still running, it can corrupt the state. Release its lock?").await? {
            terminal::tell("The lock was not released.");
            return Ok(Exit::No);
        }
    }
    abandoned.release().await?;
    terminal::say("The lock is released.")?;
    Ok(Exit::Done)
}
