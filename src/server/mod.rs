//! The hook over HTTP.

mod metrics;
mod routes;

use std::net::SocketAddr;

use anyhow::Context;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};

use crate::settings::Settings;

pub struct Options {
    pub listen: SocketAddr,
    pub settings: Settings,
}

/// Serves until SIGTERM or SIGINT, then finishes the requests in flight.
pub async fn serve(options: Options) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let listener =
        TcpListener::bind(options.listen).await.with_context(|| format!("cannot listen on {}", options.listen))?;
    tracing::info!(address = %listener.local_addr()?, version = env!("CARGO_PKG_VERSION"), "listening");
    let stop = async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        tracing::info!("stopping");
    };
    axum::serve(listener, routes::router(options.settings)).with_graceful_shutdown(stop).await?;
    Ok(())
}
