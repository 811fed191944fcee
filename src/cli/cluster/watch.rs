//! Implements `terrace watch`, which `apply`, `destroy` and `adopt` also end with.

use std::time::Duration;

use clap::Args;
use terrace_cluster::{
    Cluster, End, Target,
    watch::{self, Ended, Options},
};

use super::{flags, screen::Screen};
use crate::cli::output::Exit;

#[derive(Args)]
pub(crate) struct Arguments {
    /// KIND/NAME. A bare name is a Stack's.
    target: Target,
    /// Give up after this long, such as 90s or 10m. The default, and 0s, is never.
    #[arg(long, value_name = "DURATION", value_parser = flags::timeout)]
    timeout: Option<Duration>,
    /// Wait until the object has been deleted.
    #[arg(long)]
    until_gone: bool,
}

pub(super) async fn run(
    Arguments { target, timeout, until_gone }: Arguments,
    cluster: &Cluster,
) -> anyhow::Result<Exit> {
    Ok(follow(cluster, &target, Options { timeout, until_gone }).await?.end.into())
}

/// Shows what happens until the object needs no more waiting for. The last line says how it stands.
pub(super) async fn follow(cluster: &Cluster, target: &Target, options: Options) -> anyhow::Result<Ended> {
    let screen = Screen::about(target);
    let ended = Box::pin(watch::follow(cluster, target, options, screen.listener())).await;
    screen.close();
    let ended = ended?;
    if ended.end == End::TimedOut {
        screen.note(&format!("Gave up waiting for {target}: the time is up."));
    }
    Ok(ended)
}

impl From<End> for Exit {
    fn from(end: End) -> Self {
        match end {
            End::Ready | End::Deleted => Self::Done,
            End::Stopped | End::Vanished => Self::No,
            End::NeedsApproval => Self::NeedsApproval,
            End::TimedOut => Self::TimedOut,
        }
    }
}
