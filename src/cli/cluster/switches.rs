//! Implements `terrace retry`, `suspend`, `resume` and `open-window`.

use std::{io, time::Duration};

use anyhow::ensure;
use clap::Args;
use terrace_cluster::{
    Cluster, Kind, Target, select,
    switches::{self, Retried},
};

use super::{
    flags::{self, Selection},
    terminal,
};
use crate::cli::output::Exit;

#[derive(Args)]
pub(crate) struct Retry {
    /// KIND/NAME. A bare name is a Stack's.
    #[arg(required_unless_present = "selector")]
    target: Option<Target>,
    #[command(flatten)]
    selection: Selection,
    /// The kind that the selector is for. Trying a Release again runs its failed Job again.
    #[arg(long, default_value = "stack", value_parser = flags::kind, conflicts_with = "target")]
    kind: Kind,
    /// Count a Release's failed Job as done, and go on without running it again. With =JOB, only if it is that Job.
    #[arg(long, value_name = "JOB", num_args = 0..=1, require_equals = true, default_missing_value = "", conflicts_with = "selector")]
    succeeded: Option<String>,
}

pub(super) async fn retry(
    Retry { target, selection, kind, succeeded }: Retry,
    cluster: &Cluster,
) -> anyhow::Result<Exit> {
    match (target, succeeded) {
        (Some(target), Some(job)) => count_as_done(&target, &job, cluster).await,
        (Some(target), None) => {
            report_retry(&target, &switches::retry(cluster, &target).await?)?;
            Ok(Exit::Done)
        }
        (None, _) => retry_several(&selection, kind, cluster).await,
    }
}

async fn retry_several(selection: &Selection, kind: Kind, cluster: &Cluster) -> anyhow::Result<Exit> {
    let (selector, mut exit) = (selection.selector.as_deref().unwrap_or_default(), Exit::Done);
    for (cluster, target) in select::matching(cluster, kind, selector, selection.all_namespaces).await? {
        let place = if selection.all_namespaces { format!(" in {}", cluster.namespace()) } else { String::new() };
        match switches::retry(&cluster, &target).await {
            Ok(retried) => report_retry(format!("{target}{place}"), &retried)?,
            Err(error) => {
                terminal::warn(format!("{error:#}"));
                exit = Exit::No;
            }
        }
    }
    Ok(exit)
}

pub(super) async fn open_window(target: &Target, length: Duration, cluster: &Cluster) -> anyhow::Result<Exit> {
    let until = switches::open_window(cluster, target, length).await?;
    terminal::say(if length.is_zero() {
        format!("{target} keeps to its windows again.")
    } else {
        format!("{target} may start changes until {until}. Its history will name you beside each.")
    })?;
    Ok(Exit::Done)
}

pub(super) fn report_retry(target: impl std::fmt::Display, retried: &Retried) -> io::Result<()> {
    terminal::say(format!("{target} is asked to try again."))?;
    if retried.is_suspended {
        terminal::warn("It is suspended, so nothing starts until `terrace resume`.");
    }
    Ok(())
}

/// `expected` is empty if the flag names no Job.
async fn count_as_done(target: &Target, expected: &str, cluster: &Cluster) -> anyhow::Result<Exit> {
    ensure!(target.kind == Kind::Release, "--succeeded is for a Release's Job: give release/NAME");
    let job = switches::count_as_done(cluster, target, (!expected.is_empty()).then_some(expected)).await?;
    terminal::say(format!("Job {job} counts as done, and {target} goes on."))?;
    Ok(Exit::Done)
}

pub(super) async fn suspend(target: &Target, suspend: bool, cluster: &Cluster) -> anyhow::Result<Exit> {
    let switched = switches::set_suspended(cluster, target, suspend).await?;
    let state = match (suspend, switched.was_so) {
        (true, false) => "suspended",
        (true, true) => "already suspended",
        (false, false) => "resumed",
        (false, true) => "not suspended",
    };
    terminal::say(format!("{target} is {state}."))?;
    terminal::warn_of(&switched.rivals);
    Ok(Exit::Done)
}
