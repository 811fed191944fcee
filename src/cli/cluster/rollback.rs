//! Implements `terrace rollback`, which sends a Release back to an earlier revision and follows it there.

use std::time::Duration;

use clap::Args;
use terrace_cluster::{Cluster, Target, release::rollback::Rollback, watch::Options};
use terrace_core::api::release::journal::Revision;

use super::{flags, terminal::say, watch};
use crate::cli::output::Exit;

#[derive(Args)]
pub(crate) struct Arguments {
    /// release/NAME.
    target: Target,
    /// One of those in `terrace history` that became healthy. The default is the last one that differs from what runs.
    revision: Option<u64>,
    /// Skip the chart's rollback hooks.
    #[arg(long)]
    no_hooks: bool,
    /// How long to wait for its end. 0s is no limit.
    #[arg(long, default_value = "10m", value_parser = flags::timeout)]
    timeout: Duration,
}

pub(super) async fn run(
    Arguments { target, revision, no_hooks, timeout }: Arguments,
    cluster: &Cluster,
) -> anyhow::Result<Exit> {
    let rollback = Rollback::plan(cluster, &target, revision).await?;
    let named =
        |revision: &Revision| format!("revision {} ({})", revision.number, revision.chart().unwrap_or(&revision.image));
    say(format!("Rolling {target} back from {} to {}.", named(&rollback.from), named(&rollback.to)))?;
    rollback.begin(cluster, &target, no_hooks).await?;
    let exit = tokio::select! {
        followed = watch::follow(cluster, &target, Options { timeout: Some(timeout), until_gone: false }) => {
            followed?.end.into()
        }
        // The status may go on waiting for something that only the spec needs, such as a Secret with values.
        () = rollback.arrival(cluster, &target) => {
            say(format!("Rolled back. `terrace status {target}` says what its spec waits for."))?;
            Exit::Done
        }
    };
    // The spec is no longer what runs, so the Release is not Ready, and following it ends as after a failure.
    Ok(if rollback.has_arrived(cluster, &target).await? { Exit::Done } else { exit })
}
