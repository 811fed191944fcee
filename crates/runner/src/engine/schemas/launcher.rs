//! Starts a provider as the engine would, and connects to it over gRPC.

use std::{process::Stdio, time::Duration};

use anyhow::{Context, bail};
use http_body_util::{BodyExt, Either, Full};
use hyper::{
    Request, Response,
    body::{Bytes, Incoming},
    client::conn::http2::{self, SendRequest},
};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::UnixStream,
    process::{Child, Command},
    sync::Mutex,
};

/// A provider serves only if it finds this, which is the same for all and no secret.
const COOKIE: (&str, &str) =
    ("TF_PLUGIN_MAGIC_COOKIE", "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2");
/// It streams what a provider prints, for as long as that runs.
pub(super) const OUTPUT_METHOD: &str = "/plugin.GRPCStdio/StreamStdio";
pub(super) const PATIENCE: Duration = Duration::from_mins(1);
/// Each gRPC message begins with a flag for compression, and four bytes of length.
pub(super) const HEADER_BYTES: usize = 5;

/// Starts any number of processes of one provider.
pub(super) struct Launcher {
    command: Mutex<Command>,
    started: Mutex<Vec<Child>>,
}

/// The connection to one process.
#[derive(Clone)]
pub(super) struct Provider {
    /// The major version of the plugin protocol.
    pub protocol: u8,
    sender: SendRequest<Either<Full<Bytes>, Incoming>>,
}

impl Launcher {
    pub(super) fn new(mut command: Command) -> Self {
        command.envs([COOKIE, ("PLUGIN_PROTOCOL_VERSIONS", "6,5")]).stdout(Stdio::piped()).stderr(Stdio::null());
        command.stdin(Stdio::null()).process_group(0).kill_on_drop(true);
        Self { command: Mutex::new(command), started: Mutex::default() }
    }

    pub(super) async fn start(&self) -> anyhow::Result<Provider> {
        let mut process = self.command.lock().await.spawn()?;
        let mut printed = BufReader::new(process.stdout.take().context("it has no output")?);
        self.started.lock().await.push(process);
        let mut greeting = String::new();
        tokio::time::timeout(PATIENCE, printed.read_line(&mut greeting)).await.context("it has not answered")??;
        let provider = Provider::connect(greeting.trim_end()).await?;
        // A provider has two ways to print, and blocks on either once nobody reads it.
        tokio::spawn(async move { tokio::io::copy(&mut printed, &mut tokio::io::sink()).await });
        tokio::spawn(provider.clone().discard_output());
        Ok(provider)
    }

    /// Ends each process, with any that it has started, and waits until their memory is free. Returns whether one had
    /// ended by itself.
    pub(super) async fn stop_all(&self) -> bool {
        let mut had_ended = false;
        for mut process in self.started.lock().await.drain(..) {
            let group = process.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
            had_ended |= !matches!(process.try_wait(), Ok(None));
            let _ = group.map(|group| kill_process_group(group, Signal::KILL));
            let _ = process.wait().await;
        }
        had_ended
    }
}

impl Provider {
    async fn connect(greeting: &str) -> anyhow::Result<Self> {
        let (protocol, socket) = match greeting.split('|').collect::<Vec<_>>()[..] {
            ["1", "5", "unix", socket, "grpc", ..] => (5, socket),
            ["1", "6", "unix", socket, "grpc", ..] => (6, socket),
            [""] => bail!("it has ended at once"),
            _ => bail!("it speaks another protocol"),
        };
        let stream = TokioIo::new(UnixStream::connect(socket).await?);
        let (sender, connection) = http2::handshake(TokioExecutor::new(), stream).await?;
        tokio::spawn(connection);
        Ok(Self { protocol, sender })
    }

    /// Calls a method that takes no argument.
    pub(super) async fn call(&mut self, path: &str) -> anyhow::Result<Response<Incoming>> {
        let request = Request::post(format!("http://provider{path}"))
            .header("content-type", "application/grpc")
            .header("te", "trailers")
            .body(Either::Left(Full::new(framed(&[])?)))?;
        Ok(self.sender.send_request(request).await?)
    }

    /// Passes on a call of the engine, as it is.
    pub(super) async fn forward(&mut self, request: Request<Incoming>) -> anyhow::Result<Response<Incoming>> {
        Ok(self.sender.send_request(request.map(Either::Right)).await?)
    }

    async fn discard_output(mut self) {
        let Ok(response) = self.call(OUTPUT_METHOD).await else { return };
        let mut output = response.into_body();
        while let Some(Ok(_)) = output.frame().await {}
    }
}

pub(super) fn framed(message: &[u8]) -> anyhow::Result<Bytes> {
    Ok([&[0][..], &u32::try_from(message.len())?.to_be_bytes(), message].concat().into())
}
