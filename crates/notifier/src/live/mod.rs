//! Runs the notifier in a cluster. Nothing is decided here: each module looks or acts for the machine in `decide`.

mod driver;
mod events;
mod store;
mod watch;
mod webhooks;

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, bail};
use kube::{
    Client,
    config::{KubeConfigOptions, Kubeconfig},
};
use kube_lease_manager::LeaseManagerBuilder;
use tokio::signal::unix::{SignalKind, signal};

pub use self::webhooks::Webhooks;
use self::{driver::Driver, store::Store};
use crate::decide::config::Config;

const LEASE: &str = "terrace-notifier-leader";
const LEASE_SECONDS: u64 = 20;
/// How long before its end the Lease is renewed.
const LEASE_MARGIN_SECONDS: u64 = 10;
/// How long the API server may take over one request.
const API_TIMEOUT: Duration = Duration::from_secs(15);

pub struct Options {
    pub config: Config,
    /// The folder that has a file with each receiver's URL.
    pub urls: PathBuf,
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    /// Where the ledger and the Lease are. The default is the Pod's or the context's namespace.
    pub namespace: Option<String>,
}

/// Waits for its turn, and then notifies until SIGTERM or SIGINT.
pub async fn run(options: Options) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut asked_to_stop = async || {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };
    let webhooks = Webhooks::new(&options.urls)?;
    for receiver in &options.config.receivers {
        if let Err(cause) = webhooks.check(receiver) {
            tracing::warn!(receiver = receiver.name, cause, "a receiver's messages will wait");
        }
    }
    let client = connect(&options).await?;
    let namespace = options.namespace.unwrap_or_else(|| client.default_namespace().into());

    let lease = LeaseManagerBuilder::new(client.clone(), LEASE).with_namespace(&namespace);
    let lease = lease.with_duration(LEASE_SECONDS).with_grace(LEASE_MARGIN_SECONDS).build().await;
    let (mut leads, keeper) = lease.with_context(|| format!("cannot use the Lease {namespace}/{LEASE}"))?.watch().await;
    tracing::info!(namespace, "waiting for the Lease");
    let has_turn = tokio::select! {
        turn = leads.wait_for(|leads| *leads) => turn.is_ok(),
        () = asked_to_stop() => false,
    };

    let mut has_lost_the_lease = false;
    let mut result = Ok(());
    if has_turn {
        let stop = async {
            tokio::select! {
                () = asked_to_stop() => {}
                _ = leads.wait_for(|leads| !*leads) => has_lost_the_lease = true,
            }
        };
        let store = Store::new(client.clone(), &namespace);
        result = Driver { config: options.config, client, store, webhooks }.run(stop).await;
    }
    // Dropping this releases the Lease, so that the next notifier need not wait for it to run out.
    drop(leads);
    let _ = tokio::time::timeout(Duration::from_secs(5), keeper).await;
    if result.is_ok() && has_lost_the_lease {
        bail!("another notifier has taken the Lease {namespace}/{LEASE}");
    }
    result
}

async fn connect(Options { kubeconfig, context, .. }: &Options) -> anyhow::Result<Client> {
    let choice = KubeConfigOptions { context: context.clone(), ..KubeConfigOptions::default() };
    let config = match (kubeconfig, context) {
        (Some(file), _) => kube::Config::from_custom_kubeconfig(Kubeconfig::read_from(file)?, &choice).await?,
        (None, Some(_)) => kube::Config::from_kubeconfig(&choice).await?,
        (None, None) => kube::Config::infer().await.context("found no cluster. Set KUBECONFIG or --kubeconfig")?,
    };
    Client::try_from(config).context("cannot use the kubeconfig")
}
