//! Implements `terrace serve`, which sets up the log and starts the server with its flags.

use std::{io, net::SocketAddr, num::NonZero, path::PathBuf, time::Duration};

use anyhow::ensure;
use bytesize::ByteSize;
use clap::Args;
use jiff::SignedDuration;
use terrace_core::hook::Answerer;
use tracing_subscriber::EnvFilter;

use super::settings::SettingsArgs;
use crate::server::{self, Limits, TlsFiles};

#[derive(Args)]
pub(super) struct ServeArgs {
    /// The address to listen on. `[::]:8080` is every address of both families, or of IPv4 where there is no IPv6.
    #[arg(long, env = "TERRACE_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
    /// Serve HTTPS with this certificate chain, in PEM. It is read again when it changes.
    #[arg(long, env = "TERRACE_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM.
    #[arg(long, env = "TERRACE_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Require this file's bearer token of every request from Metacontroller. It is read again when it changes.
    #[arg(long, env = "TERRACE_TOKEN_FILE", value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Save requests and responses here as golden files, without the values of Secrets. Literals in a spec stay.
    #[arg(long, env = "TERRACE_CAPTURE", value_name = "DIR")]
    capture: Option<PathBuf>,
    /// The most that the captures may take. The oldest make room.
    #[arg(long, env = "TERRACE_CAPTURE_LIMIT", value_name = "SIZE", default_value = "100MiB", value_parser = size)]
    capture_limit: usize,
    #[command(flatten)]
    settings: SettingsArgs,
    #[command(flatten)]
    limits: LimitArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Limits")]
struct LimitArgs {
    /// The largest request body.
    #[arg(long, env = "TERRACE_MAX_BODY_SIZE", value_name = "SIZE", default_value = "64MiB", value_parser = size)]
    max_body_size: usize,
    /// The most that the bodies of all requests in flight may take together.
    #[arg(long, env = "TERRACE_MAX_BYTES_IN_FLIGHT", value_name = "SIZE", default_value = "128MiB")]
    #[arg(value_parser = size)]
    max_bytes_in_flight: usize,
    /// The most requests from Metacontroller in flight. Probes and /metrics do not count.
    #[arg(long, env = "TERRACE_MAX_REQUESTS", value_name = "COUNT", default_value = "128")]
    max_requests: NonZero<usize>,
    /// The most open connections. Past it, the one that has waited longest is closed.
    #[arg(long, env = "TERRACE_MAX_CONNECTIONS", value_name = "COUNT", default_value = "512")]
    max_connections: NonZero<usize>,
    /// How long a client may take over each of: the TLS handshake, the headers, the body, reading the response.
    #[arg(long, env = "TERRACE_READ_TIMEOUT", value_name = "DURATION", default_value = "10s", value_parser = duration)]
    read_timeout: Duration,
    /// How long an unused connection stays open. Keep it above Metacontroller's 90s, so that the client closes first.
    #[arg(long, env = "TERRACE_IDLE_TIMEOUT", value_name = "DURATION", default_value = "2m", value_parser = duration)]
    idle_timeout: Duration,
    /// How long requests in flight have to finish after SIGTERM or SIGINT.
    #[arg(long, env = "TERRACE_STOP_TIMEOUT", value_name = "DURATION", default_value = "20s", value_parser = duration)]
    stop_timeout: Duration,
}

pub(super) fn run(arguments: ServeArgs, answer: Answerer) -> anyhow::Result<()> {
    let ServeArgs { listen, tls_cert, tls_key, token_file, capture, capture_limit, settings, limits } = arguments;
    let capture = capture.map(|folder| (folder, capture_limit as u64));
    ensure!(
        limits.max_body_size <= limits.max_bytes_in_flight,
        "--max-bytes-in-flight must be at least --max-body-size, or the largest requests would never get in"
    );
    let limits = Limits {
        body_bytes: limits.max_body_size,
        bytes_in_flight: limits.max_bytes_in_flight,
        requests_in_flight: limits.max_requests.get(),
        connections: limits.max_connections.get(),
        read_timeout: limits.read_timeout,
        idle_timeout: limits.idle_timeout,
        stop_timeout: limits.stop_timeout,
    };
    let tls = tls_cert.zip(tls_key).map(|(certificate, key)| TlsFiles { certificate, key });
    let filter = EnvFilter::try_from_env("TERRACE_LOG").unwrap_or_else(|_| EnvFilter::new("info"));
    tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_target(false)
        .with_env_filter(filter)
        .with_writer(io::stderr)
        .init();
    server::run(server::Options { listen, tls, token_file, capture, limits, settings: settings.into(), answer })
}

fn size(text: &str) -> Result<usize, &'static str> {
    let bytes = text.parse::<ByteSize>().ok().and_then(|size| u32::try_from(size.0).ok());
    bytes
        .filter(|bytes| *bytes > 0)
        .map(|bytes| bytes as usize)
        .ok_or("expected a size such as 64MiB, above 0 and below 4GiB")
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse::<SignedDuration>().ok().filter(|time| time.is_positive() && time.as_hours() < 24);
    duration.map(SignedDuration::unsigned_abs).ok_or("expected a duration such as 10s, above 0 and below 24h")
}
