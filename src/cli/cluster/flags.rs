//! Defines the flags, and the parsers of values, that several commands share.

use std::{path::PathBuf, time::Duration};

use clap::{Args, builder::NonEmptyStringValueParser};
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
    pub(crate) fn access(&self) -> Access {
        Access { kubeconfig: self.kubeconfig.clone(), context: self.context.clone(), namespace: self.namespace.clone() }
    }
}

/// Chooses several objects in place of a name.
#[derive(Args)]
pub(crate) struct Selection {
    /// Every object with these labels, as in kubectl: team=shop,tier!=prod.
    #[arg(short = 'l', long, value_name = "SELECTOR", conflicts_with = "target", value_parser = NonEmptyStringValueParser::new())]
    pub selector: Option<String>,
    /// Look for those in every namespace.
    #[arg(short = 'A', long, requires = "selector", conflicts_with = "target")]
    pub all_namespaces: bool,
}

/// Answers for a command on the state that the policy holds.
#[derive(Args)]
pub(crate) struct Consent {
    /// Do not ask if the policy holds it. It needs --plan.
    #[arg(short, long, requires = "plan")]
    pub yes: bool,
    /// Approve it if its effect has this id.
    #[arg(long, value_name = "ID", requires = "yes")]
    pub plan: Option<String>,
}

pub(super) fn kind(text: &str) -> Result<Kind, &'static str> {
    Kind::parse(text).ok_or("expected stack, release, environment, proposal or repository")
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
