//! A server on the node's address that a test scripts, and that remembers what it was asked.

use std::{
    convert::Infallible,
    fmt::Display,
    sync::{Arc, Mutex},
};

use http_body_util::{BodyExt, Full};
use hyper::{
    body::{Bytes, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use rustls::{ServerConfig, pki_types::PrivateKeyDer};
use tokio::{net::TcpListener, runtime::Runtime};
use tokio_rustls::TlsAcceptor;

const NODE_ADDRESS: &str = "10.96.0.1";

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub host: String,
    pub path: String,
    pub query: String,
    pub content_type: String,
    pub authorization: String,
    pub body: String,
}

pub type Response = hyper::Response<Full<Bytes>>;

pub fn respond(status: u16, body: impl Display) -> Response {
    let builder = hyper::Response::builder().status(status).header("Content-Type", "application/json");
    builder.body(body.to_string().into()).unwrap()
}

/// It stops when it is dropped.
pub struct Server {
    /// The address with its port.
    pub host: String,
    /// In PEM. It is its own authority.
    pub certificate: String,
    requests: Arc<Mutex<Vec<Request>>>,
    _runtime: Runtime,
}

impl Server {
    pub fn start(answer: impl FnMut(&Request) -> Response + Send + 'static) -> Self {
        Self::start_at(NODE_ADDRESS, answer)
    }

    pub fn start_at(address: &str, answer: impl FnMut(&Request) -> Response + Send + 'static) -> Self {
        let identity = rcgen::generate_simple_self_signed([address.to_string()]).unwrap();
        let key = PrivateKeyDer::try_from(identity.signing_key.serialize_der()).unwrap();
        #[expect(deprecated, reason = "the hook's own server uses ring too")]
        let config = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let config = config.with_single_cert(vec![identity.cert.der().clone()], key).unwrap();
        let acceptor = TlsAcceptor::from(Arc::new(config));

        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind((address, 0))).unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let (seen, answer) = (requests.clone(), Arc::new(Mutex::new(answer)));
        let service = service_fn(move |incoming| {
            let (seen, answer) = (seen.clone(), answer.clone());
            async move {
                let request = read(incoming).await;
                seen.lock().unwrap().push(request.clone());
                Ok::<_, Infallible>(answer.lock().unwrap()(&request))
            }
        });
        runtime.spawn(async move {
            while let Ok((connection, _)) = listener.accept().await {
                let (acceptor, service) = (acceptor.clone(), service.clone());
                tokio::spawn(async move {
                    if let Ok(secured) = acceptor.accept(connection).await {
                        let _ = http1::Builder::new().serve_connection(TokioIo::new(secured), service).await;
                    }
                });
            }
        });
        Self { host, certificate: identity.cert.pem(), requests, _runtime: runtime }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

async fn read(incoming: hyper::Request<Incoming>) -> Request {
    let (head, body) = incoming.into_parts();
    let header = |name: &str| head.headers.get(name).map_or("", |value| value.to_str().unwrap()).to_string();
    Request {
        method: head.method.to_string(),
        host: header("host"),
        path: head.uri.path().into(),
        query: head.uri.query().unwrap_or_default().into(),
        content_type: header("content-type"),
        authorization: header("authorization"),
        body: String::from_utf8_lossy(&body.collect().await.unwrap().to_bytes()).into_owned(),
    }
}
