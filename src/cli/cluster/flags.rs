//! Defines the flags, and the parsers of values, that several commands share.

use std::{path::PathBuf, time::Duration};

use clap::Args;
use terrace_cluster::{Access, Kind, Target};

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub(crate) struct ConnectionArgs {
    /// The namespace. The default is the context's.
    #[arg(short, long, global = true)]
    pub namespace: Option<String>,
    /// The kubeconfig's context. The default is the current one.
    #[arg(long, global = true)]
    context: Option<String>,
    /// The kubeconfig. The default is KUBECONFIG, or else ~/.kube/config.
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
}

impl ConnectionArgs {
    pub(super) fn access(&self) -> Access {
        Access { kubeconfig: self.kubeconfig.clone(), context: self.context.clone(), namespace: self.namespace.clone() }
    }
}

/// Reads `NAME` or `stack/NAME`.
pub(super) fn stack(text: &str) -> Result<Target, String> {
    let target: Target = text.parse()?;
    if target.kind == Kind::Stack {
        Ok(target)
    } else {
        Err("this command is for Stacks: give NAME or stack/NAME".into())
    }
}

pub(super) fn timeout(text: &str) -> Result<Duration, &'static str> {
    let parsed = text.parse::<jiff::SignedDuration>().ok().and_then(|signed| signed.try_into().ok());
    parsed.ok_or("expected a duration such as 90s, 10m or 1h30m")
}
