//! Implements `terrace retry`, `suspend` and `resume`.

use std::io;

use anyhow::ensure;
use terrace_cluster::{
    Cluster, Kind, Target,
    switches::{self, Retried},
};

use super::terminal;
use crate::cli::output::Exit;

pub(super) async fn retry(target: &Target, cluster: &Cluster) -> anyhow::Result<Exit> {
    report_retry(target, &switches::retry(cluster, target).await?)?;
    Ok(Exit::Done)
}

pub(super) fn report_retry(target: &Target, retried: &Retried) -> io::Result<()> {
    terminal::say(format!("{target} is asked to try again."))?;
    if retried.is_suspended {
        terminal::warn("It is suspended, so nothing starts until `terrace resume`.");
    }
    Ok(())
}

/// `expected` is empty if the flag names no Job.
pub(super) async fn count_as_done(target: &Target, expected: &str, cluster: &Cluster) -> anyhow::Result<Exit> {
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
