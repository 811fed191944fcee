//! Serves Metacontroller's requests over HTTP.

mod admission;
mod capture;
mod connection;
mod connections;
mod limits;
mod listener;
mod metrics;
mod outcome;
mod phase;
mod problem;
mod reload;
mod routes;
mod tls;
mod token;

use std::{net::SocketAddr, num::NonZero, path::PathBuf, sync::Arc, thread, time::Duration};

use anyhow::Context;
use terrace_core::{api::settings::Settings, hook::Answerer};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::watch,
    time::{sleep, timeout},
};

use self::{admission::Admission, connection::Endpoint, connections::Connections, metrics::Metrics, token::Token};

pub(crate) use self::{limits::Limits, tls::TlsFiles};

/// Each thread costs memory, and one answers far more than Metacontroller can ask.
const MOST_THREADS: usize = 4;

/// The pause after a failure to accept, such as a lack of file descriptors, which would otherwise spin.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub(crate) struct Options {
    pub listen: SocketAddr,
    pub tls: Option<TlsFiles>,
    pub token_file: Option<PathBuf>,
    /// With the most bytes to keep there.
    pub capture: Option<(PathBuf, u64)>,
    pub limits: Limits,
    pub settings: Settings,
    pub answer: Answerer,
}

/// Serves until SIGTERM or SIGINT, then finishes the requests in flight.
pub(crate) fn run(options: Options) -> anyhow::Result<()> {
    outcome::log_panics();
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(MOST_THREADS);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(threads)
        .max_blocking_threads(threads)
        .enable_all()
        .build()?;
    let served = runtime.block_on(serve(options));
    // Dropping it would wait for a decision that has outlived the stop's timeout.
    runtime.shutdown_background();
    served
}

/// Left alone, the allocator keeps what a burst of large requests has freed until the next one.
async fn return_memory() {
    loop {
        sleep(Duration::from_secs(1)).await;
        mimalloc::collect(true);
    }
}

async fn serve(Options { listen, tls, token_file, capture, limits, settings, answer }: Options) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let (tls, token) = (tls.map(tls::watch).transpose()?, token_file.map(Token::watch).transpose()?);
    let capture = capture.map(|(folder, limit)| capture::Capture::open(folder, limit)).transpose()?;
    let listener = listener::bind(listen).await.with_context(|| format!("cannot listen on {listen}"))?;
    tracing::info!(
        address = %listener.local_addr()?,
        tls = tls.is_some(),
        token = token.is_some(),
        version = env!("CARGO_PKG_VERSION"),
        "listening"
    );

    let metrics = Arc::new(Metrics::new());
    let hook =
        routes::Hook { answer, settings, token, capture, admission: Admission::new(limits), metrics: metrics.clone() };
    let router = outcome::layer(routes::router(hook), metrics.clone());
    tokio::spawn(return_memory());
    let (stop, stopping) = watch::channel(false);
    let mut connections = Connections::new(Endpoint { router, tls, limits, metrics, stopping });
    loop {
        tokio::select! {
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => connections.serve(stream),
                Err(error) => {
                    tracing::error!(cause = %error, "cannot accept a connection");
                    sleep(ACCEPT_PAUSE).await;
                }
            }
        }
    }

    drop(listener);
    stop.send_replace(true);
    tracing::info!("stopping");
    if timeout(limits.stop_timeout, connections.all_closed()).await.is_err() {
        tracing::warn!("stopped with connections open (--stop-timeout)");
    }
    Ok(())
}
