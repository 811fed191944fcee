//! Implements `terrace eject`, which asks, and hands a Release's chart back to Helm.

use clap::Args;
use terrace_cluster::{Cluster, Target, release::eject::Ejection};

use super::terminal::{self, say};
use crate::cli::output::Exit;

#[derive(Args)]
pub(crate) struct Arguments {
    /// release/NAME.
    target: Target,
    /// Do not ask.
    #[arg(long, short)]
    yes: bool,
}

pub(super) async fn run(Arguments { target, yes }: Arguments, cluster: &Cluster) -> anyhow::Result<Exit> {
    let ejection = Ejection::plan(cluster, &target).await?;
    say(format!(
        "Helm gets {} as it runs now, with its values. {target} and its history are deleted, and nothing else.",
        ejection.chart
    ))?;
    if !terminal::may_change("Hand it back to Helm?", yes).await? {
        return Ok(Exit::No);
    }
    let (name, revision) = ejection.carry_out(cluster, &target).await?;
    say(format!(
        "It is now revision {revision} of the Helm release {name}. If Git has the Release, remove it there too."
    ))?;
    Ok(Exit::Done)
}
