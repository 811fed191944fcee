//! Implements `terrace logs`, which prints the log of a Stack's or a Release's Job, or of a Repository's watcher.

use clap::Args;
use terrace_cluster::{
    Cluster, Target,
    logs::{self, Options},
};

use super::screen::Screen;
use crate::cli::output::Exit;

#[derive(Args)]
pub(crate) struct Arguments {
    /// stack/NAME, release/NAME, proposal/NAME or repository/NAME. A bare name is a Stack's.
    target: Target,
    /// One of its Jobs. The default is the latest.
    #[arg(long, value_name = "NAME")]
    job: Option<String>,
    /// A Stack's run, by its number in `terrace history`. Its log outlives its Job.
    #[arg(long, value_name = "NUMBER", conflicts_with = "job")]
    run: Option<u64>,
    /// Keep printing until the Job has ended, or the Repository is gone.
    #[arg(short, long)]
    follow: bool,
}

pub(super) async fn run(Arguments { target, job, run, follow }: Arguments, cluster: &Cluster) -> anyhow::Result<Exit> {
    let is_whole =
        logs::read(cluster, &target, &Options { job, run, follow }, Screen::about(&target).listener()).await?;
    Ok(Exit::done_if(is_whole))
}
