//! Serves one connection, from its handshake to its close.

use std::{future::poll_fn, io, pin::pin, sync::Arc, task::Poll, time::Duration};

use axum::{Router, http::StatusCode};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::TcpStream,
    sync::watch,
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;
use tower::ServiceExt;

use super::{
    limits::{HEAD_BYTES, Limits},
    metrics::Metrics,
    outcome::{self, OTHER_ROUTE},
    phase::{Phase, Progress, Watched},
    problem::Problem,
    reload::Reloaded,
};

/// After this much silence, a client is taken to have sent all that it will.
const LINGER: Duration = Duration::from_millis(500);

/// What all connections share.
pub(super) struct Endpoint {
    pub router: Router,
    pub tls: Option<Reloaded<TlsAcceptor>>,
    pub limits: Limits,
    pub metrics: Arc<Metrics>,
    pub stopping: watch::Receiver<bool>,
}

impl Endpoint {
    pub(super) async fn serve(self: Arc<Self>, stream: TcpStream, progress: Arc<Progress>) {
        // Only speed depends on it.
        let _ = stream.set_nodelay(true);
        let Some(tls) = &self.tls else { return self.converse(stream, &progress).await };
        let patience = self.limits.read_timeout;
        let cause = match timeout(patience, tls.current().accept(stream)).await {
            Ok(Ok(stream)) => return Box::pin(self.converse(stream, &progress)).await,
            // A check that the port is open.
            Ok(Err(error)) if error.kind() == io::ErrorKind::UnexpectedEof => return,
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("not finished within {patience:?} (--read-timeout)"),
        };
        tracing::warn!(cause, "TLS handshake failed");
    }

    async fn converse(&self, mut stream: impl AsyncRead + AsyncWrite + Unpin, progress: &Progress) {
        let patience = self.limits.read_timeout;
        let problem = match self.answer_requests(Watched { stream: &mut stream, progress }).await {
            Err(Phase::ReadingHeaders) => {
                let cause = format!("the headers did not arrive within {patience:?} (--read-timeout)");
                Some(Problem::new(StatusCode::REQUEST_TIMEOUT, cause))
            }
            Err(Phase::Writing) => return tracing::warn!("the client did not read its response (--read-timeout)"),
            Ok(()) | Err(Phase::Idle | Phase::Answering) => None,
        };
        progress.enter(Phase::Idle);
        if let Some(problem) = &problem {
            outcome::record_refusal(&self.metrics, OTHER_ROUTE, problem);
        }
        // The connection is over, whatever happens to it now.
        let _ = timeout(patience, close(stream, problem)).await;
    }

    /// Runs until either side ends the connection, or fails with the phase that took too long.
    async fn answer_requests<S: AsyncRead + AsyncWrite + Unpin>(&self, stream: Watched<'_, S>) -> Result<(), Phase> {
        let progress = stream.progress;
        let service = service_fn(|request| async move {
            progress.enter(Phase::Answering);
            let response = self.router.clone().oneshot(request).await;
            progress.enter(Phase::Writing);
            response
        });
        let mut http = pin!(
            http1::Builder::new()
                .header_read_timeout(None)
                .max_buf_size(HEAD_BYTES)
                .max_header_size(HEAD_BYTES)
                .serve_connection(TokioIo::new(stream), service)
        );
        let mut stopping = self.stopping.clone();
        let mut stop = pin!(stopping.wait_for(|stopping| *stopping));
        let mut told_to_stop = false;
        let mut alarm = pin!(sleep(self.limits.idle_timeout));

        // The phase changes only while `http` is polled, so the alarm is set after that.
        poll_fn(|cx| {
            if let Poll::Ready(ended) = http.as_mut().poll(cx) {
                if let Some(error) = ended.err().filter(hyper::Error::is_parse) {
                    tracing::warn!(cause = %error, "not HTTP/1");
                }
                return Poll::Ready(Ok(()));
            }
            let (phase, since) = progress.get();
            // Hyper would drop a request whose headers are not all there.
            if !told_to_stop && phase != Phase::ReadingHeaders && stop.as_mut().poll(cx).is_ready() {
                told_to_stop = true;
                http.as_mut().graceful_shutdown();
                cx.waker().wake_by_ref();
            }
            let deadline = match phase {
                Phase::Idle => since + self.limits.idle_timeout,
                Phase::ReadingHeaders | Phase::Writing => since + self.limits.read_timeout,
                Phase::Answering => return Poll::Pending,
            };
            alarm.as_mut().reset(deadline);
            alarm.as_mut().poll(cx).map(|()| Err(phase))
        })
        .await
    }
}

/// Discards what the client is still sending. A close with unread data is a reset, and that can erase a refusal before
/// the client has read it.
async fn close(mut stream: impl AsyncRead + AsyncWrite + Unpin, last_word: Option<Problem>) -> io::Result<()> {
    if let Some(problem) = last_word {
        let (code, body) = (problem.code, problem.body());
        let headers = format!("content-type: application/json\r\ncontent-length: {}\r\nconnection: close", body.len());
        stream.write_all(format!("HTTP/1.1 {code}\r\n{headers}\r\n\r\n{body}").as_bytes()).await?;
    }
    stream.shutdown().await?;
    let mut discarded = vec![0; 16 << 10];
    while timeout(LINGER, stream.read(&mut discarded)).await?? > 0 {}
    Ok(())
}
