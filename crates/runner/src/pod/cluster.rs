//! Reads and writes objects in the runner's namespace, and waits out an outage of the API server for up to ten minutes.

use std::{collections::BTreeMap, fmt::Debug, time::Duration};

use anyhow::{Context, anyhow};
use k8s_openapi::{
    ByteString, NamespaceResourceScope,
    api::core::v1::{ConfigMap, Secret},
};
use kube::{
    Api, Client, Config, Resource, ResourceExt,
    api::{ApiResource, DeleteParams, DynamicObject, ObjectMeta, PostParams, Preconditions},
};
use serde::de::DeserializeOwned;
use terrace_core::api::stack::Stack;
use tokio::time::{Instant, sleep, timeout};

use super::{copies::Copies, ownership};

/// How long the API server may be away before a call gives up.
const PATIENCE: Duration = Duration::from_mins(10);
const CALL_LIMIT: Duration = Duration::from_secs(30);
const COMPLAINT_INTERVAL: Duration = Duration::from_secs(30);

pub type Data = BTreeMap<String, Vec<u8>>;

pub trait Namespaced:
    Resource<Scope = NamespaceResourceScope, DynamicType = ()> + Clone + DeserializeOwned + Debug
{
}
impl<K: Resource<Scope = NamespaceResourceScope, DynamicType = ()> + Clone + DeserializeOwned + Debug> Namespaced
    for K
{
}

pub(crate) struct Cluster {
    client: Client,
    /// The API server's URL.
    pub address: String,
    namespace: String,
    stack: String,
    /// If there are any, every read is answered from them.
    copies: Option<Copies>,
}

/// A Secret that the Stack owns.
pub(crate) struct OwnSecret<'a> {
    pub name: &'a str,
    pub role: &'static str,
    pub data: Data,
    pub annotations: BTreeMap<String, String>,
}

/// Tells the log why calls to the API server fail: at once, and then now and then.
#[derive(Default)]
pub(crate) struct Complaints {
    last: Option<Instant>,
}

impl Complaints {
    pub(crate) fn add(&mut self, cause: &str) {
        if self.last.is_none_or(|last| last.elapsed() >= COMPLAINT_INTERVAL) {
            println!("A call to the API server failed: {cause}. Trying again.");
            self.last = Some(Instant::now());
        }
    }

    pub(crate) fn end(self) {
        if self.last.is_some() {
            println!("The API server has answered.");
        }
    }
}

/// Why a call failed, in words that are safe to log: what the API server says may quote what was sent to it.
pub(crate) fn cause_of(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => format!("it answered with status {}", status.code),
        kube::Error::SerdeError(_) => "its answer cannot be read".into(),
        // The outer errors only name the layers of the client.
        other => anyhow::Chain::new(other).last().map(ToString::to_string).unwrap_or_default(),
    }
}

/// Repeats `call` through an outage. An answer from the API server, a refusal too, comes back at once.
pub(crate) async fn patiently<T>(mut call: impl AsyncFnMut() -> kube::Result<T>) -> kube::Result<T> {
    let deadline = Instant::now() + PATIENCE;
    let mut complaints = Complaints::default();
    loop {
        let result = timeout(CALL_LIMIT, call()).await.unwrap_or_else(|late| Err(kube::Error::Service(late.into())));
        match &result {
            Err(error) if is_outage(error) => complaints.add(&cause_of(error)),
            _ => {
                complaints.end();
                return result;
            }
        }
        if Instant::now() >= deadline {
            return result;
        }
        sleep(Duration::from_secs(1)).await;
    }
}

fn is_outage(error: &kube::Error) -> bool {
    match error {
        kube::Error::Api(status) => status.code >= 500 || status.code == 429 || is_warming_up(status),
        _ => true,
    }
}

pub(crate) fn is_warming_up(status: &kube::core::Status) -> bool {
    status.message.contains("not yet ready to handle request")
}

pub fn is_race(error: &kube::Error) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == 409 || status.code == 404)
}

/// The API server's own words, without the client's dump of them.
pub(crate) fn plain(error: kube::Error) -> anyhow::Error {
    match error {
        kube::Error::Api(status) if status.is_forbidden() && status.message.contains("cannot") => {
            anyhow!("{}. The runner's ServiceAccount needs the Role in manifests/runner", status.message)
        }
        kube::Error::Api(status) => anyhow!("{}", status.message),
        other => other.into(),
    }
}

pub fn data_of(secret: &Secret) -> Data {
    secret.data.iter().flatten().map(|(key, value)| (key.clone(), value.0.clone())).collect()
}

impl Cluster {
    pub(crate) fn connect(namespace: &str, stack: &str) -> anyhow::Result<Self> {
        // Not the user's KUBECONFIG: that is for the module, and may name another cluster.
        let config = Config::incluster().context("a runner works only in a Job that the hook made")?;
        let address = config.cluster_url.to_string();
        let client = Client::try_from(config)?;
        Ok(Self { client, address, namespace: namespace.into(), stack: stack.into(), copies: None })
    }

    /// For a container that has no token. Any call other than a read of one object fails.
    pub(crate) fn of_copies(namespace: &str, stack: &str, copies: Copies) -> Self {
        let refuse = tower::service_fn(async |_| {
            let status =
                r#"{"status": "Failure", "code": 400, "message": "a Proposal's engine cannot call the cluster"}"#;
            hyper::Response::builder().status(400).body(status.to_string())
        });
        let client = Client::new(refuse, namespace);
        Self { client, address: String::new(), namespace: namespace.into(), stack: stack.into(), copies: Some(copies) }
    }

    pub(crate) fn into_client(self) -> Client {
        self.client
    }

    /// Makes one call that needs no rights, and does not repeat it.
    pub(crate) async fn ping(&self) -> kube::Result<()> {
        self.client.apiserver_version().await.map(drop)
    }

    pub(crate) fn api<K: Namespaced>(&self) -> Api<K> {
        Api::namespaced(self.client.clone(), &self.namespace)
    }

    pub(crate) async fn get<K: Namespaced>(&self, name: &str) -> anyhow::Result<Option<K>> {
        if let Some(copies) = &self.copies {
            return Ok(copies.get(&K::kind(&()), name)?);
        }
        let found = patiently(async || self.api().get_opt(name).await).await;
        found.map_err(plain).with_context(|| format!("cannot read {} {name}", K::kind(&())))
    }

    /// The Stack as it is now. It is left untyped, for its spec may have been edited into something unreadable.
    pub(crate) async fn stack(&self) -> anyhow::Result<Option<DynamicObject>> {
        self.get_untyped(&ApiResource::erase::<Stack>(&()), &self.stack)
            .await
            .map_err(plain)
            .context("cannot read the Stack")
    }

    pub(crate) async fn get_untyped(&self, kind: &ApiResource, name: &str) -> kube::Result<Option<DynamicObject>> {
        if let Some(copies) = &self.copies {
            return copies.get(&kind.kind, name).map_err(kube::Error::SerdeError);
        }
        let api = Api::<DynamicObject>::namespaced_with(self.client.clone(), &self.namespace, kind);
        patiently(async || api.get_opt(name).await).await
    }

    pub(crate) async fn secret_data(&self, name: &str) -> anyhow::Result<Data> {
        Ok(data_of(&self.get(name).await?.with_context(|| format!("Secret {name} does not exist"))?))
    }

    pub(crate) async fn config_map_data(&self, name: &str) -> anyhow::Result<Data> {
        let map: ConfigMap = self.get(name).await?.with_context(|| format!("ConfigMap {name} does not exist"))?;
        let text = map.data.into_iter().flatten().map(|(key, value)| (key, value.into_bytes()));
        Ok(text.chain(map.binary_data.into_iter().flatten().map(|(key, value)| (key, value.0))).collect())
    }

    pub(crate) fn owns(&self, object: &impl ResourceExt) -> bool {
        ownership::owns(&self.stack, object)
    }

    pub(crate) fn mark(&self, metadata: &mut ObjectMeta, role: &str) {
        ownership::mark(&self.stack, metadata, role);
    }

    /// One of the Stack's own Secrets. Someone else's of that name is an error.
    pub(crate) async fn own_secret(&self, name: &str) -> anyhow::Result<Option<Secret>> {
        match self.get::<Secret>(name).await? {
            Some(secret) if !self.owns(&secret) => Err(taken(name)),
            found => Ok(found),
        }
    }

    pub(crate) async fn own_secrets(&self, role: &str) -> anyhow::Result<Vec<Secret>> {
        let with_role = ownership::with_role(&self.stack, role);
        let listed = patiently(async || self.api::<Secret>().list(&with_role).await).await;
        Ok(listed
            .map_err(plain)
            .context("cannot list Secrets")?
            .into_iter()
            .filter(|secret| self.owns(secret))
            .collect())
    }

    pub(crate) async fn put(&self, wanted: OwnSecret<'_>) -> anyhow::Result<()> {
        if self.put_unless_taken(&wanted).await? { Ok(()) } else { Err(taken(wanted.name)) }
    }

    /// Writes a Secret if it differs, keeping others' labels and annotations. Returns false if it is someone else's.
    pub(crate) async fn put_unless_taken(&self, wanted: &OwnSecret<'_>) -> anyhow::Result<bool> {
        let (api, name, options) = (self.api::<Secret>(), wanted.name, PostParams::default());
        let mut races = 0;
        loop {
            let found = self.get::<Secret>(name).await?;
            if found.as_ref().is_some_and(|found| !self.owns(found)) {
                return Ok(false);
            }
            let mut secret = found.clone().unwrap_or_default();
            secret.metadata.name = Some(name.into());
            self.mark(&mut secret.metadata, wanted.role);
            secret.annotations_mut().extend(wanted.annotations.clone());
            let data: BTreeMap<_, _> =
                wanted.data.iter().map(|(key, value)| (key.clone(), ByteString(value.clone()))).collect();
            secret.data = Some(data).filter(|data| !data.is_empty());
            let written = match &found {
                Some(found) if *found == secret => return Ok(true),
                Some(_) => patiently(async || api.replace(name, &options, &secret).await).await,
                None => patiently(async || api.create(&options, &secret).await).await,
            };
            match written {
                Err(error) if is_race(&error) && races < 5 => races += 1,
                other => {
                    return other.map(|_| true).map_err(plain).with_context(|| format!("cannot write Secret {name}"));
                }
            }
        }
    }

    /// Deletes `object` only as it was read.
    pub(crate) async fn delete<K: Namespaced>(&self, object: &K) -> anyhow::Result<()> {
        let name = object.name_any();
        let as_read = Preconditions { uid: object.uid(), resource_version: object.resource_version() };
        let options = DeleteParams::default().preconditions(as_read);
        let deleted = patiently(async || self.api::<K>().delete_opt(&name, &options).await).await;
        deleted.map(drop).map_err(plain).with_context(|| format!("cannot delete {} {name}", K::kind(&())))
    }
}

fn taken(name: &str) -> anyhow::Error {
    anyhow!("Secret {name} belongs to someone else, and Terrace needs that name")
}
