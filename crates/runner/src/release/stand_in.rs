//! Stands in for the API server where a chart is rendered without a token. It answers Helm from copies alone.

use std::{
    collections::{BTreeMap, BTreeSet},
    convert::Infallible,
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use http_body_util::Full;
use hyper::{Method, Request, Response, StatusCode, body::Bytes, header, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use tokio::net::TcpListener;

/// All by the request's path.
#[derive(Default)]
struct Copies {
    discovery: BTreeMap<String, Value>,
    objects: BTreeMap<String, Value>,
    /// What was asked for and may exist, as `secrets/name` or `all secrets`.
    missed: BTreeSet<String>,
}

impl Copies {
    fn answer(&mut self, path: &str) -> Option<Value> {
        if let Some(found) = self.discovery.get(path).or_else(|| self.objects.get(path)) {
            return Some(found.clone());
        }
        let (version, rest) = self.discovery.iter().find_map(|(known, answer)| {
            Some((answer["groupVersion"].as_str()?, path.strip_prefix(known)?.strip_prefix('/')?))
        })?;
        match rest.split('/').collect::<Vec<_>>()[..] {
            [resource, name] | ["namespaces", _, resource, name] => {
                self.missed.insert(format!("{resource}/{name}"));
                None
            }
            [resource] | ["namespaces", _, resource] => {
                self.missed.insert(format!("all {resource}"));
                let is_listed = |at: &str, object: &Value| {
                    let collection = at.rsplit_once('/').map_or("", |(collection, _)| collection);
                    let is_anywhere = rest == resource && object["apiVersion"] == version;
                    collection == path || (is_anywhere && collection.rsplit('/').next() == Some(resource))
                };
                let items: Vec<_> =
                    self.objects.iter().filter(|(at, it)| is_listed(at, it)).map(|(_, it)| it).collect();
                Some(json!({"apiVersion": version, "kind": "List", "metadata": {}, "items": items}))
            }
            _ => None,
        }
    }
}

pub(crate) struct StandIn {
    address: SocketAddr,
    copies: Arc<Mutex<Copies>>,
}

fn lock(copies: &Mutex<Copies>) -> MutexGuard<'_, Copies> {
    copies.lock().unwrap_or_else(PoisonError::into_inner)
}

fn respond<B>(copies: &Mutex<Copies>, request: &Request<B>) -> Response<Full<Bytes>> {
    let path = percent_decode_str(request.uri().path()).decode_utf8_lossy();
    let found = (request.method() == Method::GET).then(|| lock(copies).answer(&path)).flatten();
    let status = if found.is_some() { StatusCode::OK } else { StatusCode::NOT_FOUND };
    let absent =
        || json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "NotFound", "code": 404});
    let mut response = Response::new(Full::from(found.unwrap_or_else(absent).to_string()));
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static("application/json"));
    response
}

impl StandIn {
    /// It serves until the process ends.
    pub(crate) async fn start(discovery: BTreeMap<String, Value>) -> std::io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let copies = Arc::new(Mutex::new(Copies { discovery, ..Copies::default() }));
        let server = Self { address: listener.local_addr()?, copies: copies.clone() };
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let copies = copies.clone();
                let service =
                    service_fn(move |request| std::future::ready(Ok::<_, Infallible>(respond(&copies, &request))));
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
            }
        });
        Ok(server)
    }

    /// From now on these are all the objects that there are, each with its path.
    pub(crate) fn show(&self, objects: impl IntoIterator<Item = (String, Value)>) {
        lock(&self.copies).objects = objects.into_iter().collect();
    }

    pub(crate) fn missed(&self) -> Vec<String> {
        lock(&self.copies).missed.iter().cloned().collect()
    }

    pub(super) fn kubeconfig(&self) -> Value {
        json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "copies", "cluster": {"server": format!("http://{}", self.address)}}],
            "contexts": [{"name": "copies", "context": {"cluster": "copies"}}],
            "current-context": "copies",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_copies_are_found_and_what_else_was_asked_for_is_noted() {
        let own = json!({"apiVersion": "v1", "kind": "Secret"});
        let mut copies = Copies {
            discovery: [("/api/v1".into(), json!({"groupVersion": "v1"}))].into(),
            objects: [("/api/v1/namespaces/shop/secrets/own".into(), own.clone())].into(),
            ..Copies::default()
        };
        assert_eq!(copies.answer("/api/v1/namespaces/shop/secrets/own"), Some(own));
        for absent in ["/api/v1/namespaces/shop/secrets/other", "/api/v1/namespaces/shop", "/openapi/v3"] {
            assert_eq!(copies.answer(absent), None);
        }
        for (list, count) in [("namespaces/shop/secrets", 1), ("secrets", 1), ("namespaces/b/secrets", 0), ("nodes", 0)]
        {
            assert_eq!(copies.answer(&format!("/api/v1/{list}")).unwrap()["items"].as_array().unwrap().len(), count);
        }
        assert_eq!(Vec::from_iter(copies.missed), ["all nodes", "all secrets", "namespaces/shop", "secrets/other"]);
    }
}
