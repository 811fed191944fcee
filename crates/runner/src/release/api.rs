//! Reads and writes objects of any kind, and waits out an outage of the API server.

use std::time::Duration;

use k8s_openapi::{
    api::authorization::v1::SelfSubjectAccessReview,
    apimachinery::pkg::apis::meta::v1::{APIGroup, APIResourceList},
};
use kube::{
    Resource,
    api::{DeleteParams, DynamicObject, GetParams, ListParams, Patch, PatchParams, PostParams, Preconditions},
    core::{GroupVersion, Request, request},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use terrace_core::{
    api::release::tasks::Address,
    deploy::{Api, ApiError, ApiResult, Cascade, KindInfo, Write},
};
use tokio::time::{Instant, sleep, timeout};

use super::{discovery::Served, world::RealWorld};
use crate::pod::cluster::{Complaints, cause_of, is_warming_up};

/// Admission webhooks may take 30 seconds.
const CALL_LIMIT: Duration = Duration::from_secs(70);
/// How long an error of the API server's own is taken for a passing one.
const PATIENCE: Duration = Duration::from_secs(30);

type HttpRequest = hyper::Request<Vec<u8>>;

fn failure(code: u16, message: impl Into<String>) -> ApiError {
    ApiError { code, message: message.into() }
}

fn or_none<T>(result: ApiResult<T>) -> ApiResult<Option<T>> {
    match result {
        Err(error) if error.code == 404 => Ok(None),
        other => other.map(Some),
    }
}

fn is_outage(error: &kube::Error, waited: Duration) -> bool {
    let kube::Error::Api(status) = error else { return !matches!(error, kube::Error::SerdeError(_)) };
    // A webhook that is down, and a field that the schema lacks, also get the status 500.
    let is_about_object = ["webhook", "failed to create typed"].iter().any(|words| status.message.contains(words));
    status.code == 429 || is_warming_up(status) || (status.code >= 500 && !is_about_object && waited < PATIENCE)
}

pub(super) fn plain_get(path: &str) -> Result<HttpRequest, request::Error> {
    hyper::Request::get(path).body(Vec::new()).map_err(request::Error::BuildRequest)
}

/// A part of a URL's path that comes from a manifest.
fn escaped(name: &str) -> String {
    percent_encoding::utf8_percent_encode(name, crate::pod::secrets::URL_UNSAFE).to_string()
}

impl RealWorld {
    pub(super) async fn call<T: DeserializeOwned>(&self, request: Result<HttpRequest, request::Error>) -> ApiResult<T> {
        let access = self.access.as_ref().ok_or_else(|| failure(0, "there is no cluster to ask"))?;
        let request = request.map_err(|error| failure(400, error.to_string()))?;
        let (start, mut complaints) = (Instant::now(), Complaints::default());
        loop {
            let answer = timeout(CALL_LIMIT, access.client.request(request.clone())).await;
            match answer.unwrap_or_else(|late| Err(kube::Error::Service(late.into()))) {
                Ok(answer) => {
                    complaints.end();
                    return Ok(answer);
                }
                Err(error) if self.is_in_pod && is_outage(&error, start.elapsed()) => complaints.add(&cause_of(&error)),
                Err(kube::Error::Api(status)) => return Err(failure(status.code, status.message)),
                Err(other) => return Err(failure(0, cause_of(&other))),
            }
            sleep(Duration::from_secs(1)).await;
        }
    }

    async fn served(&self, api_version: &str, kind: &str) -> ApiResult<Option<Served>> {
        if let Some(known) = self.discovery.find(api_version, kind) {
            return Ok(Some(known));
        }
        let Ok(version) = api_version.parse::<GroupVersion>() else { return Ok(None) };
        let path = match version.group.as_str() {
            "" => format!("/api/{}", escaped(&version.version)),
            group => format!("/apis/{}/{}", escaped(group), escaped(&version.version)),
        };
        let listed: Option<APIResourceList> = or_none(self.call(plain_get(&path)).await)?;
        self.discovery.learn(&version, &listed.unwrap_or_default().resources);
        Ok(self.discovery.find(api_version, kind))
    }

    /// The kind in the address's own version, or else in any.
    async fn served_somehow(&self, address: &Address) -> ApiResult<Option<Served>> {
        let own = self.served(&address.api_version, &address.kind).await?;
        if own.is_some() || address.group().is_empty() {
            return Ok(own);
        }
        let group: Option<APIGroup> =
            or_none(self.call(plain_get(&format!("/apis/{}", escaped(address.group())))).await)?;
        for version in group.unwrap_or_default().versions {
            if let Some(served) = self.served(&version.group_version, &address.kind).await? {
                return Ok(Some(served));
            }
        }
        Ok(None)
    }

    pub(super) async fn collection(&self, address: &Address) -> ApiResult<Request> {
        let served = self.served(&address.api_version, &address.kind).await?;
        let unserved = || failure(404, format!("the cluster has no kind {} in {}", address.kind, address.api_version));
        Ok(collection_of(&served.ok_or_else(unserved)?, address))
    }
}

fn collection_of(served: &Served, address: &Address) -> Request {
    let namespace = served.info.is_namespaced.then(|| escaped(&address.namespace));
    Request::new(DynamicObject::url_path(&served.resource, namespace.as_deref()))
}

impl Api for RealWorld {
    async fn describe(&self, api_version: &str, kind: &str) -> ApiResult<Option<KindInfo>> {
        Ok(self.served(api_version, kind).await?.map(|served| served.info))
    }

    async fn get(&self, address: &Address) -> ApiResult<Option<Value>> {
        let is_it = |given: &&Value| {
            let own = Address::of(given);
            let namespace = if own.namespace.is_empty() { self.namespace.clone() } else { own.namespace.clone() };
            Address { namespace, ..own } == *address
        };
        let given = self.given.iter().find(is_it);
        if given.is_some() || self.access.is_none() {
            return Ok(given.cloned());
        }
        let Some(served) = self.served_somehow(address).await? else { return Ok(None) };
        or_none(self.call(collection_of(&served, address).get(&address.name, &GetParams::default())).await)
    }

    async fn list(&self, among: &Address, selector: &str) -> ApiResult<Vec<Value>> {
        let mut list: Value =
            self.call(self.collection(among).await?.list(&ListParams::default().labels(selector))).await?;
        let mut items = list["items"].as_array_mut().map(std::mem::take).unwrap_or_default();
        // The items of a built-in kind's list do not say what they are.
        for item in &mut items {
            (item["apiVersion"], item["kind"]) = (json!(among.api_version), json!(among.kind));
        }
        Ok(items)
    }

    async fn create(&self, object: &Value, manager: &str, write: Write) -> ApiResult<Value> {
        let options = PostParams { dry_run: write == Write::DryRun, field_manager: Some(manager.into()) };
        self.call(self.collection(&Address::of(object)).await?.create(&options, object.to_string().into_bytes())).await
    }

    async fn apply(&self, object: &Value, manager: &str, write: Write) -> ApiResult<Value> {
        let (address, options) = (
            Address::of(object),
            PatchParams { dry_run: write == Write::DryRun, ..PatchParams::apply(manager).force() },
        );
        self.call(self.collection(&address).await?.patch(&address.name, &options, &Patch::Apply(object))).await
    }

    async fn try_to_replace(&self, object: &Value) -> ApiResult<Value> {
        let (address, options) = (Address::of(object), PostParams { dry_run: true, field_manager: None });
        self.call(self.collection(&address).await?.replace(&address.name, &options, object.to_string().into_bytes()))
            .await
    }

    async fn patch(&self, address: &Address, patch: &Value) -> ApiResult<Value> {
        let options = PatchParams { field_manager: Some("terrace-runner".into()), ..PatchParams::default() };
        self.call(self.collection(address).await?.patch(&address.name, &options, &Patch::Merge(patch))).await
    }

    async fn delete(&self, live: &Value, cascade: Cascade) -> ApiResult<()> {
        let address = Address::of(live);
        let options =
            if cascade == Cascade::Foreground { DeleteParams::foreground() } else { DeleteParams::background() };
        let options = options.preconditions(Preconditions {
            uid: live["metadata"]["uid"].as_str().map(String::from),
            resource_version: None,
        });
        match self.call::<Value>(self.collection(&address).await?.delete(&address.name, &options)).await {
            Err(error) if ![404, 409].contains(&error.code) => Err(error),
            _ => Ok(()),
        }
    }

    async fn may(&self, verb: &str, address: &Address, resource: Option<&str>) -> ApiResult<bool> {
        let plural = self.served_somehow(address).await?.map(|served| served.resource.plural);
        let attributes = json!({
            "verb": verb,
            "group": address.group(),
            "resource": plural.as_deref().or(resource),
            "namespace": address.namespace,
            "name": address.name,
        });
        let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview", "spec": {"resourceAttributes": attributes}});
        let request = Request::new(SelfSubjectAccessReview::url_path(&(), None))
            .create(&PostParams::default(), review.to_string().into_bytes());
        Ok(self.call::<Value>(request).await?["status"]["allowed"] == true)
    }
}
