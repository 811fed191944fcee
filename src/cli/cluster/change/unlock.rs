//! `terrace unlock`.

use anyhow::{bail, ensure};
use clap::Args;
use kube::ResourceExt;
use terrace_core::api::stack::record::{Outcome, Record};
use terrace_runner::engine::diagnostics::Lock;

use super::{
    backend::{self, Place},
    lock,
    stack::{self, Stack},
    terminal,
};
use crate::cli::{
    cluster::{Connection, target::Target},
    output::Exit,
};

#[derive(Args)]
pub struct Arguments {
    /// The Stack.
    #[arg(value_name = "NAME", value_parser = stack::name)]
    target: Target,
    /// Do not ask.
    #[arg(short, long)]
    yes: bool,
    /// Release the lock only if it has this id.
    #[arg(long, value_name = "ID")]
    lock: Option<String>,
}

pub async fn run(Arguments { target, yes, lock: wanted }: Arguments, cluster: &Connection) -> anyhow::Result<Exit> {
    let stack = Stack::read(cluster, &target).await?;
    let (spec, record) = (stack.spec()?, stack.record().await?);
    let store = match backend::locate(&stack, &spec, &record).await? {
        Place::Cluster(store) => store,
        Place::Beyond(place) => {
            if let Some(run) = &record.active {
                refuse_if_live(&stack, &run.pod, "may hold the lock").await?;
            }
            let met = last_met(&record);
            met.iter().try_for_each(|(message, _)| terminal::say(message))?;
            let id = wanted.as_deref().or(met.map(|(_, id)| id)).unwrap_or("ID");
            bail!("{}", backend::by_hand(&spec, &place, &format!("force-unlock {id}")));
        }
    };
    let Some(held) = lock::holder(&store).await? else {
        terminal::say(format!("The state of {target} is not locked."))?;
        return Ok(Exit::Done);
    };
    terminal::say(format!("The state of {target} is {}.", lock::describe(&held)))?;
    if let Some(wanted) = wanted {
        ensure!(wanted == held.id, "the lock is {}, not {wanted}, so it was not released", held.id);
    }
    // The record is read again, since the holder may have begun after it was first read.
    refuse_if_live(&stack, pod_of(&held, &stack.record().await?), "holds the lock").await?;
    if !yes {
        ensure!(
            terminal::can_ask(),
            "there is no terminal to ask on. If the holder is dead, add `--yes --lock {}`",
            held.id
        );
        if !terminal::confirm("If that holder is still running, it can corrupt the state. Release its lock?").await? {
            terminal::tell("The lock was not released.");
            return Ok(Exit::No);
        }
    }
    ensure!(
        lock::release(&store, &held.id).await?,
        "the lock {} is no longer held, so nothing was released. Run this again to see who holds it now",
        held.id
    );
    terminal::say("The lock is released.")?;
    Ok(Exit::Done)
}

/// A Pod's host name is its own name, unless the record says otherwise.
fn pod_of<'a>(lock: &'a Lock, record: &'a Record) -> &'a str {
    record.active.as_ref().filter(|run| run.host == lock.host()).map_or(lock.host(), |run| &run.pod)
}

async fn refuse_if_live(stack: &Stack<'_>, pod: &str, holds: &str) -> anyhow::Result<()> {
    let Some(pod) = stack.live_run(pod).await?.map(|pod| pod.name_any()) else { return Ok(()) };
    bail!(
        "Pod {pod} {holds}, and is a live run. Wait for it, or stop it with `kubectl delete pod {pod} -n {}`, which saves \
         the state and unlocks it",
        stack.cluster.namespace
    )
}

/// What the last run said of a lock in its way, and that lock's id. The id goes into a command, so it must be plain.
fn last_met(record: &Record) -> Option<(&str, &str)> {
    let message = &record.last.as_ref().filter(|last| last.outcome == Outcome::Locked)?.message;
    let (start, rest) = message.rsplit_once("(lock ")?;
    let id = rest.split_once(')')?.0;
    id.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c)).then_some((start.trim_end(), id))
}
