//! A server on loopback that records what a forge behind it is asked, and can answer in its place as a proxy would.

use std::{
    error::Error,
    pin::Pin,
    sync::{Arc, Mutex},
};

use http_body_util::BodyExt;
use hyper::{HeaderMap, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::{net::TcpListener, task::JoinHandle};
use tokio_rustls::TlsAcceptor;
use url::Url;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Request {
    pub fn query(&self, name: &str) -> Option<String> {
        self.url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into())
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn text(&self, field: &str) -> String {
        self.body[field].as_str().unwrap().into()
    }
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

impl Reply {
    /// The connection is closed without an answer.
    pub const HANG_UP: Self = Self { status: 0, headers: Vec::new(), body: String::new() };

    pub fn json(status: u16, body: &Value) -> Self {
        Self { status, headers: Vec::new(), body: body.to_string() }.with("content-type", "application/json")
    }

    pub fn refusal(status: u16, message: &str) -> Self {
        Self::json(status, &json!({"message": message}))
    }

    pub fn html(status: u16) -> Self {
        let body = "<!DOCTYPE html><title>Sign in</title>Request 8f3a".into();
        Self { status, headers: Vec::new(), body }.with("content-type", "text/html")
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }
}

pub type Pending = Pin<Box<dyn Future<Output = Reply> + Send>>;
type Fault = Box<dyn FnMut(&Request) -> Option<Reply> + Send>;

#[derive(Default)]
struct State {
    fault: Option<Fault>,
    requests: Vec<Request>,
    exchanges: Vec<(Request, Reply)>,
}

pub struct Server {
    pub origin: String,
    state: Arc<Mutex<State>>,
    task: JoinHandle<()>,
}

impl Server {
    pub async fn start(tls: Option<TlsAcceptor>, forge: impl Fn(Request) -> Pending + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State::default()));
        let shared = Arc::new((origin.clone(), state.clone(), forge));
        let task = tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (shared, tls) = (shared.clone(), tls.clone());
                tokio::spawn(async move {
                    let service = service_fn(|request| answer(request, &shared.0, &shared.1, &shared.2));
                    let http = http1::Builder::new();
                    match tls {
                        Some(tls) => http.serve_connection(TokioIo::new(tls.accept(stream).await.ok()?), service).await,
                        None => http.serve_connection(TokioIo::new(stream), service).await,
                    }
                    .ok()
                });
            }
        });
        Self { origin, state, task }
    }

    /// What `fault` answers does not reach the forge.
    pub fn interfere(&self, fault: impl FnMut(&Request) -> Option<Reply> + Send + 'static) {
        self.state.lock().unwrap().fault = Some(Box::new(fault));
    }

    pub fn mend(&self) {
        self.state.lock().unwrap().fault = None;
    }

    /// How many have come whose path has this ending.
    pub fn count(&self, method: &str, ending: &str) -> usize {
        let requests = &self.state.lock().unwrap().requests;
        requests.iter().filter(|it| it.method == method && it.url.path().ends_with(ending)).count()
    }

    /// Those that the forge itself has answered.
    pub fn exchanges(&self) -> Vec<(Request, Reply)> {
        self.state.lock().unwrap().exchanges.clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn answer(
    request: hyper::Request<Incoming>,
    origin: &str,
    state: &Mutex<State>,
    forge: &impl Fn(Request) -> Pending,
) -> Result<hyper::Response<String>, Box<dyn Error + Send + Sync>> {
    let (head, body) = request.into_parts();
    let request = Request {
        method: head.method.to_string(),
        url: format!("{origin}{}", head.uri).parse()?,
        headers: head.headers,
        body: serde_json::from_slice(&body.collect().await?.to_bytes()).unwrap_or_default(),
    };
    state.lock().unwrap().requests.push(request.clone());
    let fault = state.lock().unwrap().fault.as_mut().and_then(|fault| fault(&request));
    let reply = if let Some(reply) = fault {
        reply
    } else {
        let reply = forge(request.clone()).await;
        state.lock().unwrap().exchanges.push((request, reply.clone()));
        reply
    };
    // No status is 0, so that one fails here, which ends the connection.
    let mut response = hyper::Response::builder().status(reply.status);
    for (name, value) in reply.headers {
        response = response.header(name, value);
    }
    Ok(response.body(reply.body)?)
}
