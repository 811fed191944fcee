//! Takes a forge's webhooks. One only hurries the next look, so nothing in its payload is read or kept.

mod proof;

use std::{convert::Infallible, sync::Arc, time::Duration};

use http_body_util::{BodyExt, Limited};
use hyper::{
    Method, Request, Response, StatusCode,
    body::Incoming,
    header::{ALLOW, HeaderValue},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::{Notify, watch},
    task::JoinSet,
    time::{sleep, timeout},
};

use self::proof::Proof;

/// GitHub sends none that is larger.
const LARGEST_PAYLOAD: usize = 25 << 20;
/// Others wait in the listener's queue.
const MOST_CONNECTIONS: usize = 64;
/// The most that one connection holds in memory.
const BUFFER: usize = 32 << 10;
const HEADER_TIMEOUT: Duration = Duration::from_secs(5);
/// Forges give up after ten seconds.
const TIMEOUT: Duration = Duration::from_secs(15);

/// Answers 202 and notifies `hurry` for each POST that proves the present `secret`. An empty one accepts nothing.
///
/// It never returns. Dropping it ends its connections.
pub async fn serve(listener: TcpListener, secret: watch::Receiver<Vec<u8>>, hurry: Arc<Notify>) {
    let mut connections = JoinSet::new();
    loop {
        // Those that have ended count until they are joined, which then takes no time.
        if connections.len() >= MOST_CONNECTIONS {
            connections.join_next().await;
        }
        match listener.accept().await {
            Ok((stream, _)) => drop(connections.spawn(converse(stream, secret.clone(), hurry.clone()))),
            Err(error) => {
                tracing::warn!(%error, "cannot accept a webhook's connection");
                // The usual cause is a lack of file descriptors, which does not pass at once.
                sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

async fn converse(stream: TcpStream, secret: watch::Receiver<Vec<u8>>, hurry: Arc<Notify>) {
    let answer = async |request: Request<Incoming>| {
        let mut response = Response::new(String::new());
        let secret = secret.borrow().clone();
        *response.status_mut() = if request.method() != Method::POST {
            response.headers_mut().insert(ALLOW, HeaderValue::from_static("POST"));
            StatusCode::METHOD_NOT_ALLOWED
        } else if proves(request, &secret).await {
            hurry.notify_one();
            StatusCode::ACCEPTED
        } else {
            StatusCode::UNAUTHORIZED
        };
        Ok::<_, Infallible>(response)
    };
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .max_buf_size(BUFFER)
        .keep_alive(false)
        .serve_connection(TokioIo::new(stream), service_fn(&answer));
    // Anyone can connect and then break off, so that is not worth a line in the log.
    let _ = timeout(TIMEOUT, connection).await;
}

/// The body is read even where no signature covers it, since a sender that is cut off would not see the answer.
async fn proves(request: Request<Incoming>, secret: &[u8]) -> bool {
    let (head, body) = request.into_parts();
    let mut proof = Proof::new(&head.headers, secret);
    let mut body = Limited::new(body, LARGEST_PAYLOAD);
    while let Some(frame) = body.frame().await {
        let Ok(frame) = frame else { return false };
        if let Some(data) = frame.data_ref() {
            proof.update(data);
        }
    }
    proof.holds()
}
