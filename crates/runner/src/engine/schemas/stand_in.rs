//! Answers the engine in a provider's place, with what that provider has said before.

use std::{
    convert::Infallible,
    future::{pending, ready},
    path::Path,
    sync::Arc,
};

use http_body_util::{BodyExt, Either, Full};
use hyper::{
    HeaderMap, Request, Response,
    body::{Body, Bytes, Incoming},
    header::{CONTENT_TYPE, HeaderName, HeaderValue},
    server::conn::http2,
    service::service_fn,
};
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{net::UnixListener, task::JoinHandle};

use super::{
    launcher::OUTPUT_METHOD,
    recording::Recording,
    relay::{Caller, Relay},
};
use crate::pod::PRIVATE_DIR;

const SOCKET: &str = "provider";
/// The engine also calls services of the plugin system itself, and does without them.
const PROVIDER_SERVICES: &str = "/tfplugin";

/// gRPC's codes.
#[derive(Clone, Copy)]
enum Status {
    Ok = 0,
    Unimplemented = 12,
    Unavailable = 14,
}

pub(super) struct StandIn {
    answerer: Arc<Answerer>,
    folder: TempDir,
    server: JoinHandle<()>,
}

struct Answerer {
    recording: Arc<Recording>,
    /// For the methods that were not recorded.
    relay: Option<Relay>,
}

impl StandIn {
    pub(super) fn start(recording: Arc<Recording>, relay: Option<Relay>) -> anyhow::Result<Self> {
        let (folder, answerer) = (tempfile::tempdir_in(PRIVATE_DIR)?, Arc::new(Answerer { recording, relay }));
        let server = tokio::spawn(serve(UnixListener::bind(folder.path().join(SOCKET))?, answerer.clone()));
        Ok(Self { answerer, folder, server })
    }

    pub(super) fn address(&self) -> Value {
        address(self.answerer.recording.protocol, &self.folder.path().join(SOCKET))
    }

    /// It fails if the relay has had a fault.
    pub(super) async fn stop(self) -> anyhow::Result<()> {
        self.server.abort();
        match &self.answerer.relay {
            Some(relay) => relay.stop().await,
            None => Ok(()),
        }
    }
}

/// The address of a provider that must not be called.
pub(super) fn nowhere() -> Value {
    address(6, &Path::new(PRIVATE_DIR).join("no-provider"))
}

fn address(protocol: u8, socket: &Path) -> Value {
    // Without `Test`, the engine would kill the process when it is done.
    json!({
        "Protocol": "grpc", "ProtocolVersion": protocol, "Pid": std::process::id(), "Test": true,
        "Addr": {"Network": "unix", "String": socket},
    })
}

async fn serve(listener: UnixListener, answerer: Arc<Answerer>) {
    if let (Err(error), Some(relay)) = (accept_all(listener, &answerer).await, &answerer.relay) {
        relay.note_fault(&error);
    }
}

async fn accept_all(listener: UnixListener, answerer: &Arc<Answerer>) -> anyhow::Result<Infallible> {
    loop {
        let (stream, _) = listener.accept().await?;
        let caller = Arc::new(Caller::new(stream.peer_cred()?.pid().unwrap_or_default()));
        let answerer = answerer.clone();
        let service = service_fn(move |request| {
            let (answerer, caller) = (answerer.clone(), caller.clone());
            async move { Ok::<_, Infallible>(answerer.answer(&caller, request).await) }
        });
        // Nothing but the engine calls, and a plan with a high `-parallelism` has many calls open at once.
        let mut builder = http2::Builder::new(TokioExecutor::new());
        tokio::spawn(builder.max_concurrent_streams(None).serve_connection(TokioIo::new(stream), service));
    }
}

impl Answerer {
    async fn answer(
        &self,
        caller: &Caller,
        request: Request<Incoming>,
    ) -> Response<Either<impl Body<Data = Bytes, Error = Infallible> + use<>, Incoming>> {
        let path = request.uri().path();
        if path == OUTPUT_METHOD {
            // An open call keeps the engine from dropping a connection that is idle for half an hour.
            pending::<()>().await;
        }
        let relay = self.relay.as_ref().filter(|_| path.starts_with(PROVIDER_SERVICES));
        let (status, message) = match (self.recording.answer(path), relay) {
            (Some(recorded), _) => (Status::Ok, recorded),
            (None, None) => (Status::Unimplemented, Bytes::new()),
            (None, Some(relay)) => match relay.forward(caller, request).await {
                Some(response) => return response.map(Either::Right),
                None => (Status::Unavailable, Bytes::new()),
            },
        };
        let trailers = HeaderMap::from_iter([(HeaderName::from_static("grpc-status"), (status as u16).into())]);
        let mut response = Response::new(Either::Left(Full::new(message).with_trailers(ready(Some(Ok(trailers))))));
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/grpc"));
        response
    }
}
