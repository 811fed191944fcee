//! Keeps a server busy with one payload.

use std::time::{Duration, Instant};

use anyhow::ensure;
use futures_util::future::try_join_all;
use http_body_util::{BodyExt, Full};
use hyper::{Request, body::Bytes, client::conn::http1};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;

use crate::{
    payloads::{NOW, Payload},
    server::Server,
};

/// As many as Metacontroller has workers by default.
const CONNECTIONS: usize = 5;

#[derive(Clone)]
pub struct Sample {
    requests: u32,
    elapsed: Duration,
    cpu_time: Duration,
}

impl Sample {
    /// Requests a second.
    pub fn rate(&self) -> f64 {
        f64::from(self.requests) / self.elapsed.as_secs_f64()
    }

    /// Seconds of the server's core for a request. Unlike the rate, it does not flatter a comparison with a server
    /// that the client cannot keep busy.
    pub fn cost(&self) -> f64 {
        self.cpu_time.as_secs_f64() / f64::from(self.requests)
    }
}

/// Also returns the answer, which must be a 200 of the same length each time.
pub fn run(server: &Server, payload: &Payload, length: Duration) -> anyhow::Result<(Sample, Bytes)> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let (started, cpu_time) = (Instant::now(), server.cpu_time()?);
    let connections = (0..CONNECTIONS).map(|_| converse(server, payload, started + length));
    let (counts, mut answers): (Vec<u32>, Vec<Bytes>) =
        runtime.block_on(try_join_all(connections))?.into_iter().unzip();
    let cpu_time = server.cpu_time()?.saturating_sub(cpu_time);
    Ok((Sample { requests: counts.iter().sum(), elapsed: started.elapsed(), cpu_time }, answers.swap_remove(0)))
}

async fn converse(server: &Server, payload: &Payload, until: Instant) -> anyhow::Result<(u32, Bytes)> {
    let stream = TcpStream::connect(server.address).await?;
    stream.set_nodelay(true)?;
    let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    let path = format!("/sync?now={}", NOW.trim());
    let (mut count, mut last) = (0, Bytes::new());
    while count == 0 || Instant::now() < until {
        let request = Request::post(&path).header("host", "localhost").body(Full::new(payload.body.clone()))?;
        sender.ready().await?;
        let response = sender.send_request(request).await?;
        ensure!(response.status() == 200, "the answer is a {}", response.status());
        let answer = response.into_body().collect().await?.to_bytes();
        ensure!(count == 0 || answer.len() == last.len(), "the answer has changed");
        (count, last) = (count + 1, answer);
    }
    Ok((count, last))
}
