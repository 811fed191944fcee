//! `terrace notify`: reads the notifier's configuration, and starts it.

use std::{
    io,
    path::{Path, PathBuf},
};

use anyhow::bail;
use clap::Args;
use terrace_notifier::{decide::config::Config, live};
use tracing_subscriber::EnvFilter;

use super::{documents, input, output, yaml};

#[derive(Args)]
pub(super) struct NotifyArgs {
    /// The receivers and the routes, in YAML or JSON. Without it, only Events are written.
    #[arg(long, env = "TERRACE_NOTIFY_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// The folder with each receiver's URL, in a file of the receiver's name.
    #[arg(long, env = "TERRACE_NOTIFY_URLS", value_name = "DIR", default_value = "/etc/terrace/urls")]
    urls: PathBuf,
    /// Check the configuration, print it as it was understood, and end. This needs no cluster.
    #[arg(long, requires = "config")]
    check: bool,
    #[arg(from_global)]
    namespace: Option<String>,
    #[arg(from_global)]
    context: Option<String>,
    #[arg(from_global)]
    kubeconfig: Option<PathBuf>,
}

pub(super) fn run(arguments: NotifyArgs) -> anyhow::Result<()> {
    let NotifyArgs { config, urls, check, namespace, context, kubeconfig } = arguments;
    let config = config.as_deref().map(read).transpose()?.unwrap_or_default();
    if check {
        return Ok(output::print(yaml::write(&config)?.trim_end())?);
    }
    let chosen = EnvFilter::try_from_env("TERRACE_LOG").unwrap_or_else(|_| EnvFilter::new("info"));
    // At their finer levels, the HTTP libraries name the hosts that they connect to.
    let quiet = ["hyper_util=warn", "reqwest=warn", "rustls=warn", "rustls_platform_verifier=off"];
    let filter = quiet.into_iter().filter_map(|it| it.parse().ok()).fold(chosen, EnvFilter::add_directive);
    tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_target(false)
        .with_env_filter(filter)
        .with_writer(io::stderr)
        .init();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(live::run(live::Options { config, urls, kubeconfig, context, namespace }))
}

fn read(path: &Path) -> anyhow::Result<Config> {
    match &documents::objects(path)?[..] {
        [only] => Config::read(&only.value).map_err(|error| only.fault(&error)),
        all => bail!("{}: expected one document with `receivers` and `routes`, found {}", input::name(path), all.len()),
    }
}
