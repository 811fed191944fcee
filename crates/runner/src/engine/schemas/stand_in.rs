//! Answers the engine in a provider's place, with what that provider has said before.

use std::{collections::BTreeMap, convert::Infallible, future::ready, path::Path, sync::Arc};

use http_body_util::{BodyExt, Full};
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
use tokio::net::UnixListener;

use super::recording::Recording;
use crate::pod::PRIVATE_DIR;

const SOCKET: &str = "provider";

/// It serves until the runner ends.
pub(super) struct StandIn {
    protocol: u8,
    folder: TempDir,
}

impl StandIn {
    pub(super) fn start(Recording { protocol, answers }: Recording) -> anyhow::Result<Self> {
        let folder = tempfile::tempdir_in(PRIVATE_DIR)?;
        tokio::spawn(serve(UnixListener::bind(folder.path().join(SOCKET))?, Arc::new(answers)));
        Ok(Self { protocol, folder })
    }

    pub(super) fn address(&self) -> Value {
        address(self.protocol, &self.folder.path().join(SOCKET))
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

async fn serve(listener: UnixListener, answers: Arc<BTreeMap<String, Bytes>>) {
    while let Ok((stream, _)) = listener.accept().await {
        let answers = answers.clone();
        let service = service_fn(move |request: Request<Incoming>| {
            ready(Ok::<_, Infallible>(response(answers.get(request.uri().path()).cloned())))
        });
        tokio::spawn(http2::Builder::new(TokioExecutor::new()).serve_connection(TokioIo::new(stream), service));
    }
}

/// Any method that was not recorded is "unimplemented".
fn response(answer: Option<Bytes>) -> Response<impl Body<Data = Bytes, Error = Infallible> + use<>> {
    let status = HeaderValue::from_static(if answer.is_some() { "0" } else { "12" });
    let trailers = HeaderMap::from_iter([(HeaderName::from_static("grpc-status"), status)]);
    let mut response = Response::new(Full::new(answer.unwrap_or_default()).with_trailers(ready(Some(Ok(trailers)))));
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/grpc"));
    response
}
